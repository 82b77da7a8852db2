#include "segment/column_writer.h"

#include <algorithm>

#include "base/error.h"
#include "segment/encoding/dictionary_encoding.h"
#include "segment/skip_index.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

// The bits that a Bloom filter spends on each key. A part without the key then passes about 1 time
// in 60, 150 and 250.
constexpr size_t kBitsForListedCode = 10;
constexpr size_t kBitsForId = 14;
constexpr size_t kBitsForEntry = 16;

class ColumnWriter {
 public:
  ColumnWriter(const StoredColumn& stored, const CodedColumn& coded, size_t rows,
               InstructionSet instruction_set)
      : coded_(coded),
        rows_(rows),
        instruction_set_(instruction_set),
        footer_{.id = stored.id, .type = stored.type, .coding = coded.coding} {}

  EncodedColumn Write() && {
    const auto add = [this](PagedBytes extent) { return AddExtent(std::move(extent)); };
    if (coded_.coding.has_dictionary())
      footer_.dictionary = EncodeDictionary(coded_.dictionary, add);
    coded_.codes.With([&]<typename Code>(const Code* codes) {
      std::vector<std::span<const Code>> blocks;
      for (size_t first = 0; first < rows_; first += kBlockRows) {
        blocks.emplace_back(codes + first, std::min(kBlockRows, rows_ - first));
        footer_.blocks.push_back(StatsOf(blocks.back()));
      }
      const std::optional<SkipIndexBuilder> index =
          coded_.coding.kind == Coding::Kind::kUnsortedDictionary ? IndexChunks()
          : coded_.coding.kind == Coding::Kind::kDictionary       ? IndexListedCodes(blocks)
                                                                  : IndexIds(blocks);
      if (index) footer_.skip_index = index->Finish(add);
      for (size_t block = 0; block < blocks.size(); ++block) {
        AddBlock(blocks[block], footer_.blocks[block]);
      }
    });
    footer_.page_table = AddExtent({std::move(page_table_.bytes())});
    return {std::move(footer_), std::move(pieces_)};
  }

 private:
  Extent AddExtent(PagedBytes extent) {
    const std::string_view bytes = pieces_.emplace_back(std::move(extent.bytes));
    const size_t pages = extent.page_ends.size();
    QUERN_CHECK(pages <= kMostPages && bytes.size() <= UINT32_MAX);
    for (size_t page = 0, start = 0; pages > 1 && page < pages; start = extent.page_ends[page++]) {
      const auto end = static_cast<uint32_t>(extent.page_ends[page]);
      page_table_.Fixed(PageEntry{end, Checksum(bytes.substr(start, end - start))});
    }
    return {
        .size = bytes.size(), .checksum = Checksum(bytes), .pages = static_cast<uint8_t>(pages)};
  }

  template <typename Code>
  BlockStats StatsOf(std::span<const Code> codes) const {
    const auto null_code = static_cast<Code>(footer_.coding.null_code);
    const auto [low, top] = simd::ExtremesOf(instruction_set_, codes.data(), codes.size());
    const Code high = top != null_code ? top : simd::Vectorized(instruction_set_, [=] {
      Code greatest = 0;
      for (const Code code : codes) greatest = std::max<Code>(greatest, code * (code != null_code));
      return greatest;
    });
    return {.low = low, .high = std::max(low, high), .top = top};
  }

  template <typename Code>
  void AddBlock(std::span<const Code> codes, BlockStats& stats) {
    if (stats.is_constant()) return;
    const size_t padded = CeilDiv(codes.size(), simd::kGroupRows) * simd::kGroupRows;
    const PackedNumbers offsets(padded, stats.span());
    offsets.With([&, base = static_cast<Code>(stats.low)]<typename Offset>(Offset* out) {
      if constexpr (sizeof(Offset) <= sizeof(Code)) {
        simd::Transform(instruction_set_, codes.data(), codes.size(), out,
                        [base](Code code) { return static_cast<Offset>(code - base); });
        std::fill(out + codes.size(), out + padded, 0);
      }
    });
    EncodedBlock block =
        EncodeBlock(offsets.data(), codes.size(),
                    {footer_.coding, stats.low, stats.span(), stats.width(), instruction_set_});
    stats.encoding = block.encoding;
    stats.page_shift = block.page_shift;
    stats.extent = AddExtent(std::move(block.pages));
  }

