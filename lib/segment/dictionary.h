// The distinct values of one column of an open segment, read all at once, a piece at a time, or
// only for some codes.
#pragma once

#include <optional>

#include "base/context.h"
#include "segment/encoding/dictionary_page.h"
#include "segment/skip_index.h"

namespace quern::internal {

// Thread-safe. If the column has NULLs, the code after the last entry's stands for NULL here too.
class Dictionary {
 public:
  // The arguments outlive it. `index` is null unless there is a skip index of the chunks.
  Dictionary(const ColumnFooter& column, const PageReader& pages, const SkipIndex* index);
  ~Dictionary();

  // The mean length of an entry, in the chunk where that is greatest.
  size_t longest_mean_length() const { return longest_mean_length_; }
  // Whether all values may be in memory at once, within the memory limit.
  bool fits_in_memory() const;

  // The value of each code. It stays in the cache.
  std::shared_ptr<const Vector> ReadAll(const Context& context) const;
  // Like ReadAll if that takes hardly any work; otherwise null.
  std::shared_ptr<const Vector> ReadAllIfCheap(const Context& context) const;
  // Like ReadAll if the values fit in memory, and that is cheaper than reading `reads` entries one
  // at a time, either now or, going by the calls so far, in the long run. Otherwise null.
  std::shared_ptr<const Vector> ReadAllIfCheaper(size_t reads, const Context& context) const;

  // A flat vector of the codes' values. It reads only their pages.
  Vector Take(Rows codes, const Context& context) const;
  // Gives `visit` the values of all codes in order, some at a time, until it returns false.
  void ForEachPiece(const Context& context, absl::FunctionRef<bool(const Vector&)> visit) const;

  bool can_search() const { return index_ != nullptr; }
  // The sorted codes of those of `values` that are in the dictionary. `values` are distinct, sorted
  // and not NULL.
  std::vector<uint32_t> Search(const Vector& values, const Context& context) const;

  // For Store::Prefetch: the dictionary if it is small, else the table that finds its pages.
  void WantStart(WantedPieces& pieces) const;

  void Verify() const;

 private:
  struct LoadedChunk;
  class Reader;

  bool is_small() const;
  size_t DecodedBytes() const;
  bool PaysToKeepDecoded(size_t entries_in_pages) const;
  BlockCache::Loaded LoadAll(const Context& context) const;
  std::shared_ptr<const LoadedChunk> ReadChunk(size_t chunk, PageSet wanted) const;
  std::shared_ptr<const LoadedChunk> LoadChunk(size_t chunk, PageSet pages, bool to_keep) const;
  void WantChunk(size_t chunk, PageSet wanted, WantedPieces& pieces) const;
  // Prefetches some chunks from a remote store, starting at this one, unless an earlier call
  // covered it.
  void FetchAheadFrom(size_t chunk) const;

  const ColumnFooter& column_;
  const std::vector<DictionaryChunk>& chunks_;
  const PageReader& pages_;
  BlockCache& cache_;
  const SkipIndex* const index_;
  const size_t size_;  // With the NULL.
  size_t entry_bytes_ = 0;
  size_t longest_mean_length_ = 0;
  std::unique_ptr<const SymbolTable> symbols_;
  mutable BlockCache::Slot all_slot_;
  mutable std::vector<BlockCache::Slot> chunk_slots_;
};

// Gives `visit` the values in slices, until it returns false. What is computed of a slice stays in
// the processor's cache, and cancelling is prompt.
void ForEachSlice(const Vector& values, const Context& context,
                  absl::FunctionRef<bool(const Vector&)> visit);

}  // namespace quern::internal
