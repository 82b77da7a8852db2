// A database under a prefix of an S3 bucket.
#pragma once

#include "store/piece_cache.h"
#include "store/s3/client.h"

namespace quern::internal {

// An object is durable once it is written, and cannot grow. There are no locks and no pins: any
// number may write, and files outlast their readers by a grace period. List gives only segments.
class ObjectStore final : public Store {
 public:
  // Of "s3://bucket/prefix". Sends nothing yet.
  ObjectStore(std::string_view path, const ObjectStoreOptions& options);

  void Read(const std::string& name, uint64_t offset, size_t size, char* out) override;
  std::optional<uint64_t> Size(const std::string& name) override;
  std::vector<std::string> List() override;
  void Write(const std::string& name, std::string_view bytes) override;
  void Sync(std::span<const std::string> /*names*/) override {}
  // It also returns false if a reply was lost and the name is taken by these very bytes.
  bool PutIfAbsent(const std::string& name, std::string_view bytes) override;
  // With `may_be_written` as in S3Client.
  bool PutIfAbsent(const std::string& name, std::string_view bytes, bool& may_be_written);
  std::unique_ptr<AppendFile> OpenToAppend(const std::string& name, uint64_t length) override;
  void Remove(const std::string& name) override { RemoveAll({&name, 1}); }
  Hold LockForWriting() override { return nullptr; }
  Hold Pin(uint64_t /*commit*/) override { return nullptr; }
  bool IsPinnedBefore(uint64_t /*commit*/) override { return true; }
  std::string Describe(const std::string& name) const override;

  bool is_remote() const override { return true; }
  void ReadPiece(const Piece& piece, char* out) override;
  bool HasCopyOf(const Piece& piece) override { return cache_.Holds(piece); }
  void Prefetch(std::span<const WantedPiece> pieces) override;
  void KeepOnlyCopiesOf(std::span<const Piece> files) override { cache_.KeepOnly(files); }

  // Whole files, in parallel; nothing for one that is missing.
  std::vector<std::optional<std::string>> ReadAll(std::span<const std::string> names);
  void RemoveAll(std::span<const std::string> names);
  // Of a folder such as "commits/". The keys are names, relative to the database.
  std::vector<S3Object> ListFolder(std::string_view folder);
  bool IsEmpty() { return !client_.HasAny(prefix_); }
  // Seconds since 1970, by the server's clock.
  int64_t Now() const { return client_.Now(); }

 private:
  ObjectStore(const S3Path& path, const ObjectStoreOptions& options);

  std::vector<std::string> KeysOf(std::span<const std::string> names) const;
  void Fetch(std::vector<Piece> pieces);

  const std::string prefix_;  // Empty, or it ends in a slash.
  S3Client client_;
  PieceCache cache_;
};

}  // namespace quern::internal
