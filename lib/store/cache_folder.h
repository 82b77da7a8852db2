// The files of a PieceCache: one for each piece.
#pragma once

#include <absl/functional/function_ref.h>

#include <filesystem>

#include "store/piece_cache.h"

namespace quern::internal {

// Nothing here is synced, since pieces are verified as they are read.
class CacheFolder {
 public:
  // Takes the first of the numbered folders in `parent` that nobody else holds, so that processes
  // which are given the same options each have their own.
  CacheFolder(const std::string& parent, std::string_view database);

  // Lists the pieces in the folder: first in the order given to SaveOrder, then those written
  // since.
  std::vector<PieceCache::Entry> Recover() const;
  void SaveOrder(const std::list<PieceCache::Entry>& entries) const noexcept;

  // These three are thread-safe, and return false rather than throw.
  bool Read(PieceCache::Key key, size_t size, char* out) const;
  bool Write(PieceCache::Key key, std::string_view bytes) const;
  bool Remove(PieceCache::Key key) const;
  // Removes other pieces from this folder and from the database's others, whose caches take a
  // missing piece for a miss. Throws kIo if one cannot be removed.
  void KeepOnly(absl::FunctionRef<bool(PieceCache::Key)> is_wanted) const;

 private:
  std::filesystem::path PathOf(PieceCache::Key key) const;

  const std::filesystem::path parent_;
  const uint64_t database_;  // A hash of its name.
  std::filesystem::path folder_;
  Hold lock_;
};

}  // namespace quern::internal