  // Nobody looks for a document, a list or a long text by its whole value.
  std::optional<SkipIndexBuilder> IndexChunks() const {
    constexpr size_t kLongestKey = 256;
    const std::vector<DictionaryChunk>& chunks = footer_.dictionary.chunks;
    const size_t most_entries = std::ranges::max(chunks, {}, &DictionaryChunk::entries).entries;
    if (footer_.type == TypeId::kJson || footer_.type.id() == TypeId::kList ||
        most_entries * kLongestKey < chunks[0].bytes) {
      return std::nullopt;
    }
    // Sized for the usual chunk, so that one of very short entries does not make all filters large.
    const size_t entries = std::min(most_entries, 2 * coded_.dictionary.size() / chunks.size());
    SkipIndexBuilder index(chunks.size(), kBitsForEntry * entries);
    std::vector<uint64_t> hashes;
    for (size_t c = 0; c < chunks.size(); ++c) {
      const auto entry = [&, last = chunks[c].entries - size_t{1}](size_t i) {
        return EntryBytes(coded_.dictionary, chunks[c].first + std::min(i, last));
      };
      hashes.resize(chunks[c].entries);
      for (size_t i = 0; i < hashes.size(); ++i) {
        const std::string_view ahead = entry(i + 16);
        __builtin_prefetch(ahead.data());
        __builtin_prefetch(ahead.data() + ahead.size());
        hashes[i] = SkipHashOfEntry(entry(i));
      }
      index.Add(c, hashes);
    }
    return index;
  }

  // For integers that are too scattered to be counts or measures, and that statistics do not find.
  template <typename Code>
  std::optional<SkipIndexBuilder> IndexIds(const std::vector<std::span<const Code>>& blocks) const {
    constexpr uint64_t kLeastSpan = uint64_t{1} << 27;
    constexpr size_t kFewestRows = 4096;
    double spans = 0;
    for (const BlockStats& block : footer_.blocks)
      spans += static_cast<double>(block.high - block.low);
    const auto parts = static_cast<double>(blocks.size());
    if (!(IsInteger(footer_.type) || footer_.type == TypeId::kUBigInt) || rows_ < kFewestRows ||
        spans < parts * kLeastSpan ||
        spans < std::min(parts, 4.0) / 2 * static_cast<double>(footer_.coding.null_code)) {
      return std::nullopt;
    }
    // Ids hardly repeat, so small parts take no more room than large ones.
    constexpr uint8_t kPartShift = 13;
    constexpr size_t kPartRows = size_t{1} << kPartShift;
    SkipIndexBuilder index(CeilDiv(rows_, kPartRows), kBitsForId * std::min(rows_, kPartRows),
                           kPartShift);
    std::vector<uint64_t> hashes(kPartRows);
    for (size_t first = 0; first < rows_; first += kPartRows) {
      const Code* codes = &blocks[first / kBlockRows][first % kBlockRows];
      const size_t count = std::min(kPartRows, rows_ - first);
      std::transform(codes, codes + count, hashes.begin(), SkipHashOfCode);
      index.Add(first / kPartRows, {hashes.data(), count});
    }
    return index;
  }

  // For a sorted dictionary whose blocks each have few of the codes that their statistics allow,
  // as when each tenant has values of its own.
  template <typename Code>
  std::optional<SkipIndexBuilder> IndexListedCodes(
      const std::vector<std::span<const Code>>& blocks) const {
    constexpr uint64_t kFewestCodes = 256;
    if (blocks.size() < 2 || footer_.coding.null_code < kFewestCodes) return std::nullopt;
    std::vector<std::vector<uint64_t>> hashes(blocks.size());
    std::vector<uint32_t> last_block(footer_.coding.null_code + 1, UINT32_MAX);
    uint64_t present = 0;
    uint64_t allowed = 0;
    size_t most = 0;
    for (uint32_t block = 0; block < blocks.size(); ++block) {
      for (const Code code : blocks[block]) {
        if (std::exchange(last_block[code], block) == block) continue;
        hashes[block].push_back(SkipHashOfCode(code));
      }
      const BlockStats& stats = footer_.blocks[block];
      present += hashes[block].size();
      allowed += stats.high - stats.low + 1;
      most = std::max(most, hashes[block].size());
      // The first blocks mostly show that it would rule too little out, or be too large.
      const size_t block_bits = kBlockRows * simd::PackedBits(footer_.coding.null_code);
      if (block > 0 && (2 * present > allowed || 4 * kBitsForListedCode * most > block_bits)) {
        return std::nullopt;
      }
    }
    SkipIndexBuilder index(blocks.size(), kBitsForListedCode * most);
    for (size_t block = 0; block < blocks.size(); ++block) index.Add(block, hashes[block]);
    return index;
  }

  const CodedColumn& coded_;
  const size_t rows_;
  const InstructionSet instruction_set_;
  ColumnFooter footer_;
  std::vector<std::string> pieces_;
  ByteWriter page_table_;
};

}  // namespace

EncodedColumn EncodeColumn(const StoredColumn& stored, const CodedColumn& coded, size_t rows,
                           InstructionSet instruction_set) {
  return ColumnWriter(stored, coded, rows, instruction_set).Write();
}

}  // namespace quern::internal
