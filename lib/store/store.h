// The interface through which a database reaches all of its files.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace quern::internal {

// A file that grows. For one thread at a time.
class AppendFile {
 public:
  virtual ~AppendFile() = default;

  // The bytes are durable on return, and until then Store::Size leaves them out. After a failure,
  // any part of them may be in the file. After the AppendFile is destroyed, the file may end in
  // preallocated zeros.
  virtual void Append(std::string_view bytes) = 0;
  // Durably takes back what a failed Append left.
  virtual void Revert() = 0;
  // Changes a few bytes of one sector. Until the next Append has returned, a power cut may leave
  // all of them as they were.
  virtual void Replace(uint64_t offset, std::string_view bytes) = 0;
};

// A file that is being made. For one thread at a time.
class NewFile {
 public:
  virtual ~NewFile() = default;

  virtual void Add(std::string_view bytes) = 0;
  // Until this has returned, any part of the file may be there, or none.
  virtual void Close() = 0;
};

// A file that is open for many reads. Thread-safe. Its store outlives it.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  // As Store::Read.
  virtual void Read(uint64_t offset, size_t size, char* out) const = 0;
};

// A lock or a pin, held until it is destroyed or its process ends.
using Hold = std::shared_ptr<const void>;

// A stretch of an immutable file, with the checksum that it should have.
struct Piece {
  std::string_view file;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t checksum = 0;
};

struct WantedPiece {
  Piece piece;
  bool is_decoded = false;  // It is in memory, so it will not be read this time.
};

// Thread-safe. Names are relative to the database. Failures throw kIo, naming the file.
class Store {
 public:
  virtual ~Store() = default;

  // Fills `out` with `size` bytes. A file that is missing or too short is kCorrupt.
  virtual void Read(const std::string& name, uint64_t offset, size_t size, char* out) = 0;
  // By default, each read of the file is one call of Read.
  virtual std::unique_ptr<ReadableFile> OpenToRead(const std::string& name);
  // Nothing if there is no such file.
  virtual std::optional<uint64_t> Size(const std::string& name) = 0;
  // Microseconds since 1970. Nothing if there is no such file, or the store does not know.
  virtual std::optional<int64_t> ModifiedTime(const std::string& /*name*/) { return std::nullopt; }
  virtual std::vector<std::string> List() = 0;

  // Makes or replaces a file, which a power cut may lose or tear until it has been through Sync.
  virtual void Write(const std::string& name, std::string_view bytes) = 0;
  // Like Write, but in several steps. By default the bytes are buffered for one Write.
  virtual std::unique_ptr<NewFile> Create(const std::string& name);
  virtual void Sync(std::span<const std::string> names) = 0;
  // Makes a file appear whole and durable, or returns false if the name is taken. It may leave
  // files behind whose names end in kTemporarySuffix.
  virtual bool PutIfAbsent(const std::string& name, std::string_view bytes) = 0;
  // Opens a file to append after its first `length` bytes, which are made durable. Returns null if
  // the file has more than that, other than the zeros that an AppendFile preallocates.
  virtual std::unique_ptr<AppendFile> OpenToAppend(const std::string& name, uint64_t length) = 0;
  // A missing file is no failure.
  virtual void Remove(const std::string& name) = 0;

  // Throws kConflict if someone else holds it.
  virtual Hold LockForWriting() = 0;
  // Readers pin the number of a commit, and the writer asks whether it may remove what they read.
  virtual Hold Pin(uint64_t commit) = 0;
  virtual bool IsPinnedBefore(uint64_t commit) = 0;

  // The file as a message should name it; for "", the database.
  virtual std::string Describe(const std::string& name) const = 0;

  // Whether a read takes a round trip. Such a store keeps copies of the pieces that it has read,
  // and is told which a scan is about to use, so that it can fetch them together.
  virtual bool is_remote() const { return false; }
  virtual void ReadPiece(const Piece& piece, char* out) {
    Read(std::string(piece.file), piece.offset, piece.size, out);
  }
  virtual bool HasCopyOf(const Piece& /*piece*/) { return false; }
  virtual void Prefetch(std::span<const WantedPiece> /*pieces*/) {}
  // Removes the copies of all files but these, each of which is given as one piece.
  virtual void KeepOnlyCopiesOf(std::span<const Piece> /*files*/) {}

  std::string ReadRange(const std::string& name, uint64_t offset, size_t size) {
    std::string bytes(size, '\0');
    Read(name, offset, size, bytes.data());
    return bytes;
  }
};

inline constexpr std::string_view kTemporarySuffix = ".tmp";

}  // namespace quern::internal
