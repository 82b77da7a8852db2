// The bytes of one segment. Nothing leaves here before its checksum is verified.
#pragma once

#include "base/mutex.h"
#include "segment/block_cache.h"
#include "segment/footer.h"
#include "store/store.h"

namespace quern::internal {

// Thread-safe. The arguments outlive it.
class SegmentFile {
 public:
  SegmentFile(const SegmentInfo& info, Store& store, BlockCache& cache)
      : info_(info), store_(store), cache_(cache), description_(store.Describe(info.file)) {}

  const SegmentInfo& info() const { return info_; }
  Store& store() const { return store_; }
  BlockCache& cache() const { return cache_; }
  // The file as a message should name it.
  std::string_view description() const { return description_; }

  // The file stays open while someone holds the result, which spares each read two system calls.
  // A database may have more segments than the host has descriptors, so scans hold it only briefly.
  std::shared_ptr<const ReadableFile> KeepOpen() const;

  Piece PieceOf(const Extent& extent) const {
    return {info_.file, extent.offset, extent.size, extent.checksum};
  }
  // Reads pieces that follow each other in the file, and puts them end to end.
  void Read(std::span<const Piece> pieces, char* out) const;
  std::string Read(const Extent& extent) const;

 private:
  const SegmentInfo& info_;
  Store& store_;
  BlockCache& cache_;
  const std::string description_;
  mutable Mutex mutex_;
  mutable std::weak_ptr<const ReadableFile> open_file_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
