#include "segment/encoding/dictionary_encoding.h"

#include <optional>

#include "segment/encoding/dictionary_page.h"

namespace quern::internal {
namespace {

using Entries = std::span<const std::string_view>;

// Sizes before compression. A chunk is larger only if it is a single entry.
constexpr size_t kChunkBytes = 256 << 10;
constexpr size_t kEntryPageBytes = 8 << 10;
constexpr size_t kZstdPageBytes = 64 << 10;
// Beyond this length, decompressing by FSST would need much scratch memory, and gain no time.
constexpr size_t kLongestFsstEntry = 1 << 20;

// The starts of entries from all over the dictionary, with about `bytes` in all.
std::vector<std::string_view> SampleEntries(Entries entries, size_t bytes) {
  constexpr size_t kLongestPiece = 1024;
  std::vector<std::string_view> sample;
  for (size_t taken = 0; taken < bytes; taken += 1 + sample.back().size()) {
    const size_t drawn = (HashWord(sample.size()) >> 32) % entries.size();
    sample.push_back(entries[drawn].substr(0, kLongestPiece));
  }
  return sample;
}

class DictionaryEncoder {
 public:
  DictionaryEncoder(Entries entries, Type type) : entries_(entries) {
    size_t longest = 0;
    for (const std::string_view entry : entries) {
      bytes_ += entry.size();
      longest = std::max(longest, entry.size());
    }
    constexpr size_t kFewestCompressedBytes = 4096;
    if (bytes_ < kFewestCompressedBytes) return;
    // A small dictionary is decoded once and then cached, so only its size matters.
    const bool is_small = bytes_ <= kSmallDictionaryBytes;
    const std::vector<std::string_view> trial = TrialEntries();
    double least = SizeOf(trial, Compression::kNone);
    if (PhysicalOf(type) == Physical::kBytes && !is_small && longest <= kLongestFsstEntry) {
      fsst_.emplace(SampleEntries(entries, std::min<size_t>(bytes_ / 8, 48 << 10)));
      if (const double size = SizeOf(trial, Compression::kFsst); size < 0.9 * least) {
        compression_ = Compression::kFsst;
        least = size;
      }
    }
    // zstd is several times slower to read, and gives no entry without the rest of its page. That
    // matters less for documents, whose common paths have columns of their own.
    if (SizeOf(trial, Compression::kZstd) <
        (is_small || type == TypeId::kJson ? 0.85 : 0.55) * least) {
      compression_ = Compression::kZstd;
    }
  }

  DictionaryFooter Encode(absl::FunctionRef<Extent(PagedBytes)> add) {
    DictionaryFooter footer = {compression_};
    if (compression_ == Compression::kFsst) footer.symbols = fsst_->symbols().Serialize();
    for (uint32_t first = 0; first < entries_.size(); first += footer.chunks.back().entries) {
      DictionaryChunk chunk = {first, 1, entries_[first].size()};
      while (first + chunk.entries < entries_.size() &&
             chunk.bytes + entries_[first + chunk.entries].size() <= kChunkBytes) {
        chunk.bytes += entries_[first + chunk.entries++].size();
      }
      chunk.extent = add(EncodeChunk(entries_.subspan(first, chunk.entries), chunk.bytes));
      footer.chunks.push_back(chunk);
    }
    return footer;
  }

 private:
  // The entries to try compressions on: two runs of adjacent entries, like those that a page holds.
  std::vector<std::string_view> TrialEntries() const {
    std::vector<std::string_view> trial;
    for (size_t half = 0; half < 2; ++half) {
      size_t taken = 0;
      for (size_t i = (2 * half + 1) * entries_.size() / 4;
           i < (half + 1) * entries_.size() / 2 && taken < kZstdPageBytes / 2; ++i) {
        taken += trial.emplace_back(entries_[i].substr(0, kZstdPageBytes)).size();
      }
    }
    return trial;
  }

  double SizeOf(Entries entries, Compression compression) {
    ByteWriter out;
    WriteDictionaryPage(entries, compression, fsst_ ? &*fsst_ : nullptr, out);
    return static_cast<double>(out.size());
  }

  PagedBytes EncodeChunk(Entries entries, size_t bytes) {
    const bool has_large_pages =
        compression_ == Compression::kZstd || bytes_ <= kSmallDictionaryBytes;
    const size_t most_pages = std::clamp<size_t>(
        CeilDiv(bytes, has_large_pages ? kZstdPageBytes : kEntryPageBytes), 1, entries.size());
    // Rounding may leave the last pages empty. Readers divide by the pages that are left.
    const size_t pages = CeilDiv(entries.size(), CeilDiv(entries.size(), most_pages));
    const size_t per_page = CeilDiv(entries.size(), pages);
    PagedBytes chunk;
    ByteWriter out;
    for (size_t first = 0; first < entries.size(); first += per_page) {
      WriteDictionaryPage(entries.subspan(first, std::min(per_page, entries.size() - first)),
                          compression_, fsst_ ? &*fsst_ : nullptr, out);
      chunk.page_ends.push_back(out.size());
    }
    chunk.bytes = out.bytes();  // A copy, which has no spare capacity.
    return chunk;
  }

  const Entries entries_;
  size_t bytes_ = 0;
  Compression compression_ = Compression::kNone;
  std::optional<FsstEncoder> fsst_;
};

}  // namespace

std::string_view EntryBytes(const Vector& values, size_t row) {
  if (PhysicalOf(values.type()) == Physical::kBytes) return values.values<std::string_view>()[row];
  return {values.values<char>() + row * WidthOf(values.type()), WidthOf(values.type())};
}

DictionaryFooter EncodeDictionary(const Vector& values, absl::FunctionRef<Extent(PagedBytes)> add) {
  if (PhysicalOf(values.type()) == Physical::kBytes) {
    return DictionaryEncoder({values.values<std::string_view>(), values.size()}, values.type())
        .Encode(add);
  }
  std::vector<std::string_view> entries(values.size());
  for (size_t row = 0; row < values.size(); ++row) entries[row] = EntryBytes(values, row);
  return DictionaryEncoder(entries, values.type()).Encode(add);
}

}  // namespace quern::internal
