// A local cache of the pieces of segments that were fetched from an object store.
#pragma once

#include <list>
#include <unordered_map>

#include "base/mutex.h"
#include "store/store.h"

namespace quern::internal {

class CacheFolder;

// Thread-safe. A segmented LRU: a piece starts out on probation, and is protected once a second
// scan has used it. Eviction takes pieces on probation, so a scan of all history evicts only what
// was used once. A piece that fails its checksum is never returned, and a full or failing disk only
// causes a miss.
class PieceCache {
 public:
  struct Key {
    uint64_t place = 0;  // A hash of the file and the offset.
    uint64_t checksum = 0;

    friend bool operator==(Key, Key) = default;
  };
  struct KeyHash {
    size_t operator()(Key key) const { return key.place ^ key.checksum; }
  };

  struct Entry {
    Key key;
    uint64_t size = 0;
    uint8_t uses = 0;                          // Counts up to 2, at which the piece is protected.
    std::shared_ptr<const std::string> bytes;  // Null if they are in the folder.
  };

  // In memory if `folder` is empty. Otherwise it starts with what an earlier cache left there.
  // `database` tells apart the caches of different databases that are given the same folder.
  PieceCache(const std::string& folder, uint64_t capacity, std::string_view database = "");
  ~PieceCache();

  // How many bytes may be prefetched at once without being evicted before they are read.
  uint64_t room_ahead() const { return capacity_ / 8; }

  // Notes that a scan wants the piece, and returns whether it is here.
  bool Use(const Piece& piece);
  // Whether the piece is cached. Unlike Use, this does not protect it from eviction.
  bool Holds(const Piece& piece);
  bool Read(const Piece& piece, char* out);
  // Bytes that fail the piece's checksum are left out.
  void Add(const Piece& piece, std::string_view bytes);
  // Drops every piece that is not within one of `files`, also from the folders of the database's
  // other caches that were given the same `folder`. Throws kIo if one cannot be removed.
  void KeepOnly(std::span<const Piece> files);

 private:
  using Entries = std::list<Entry>;  // The least recently used first.

  Entries& ListOf(const Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Insert(Entry entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Erase(Entries::iterator entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Trim() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const uint64_t capacity_;
  const std::unique_ptr<CacheFolder> folder_;

  Mutex mutex_;
  Entries on_probation_ ABSL_GUARDED_BY(mutex_);
  Entries protected_ ABSL_GUARDED_BY(mutex_);
  std::unordered_map<Key, Entries::iterator, KeyHash> index_ ABSL_GUARDED_BY(mutex_);
  uint64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t protected_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace quern::internal
