#include "segment/dictionary.h"

#include <bit>

#include "segment/encoding/dictionary_encoding.h"
#include "segment/encoding/version1.h"
#include "segment/row_order.h"

namespace quern::internal {

// Only the pages that were read are set.
struct Dictionary::LoadedChunk {
  std::shared_ptr<void> stored;
  Arena decompressed;
  std::vector<DictionaryPage> pages;
};

// Fills a flat vector with entries, one after the other. For one thread.
class Dictionary::Reader {
 public:
  explicit Reader(const Dictionary& dictionary)
      : dictionary_(dictionary),
        decoder_(dictionary.symbols_.get(), dictionary.pages_.file().description()) {}

  void Start(size_t size) {
    values_ = Vector::Flat(dictionary_.column_.type, size);
    filled_ = 0;
  }

  void AddChunk(const DictionaryChunk& chunk, const LoadedChunk& loaded) {
    const size_t per_page = chunk.entries_per_page();
    for (size_t page = 0; page < chunk.extent.pages; ++page) {
      const size_t entries = std::min(per_page, chunk.entries - page * per_page);
      decoder_.Open(loaded.pages[page], entries, entries);
      AddEntries(0, entries);
    }
  }

  // The codes are the chunk's, distinct and in order.
  void AddCodes(const DictionaryChunk& chunk, const LoadedChunk& loaded, Rows codes) {
    const size_t per_page = chunk.entries_per_page();
    while (!codes.empty()) {
      const size_t page = (codes[0] - chunk.first) / per_page;
      const size_t first = chunk.first + page * per_page;
      size_t count = 1;
      while (count < codes.size() && codes[count] < first + per_page) ++count;
      decoder_.Open(loaded.pages[page], std::min(per_page, chunk.entries - page * per_page),
                    codes[count - 1] + 1 - first);
      for (size_t from = 0, to = 1; from < count; from = to++) {
        while (to < count && codes[to] == codes[to - 1] + 1) ++to;
        AddEntries(codes[from] - first, codes[to - 1] + 1 - first);
      }
      codes = codes.subspan(count);
    }
  }

  // A row that is left is for the NULL code.
  Vector Finish() {
    if (filled_ < values_.size()) values_.SetNull(filled_);
    return std::move(values_);
  }

 private:
  void AddEntries(size_t from, size_t to) {
    const size_t first_row = std::exchange(filled_, filled_ + to - from);
    if (PhysicalOf(values_.type()) == Physical::kBytes) {
      return decoder_.Decode(from, to, values_.arena(),
                             values_.mutable_values<std::string_view>() + first_row);
    }
    const size_t width = WidthOf(values_.type());
    decoder_.DecodeNumbers(from, to, width, values_.mutable_values<char>() + first_row * width);
  }

