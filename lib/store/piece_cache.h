// Pieces of segments that were fetched from afar, kept close by.
#pragma once

#include <list>
#include <unordered_map>

#include "base/mutex.h"
#include "store/store.h"

namespace quern::internal {

class CacheFolder;

// Thread-safe. A piece starts out on probation, and is protected once a second scan has used it.
// Room is made among those on probation, so a scan of all history pushes out only what was used
// once. Nothing is given out that fails its checksum, and a full or failing disk only means a miss.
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
    uint8_t uses = 0;                          // Up to 2, which protects it.
    std::shared_ptr<const std::string> bytes;  // Null if they are in the folder.
  };

  // In memory if `folder` is empty. Otherwise it starts with what an earlier cache left there.
  PieceCache(const std::string& folder, uint64_t capacity);
  ~PieceCache();

  // How much may be added at once and still be there when it is read.
  uint64_t room_ahead() const { return capacity_ / 8; }

  // Notes that a scan wants the piece, and returns whether it is here.
  bool Use(const Piece& piece);
  // The same, without counting as a use.
  bool Holds(const Piece& piece);
  bool Read(const Piece& piece, char* out);
  // Bytes that fail the piece's checksum are left out.
  void Add(const Piece& piece, std::string_view bytes);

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