  const Dictionary& dictionary_;
  EntryDecoder decoder_;
  Vector values_;
  size_t filled_ = 0;
};

Dictionary::Dictionary(const ColumnFooter& column, const PageReader& pages, const SkipIndex* index)
    : column_(column),
      chunks_(column.dictionary.chunks),
      pages_(pages),
      cache_(pages.file().cache()),
      index_(index),
      size_(column.coding.null_code + (column.has_nulls() ? 1 : 0)),
      chunk_slots_(chunks_.size()) {
  for (const DictionaryChunk& chunk : chunks_) {
    entry_bytes_ += chunk.bytes;
    longest_mean_length_ =
        std::max(longest_mean_length_, chunk.bytes / std::max(chunk.entries, 1U));
  }
  if (column.dictionary.compression == Compression::kFsst) {
    symbols_ = std::make_unique<SymbolTable>(
        ByteReader(column.dictionary.symbols, pages.file().description()));
  }
}

Dictionary::~Dictionary() {
  cache_.Forget(all_slot_);
  for (BlockCache::Slot& slot : chunk_slots_) cache_.Forget(slot);
}

bool Dictionary::is_small() const {
  return entry_bytes_ <= kSmallDictionaryBytes ||
         column_.dictionary.compression == Compression::kVersion1;
}

size_t Dictionary::DecodedBytes() const { return entry_bytes_ + size_ * sizeof(std::string_view); }

bool Dictionary::fits_in_memory() const {
  return is_small() || DecodedBytes() <= cache_.largest_value();
}

std::shared_ptr<const Vector> Dictionary::ReadAll(const Context& context) const {
  return std::static_pointer_cast<const Vector>(
      cache_.Get(all_slot_, [&] { return LoadAll(context); }));
}

std::shared_ptr<const Vector> Dictionary::ReadAllIfCheap(const Context& context) const {
  if (is_small()) return ReadAll(context);
  return std::static_pointer_cast<const Vector>(cache_.Find(all_slot_));
}

std::shared_ptr<const Vector> Dictionary::ReadAllIfCheaper(size_t reads,
                                                           const Context& context) const {
  if (std::shared_ptr<const Vector> all = ReadAllIfCheap(context)) return all;
  if (!fits_in_memory()) return nullptr;
  const size_t bytes = DecodedBytes();
  const bool pays =
      reads >= 2 * size_ ||
      (cache_.is_roomy() && cache_.ShouldAdmit(all_slot_, bytes / size_ * reads, bytes));
  return pays ? ReadAll(context) : nullptr;
}

// Finding a few entries takes a pass over the lengths in their pages, which adds up over many small
// queries. A large dictionary is left alone, since one of those queries would have to decode it.
bool Dictionary::PaysToKeepDecoded(size_t entries_in_pages) const {
  constexpr size_t kMostBytes = 1 << 20;
  constexpr size_t kLengthsPerDecodedEntry = 8;
  const size_t bytes = DecodedBytes();
  const size_t cost = bytes / size_ * entries_in_pages / kLengthsPerDecodedEntry;
  return bytes <= kMostBytes && cache_.is_roomy() && cache_.ShouldAdmit(all_slot_, cost, bytes);
}

BlockCache::Loaded Dictionary::LoadAll(const Context& context) const {
  Vector values;
  if (column_.dictionary.compression == Compression::kVersion1) {
    const std::string bytes = pages_.file().Read(chunks_[0].extent);
    ByteReader in(bytes, pages_.file().description());
    values = Vector::Flat(column_.type, size_);
    DecodeVersion1Dictionary(in, chunks_[0].entries, values, context);
    if (size_ > chunks_[0].entries) values.SetNull(chunks_[0].entries);
  } else {
    const auto open_file = pages_.file().KeepOpen();
    Reader reader(*this);
    reader.Start(size_);
    for (size_t c = 0; c < chunks_.size(); ++c) {
      context.CheckCancelled();
      FetchAheadFrom(c);
      // This read does not count towards caching the chunk, since the decoded values are cached
      // instead.
      auto loaded = std::static_pointer_cast<const LoadedChunk>(cache_.Find(chunk_slots_[c]));
      if (loaded == nullptr) loaded = LoadChunk(c, chunks_[c].extent.all_pages(), false);
      reader.AddChunk(chunks_[c], *loaded);
    }
    values = reader.Finish();
  }
  return {std::make_shared<const Vector>(values), sizeof(Vector) + values.Bytes()};
}

std::shared_ptr<const Dictionary::LoadedChunk> Dictionary::LoadChunk(size_t chunk, PageSet pages,
                                                                     bool to_keep) const {
  const Extent& extent = chunks_[chunk].extent;
  const Compression compression = column_.dictionary.compression;
  const auto loaded = std::make_shared<LoadedChunk>();
  // Under zstd it is the decompressed pages that are kept.
  loaded->stored = to_keep && compression != Compression::kZstd
                       ? cache_.slabs().Allocate(extent.size)
                       : cache_.BorrowBuffer(extent.size);
  char* const stored = static_cast<char*>(loaded->stored.get());
  pages_.Read(extent, pages, stored);
  loaded->pages.resize(extent.pages);
  pages_.Parse(extent, pages, stored, [&](size_t page, ByteReader& in) {
    loaded->pages[page] = ReadDictionaryPage(in, compression, loaded->decompressed);
  });
  if (compression == Compression::kZstd) loaded->stored = nullptr;
  return loaded;
}

std::shared_ptr<const Dictionary::LoadedChunk> Dictionary::ReadChunk(size_t chunk,
                                                                     PageSet wanted) const {
  BlockCache::Slot& slot = chunk_slots_[chunk];
  std::shared_ptr<const void> loaded = cache_.Find(slot);
  if (loaded == nullptr) {
    const Extent& extent = chunks_[chunk].extent;
    const bool is_zstd = column_.dictionary.compression == Compression::kZstd;
    const PageSet pages = pages_.Widen(extent, wanted);
    const size_t bytes = is_zstd ? chunks_[chunk].bytes : SlabAllocator::Footprint(extent.size);
    if (!pages_.ShouldAdmit(slot, extent, pages, bytes)) return LoadChunk(chunk, pages, false);
    loaded = cache_.Get(slot, [&] {
      const auto kept = LoadChunk(chunk, extent.all_pages(), /*to_keep=*/true);
      return BlockCache::Loaded{kept, sizeof(LoadedChunk) + extent.pages * sizeof(DictionaryPage) +
                                          (is_zstd ? kept->decompressed.bytes() : bytes)};
    });
  }
  return std::static_pointer_cast<const LoadedChunk>(std::move(loaded));
}

void Dictionary::WantChunk(size_t chunk, PageSet wanted, WantedPieces& pieces) const {
  const Extent& extent = chunks_[chunk].extent;
  pages_.WantPages(extent, pages_.Widen(extent, wanted), BlockCache::Holds(chunk_slots_[chunk]),
                   pieces);
}

void Dictionary::FetchAheadFrom(size_t chunk) const {
  constexpr size_t kChunksAtOnce = 64;
  if (chunk % kChunksAtOnce != 0 || !pages_.file().store().is_remote()) return;
  WantedPieces pieces;
  for (size_t c = chunk; c < std::min(chunk + kChunksAtOnce, chunks_.size()); ++c) {
    WantChunk(c, chunks_[c].extent.all_pages(), pieces);
  }
  pages_.FetchMissing(std::move(pieces));
}

Vector Dictionary::Take(Rows codes, const Context& context) const {
  if (const std::shared_ptr<const Vector> all = ReadAllIfCheap(context)) return all->Take(codes);

  // Going through the distinct codes in order reads each page once.
  std::vector<uint32_t> places =
      PlacesOfRows({{{{codes.data(), sizeof(uint32_t)}, size_ - 1}}}, codes.size());
  std::vector<uint32_t> distinct(codes.begin(), codes.end());
  for (size_t row = 0; row < places.size(); ++row) distinct[places[row]] = codes[row];
  std::vector<uint32_t> ranks(codes.size());
  for (size_t i = 1; i < codes.size(); ++i) {
    ranks[i] = ranks[i - 1] + (distinct[i] != distinct[ranks[i - 1]] ? 1 : 0);
    distinct[ranks[i]] = distinct[i];
  }
  distinct.resize(ranks.back() + 1);

  struct Share {
    size_t chunk;
    Rows codes;
    PageSet pages;
  };
  std::vector<Share> shares;
  for (Rows left = distinct; !left.empty() && left[0] < column_.coding.null_code;) {
    const auto chunk = std::ranges::upper_bound(chunks_, left[0], {}, &DictionaryChunk::first) - 1;
    const size_t per_page = chunk->entries_per_page();
    size_t count = 0;
    PageSet pages = 0;
    for (size_t page_end = 0; count < left.size() && left[count] - chunk->first < chunk->entries;) {
      if (const size_t entry = left[count++] - chunk->first; entry >= page_end) {
        pages |= PageSet{1} << entry / per_page;
        page_end = (entry / per_page + 1) * per_page;
      }
    }
    shares.push_back({static_cast<size_t>(chunk - chunks_.begin()), left.first(count), pages});
    left = left.subspan(count);
  }
  size_t entries_in_pages = 0;
  for (const Share& share : shares) {
    entries_in_pages += std::popcount(share.pages) * chunks_[share.chunk].entries_per_page();
  }
  if (PaysToKeepDecoded(entries_in_pages)) return ReadAll(context)->Take(codes);
  if (pages_.file().store().is_remote()) {
    WantedPieces pieces;
    for (const Share& share : shares) WantChunk(share.chunk, share.pages, pieces);
    pages_.FetchMissing(std::move(pieces));
  }

  std::shared_ptr<const ReadableFile> open_file;
  Reader reader(*this);
  reader.Start(distinct.size());
  for (const Share& share : shares) {
    context.CheckCancelled();
    if (open_file == nullptr && !BlockCache::Holds(chunk_slots_[share.chunk])) {
      open_file = pages_.file().KeepOpen();
    }
    reader.AddCodes(chunks_[share.chunk], *ReadChunk(share.chunk, share.pages), share.codes);
  }
  Vector values = reader.Finish();
  if (places.empty()) return distinct.size() == codes.size() ? values : values.Take(ranks);
  for (uint32_t& place : places) place = ranks[place];
  return values.Take(places);
}

void Dictionary::ForEachPiece(const Context& context,
                              absl::FunctionRef<bool(const Vector&)> visit) const {
  if (const std::shared_ptr<const Vector> all = ReadAllIfCheaper(size_, context)) {
    return ForEachSlice(*all, context, visit);
  }
  const auto open_file = pages_.file().KeepOpen();
  Reader reader(*this);
  for (size_t c = 0; c < chunks_.size(); ++c) {
    context.CheckCancelled();
    FetchAheadFrom(c);
    const DictionaryChunk& chunk = chunks_[c];
    reader.Start(c + 1 < chunks_.size() ? chunk.entries : size_ - chunk.first);
    reader.AddChunk(chunk, *ReadChunk(c, chunk.extent.all_pages()));
    if (!visit(reader.Finish())) return;
  }
}

std::vector<uint32_t> Dictionary::Search(const Vector& values, const Context& context) const {
  std::vector<uint64_t> hashes(values.size());
  for (size_t i = 0; i < values.size(); ++i) hashes[i] = SkipHashOfEntry(EntryBytes(values, i));
  const std::vector<bool> may_hold = index_->Search(hashes);
  const std::shared_ptr<const Vector> all = ReadAllIfCheap(context);
  if (all == nullptr && pages_.file().store().is_remote()) {
    WantedPieces pieces;
    for (size_t c = 0; c < chunks_.size(); ++c) {
      if (may_hold[c]) WantChunk(c, chunks_[c].extent.all_pages(), pieces);
    }
    pages_.FetchMissing(std::move(pieces));
  }
  std::vector<uint32_t> codes;
  Reader reader(*this);
  for (size_t c = 0; c < chunks_.size() && codes.size() < values.size(); ++c) {
    if (!may_hold[c]) continue;
    context.CheckCancelled();
    const DictionaryChunk& chunk = chunks_[c];
    if (all == nullptr) {
      reader.Start(chunk.entries);
      reader.AddChunk(chunk, *ReadChunk(c, chunk.extent.all_pages()));
    }
    const Vector entries =
        all != nullptr ? all->Slice(chunk.first, chunk.entries) : reader.Finish();
    WithPhysical(values.type(), [&]<typename T>(T) {
      const std::span wanted(values.values<T>(), values.size());
      for (uint32_t i = 0; i < chunk.entries; ++i) {
        const T entry = entries.values<T>()[i];
        if (wanted.size() == 1 ? entry == wanted[0] : std::ranges::binary_search(wanted, entry)) {
          codes.push_back(chunk.first + i);
        }
      }
    });
  }
  return codes;
}

void Dictionary::WantStart(WantedPieces& pieces) const {
  if (!is_small()) return pages_.WantTable(pieces);
  for (const DictionaryChunk& chunk : chunks_) {
    pages_.WantPages(chunk.extent, chunk.extent.all_pages(), BlockCache::Holds(all_slot_), pieces);
  }
}

void Dictionary::Verify() const {
  if (column_.dictionary.compression == Compression::kVersion1)
    return static_cast<void>(LoadAll({}));
  Reader reader(*this);
  for (size_t c = 0; c < chunks_.size(); ++c) {
    pages_.Verify(chunks_[c].extent);
    reader.Start(chunks_[c].entries);
    reader.AddChunk(chunks_[c], *LoadChunk(c, chunks_[c].extent.all_pages(), /*to_keep=*/false));
  }
}

void ForEachSlice(const Vector& values, const Context& context,
                  absl::FunctionRef<bool(const Vector&)> visit) {
  constexpr size_t kSliceRows = 8 * kBatchRows;
  for (size_t first = 0; first < values.size(); first += kSliceRows) {
    context.CheckCancelled();
    if (!visit(values.Slice(first, std::min(kSliceRows, values.size() - first)))) return;
  }
}

}  // namespace quern::internal
