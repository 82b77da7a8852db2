#include "segment/column_writer.h"

#include <algorithm>

#include "segment/encoding.h"
#include "segment/row_set.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

Extent AddExtent(std::vector<std::string>& to, std::string bytes) {
  to.push_back(std::move(bytes));
  return {.size = to.back().size(), .checksum = Checksum(to.back())};
}

struct BitCounts {
  uint64_t members = 0;
  uint64_t least_bytes = 0;  // As a RowSet.
};

// Roaring keeps each 2^16 bits as a list, as runs or as they are, whichever is smallest.
BitCounts CountMembers(std::span<const uint64_t> words) {
  constexpr size_t kContainerWords = 1024;
  BitCounts counts;
  for (size_t first = 0; first < words.size(); first += kContainerWords) {
    size_t members = 0;
    size_t runs = 0;
    uint64_t before = 0;
    for (const uint64_t word :
         words.subspan(first, std::min(kContainerWords, words.size() - first))) {
      members += std::popcount(word);
      runs += std::popcount(word & ~(word << 1 | std::exchange(before, word) >> 63));
    }
    counts.members += members;
    counts.least_bytes += std::min({2 * members, 4 * runs, 8 * kContainerWords});
  }
  return counts;
}

class ColumnWriter {
 public:
  ColumnWriter(const StoredColumn& stored, const CodedColumn& coded, size_t rows,
               InstructionSet instruction_set);

  EncodedColumn Take() &&;

 private:
  template <typename Code>
  void AddBlock(std::span<const Code> codes);
  void AddBlockIndex();

  const InstructionSet instruction_set_;
  ColumnFooter footer_;
  Encoder encoder_;
  std::vector<std::string> head_;  // The dictionary and the block index.
  std::vector<std::string> blocks_;
  std::vector<uint64_t> present_;  // A bit for each block and code.
};

ColumnWriter::ColumnWriter(const StoredColumn& stored, const CodedColumn& coded, size_t rows,
                           InstructionSet instruction_set)
    : instruction_set_(instruction_set),
      footer_{.id = stored.id, .type = stored.type, .coding = coded.coding},
      encoder_(instruction_set) {
  if (coded.coding.kind == Coding::Kind::kDictionary) {
    footer_.dictionary = AddExtent(head_, encoder_.EncodeDictionary(coded.dictionary));
  }
  const size_t blocks = CeilDiv(rows, kBlockRows);
  constexpr uint64_t kFewestIndexedCodes = 256;
  if (coded.coding.kind == Coding::Kind::kDictionary && blocks > 1 &&
      coded.coding.null_code >= kFewestIndexedCodes) {
    present_.resize(CeilDiv(blocks * (coded.coding.null_code + 1), 64));
  }
  coded.codes.With([&]<typename Code>(const Code* codes) {
    for (size_t first = 0; first < rows; first += kBlockRows) {
      AddBlock(std::span(codes + first, std::min(kBlockRows, rows - first)));
    }
  });
  AddBlockIndex();
}

EncodedColumn ColumnWriter::Take() && {
  std::ranges::move(blocks_, std::back_inserter(head_));
  return {std::move(footer_), std::move(head_)};
}

template <typename Code>
void ColumnWriter::AddBlock(std::span<const Code> codes) {
  const auto null_code = static_cast<Code>(footer_.coding.null_code);
  const auto [low, top] = simd::ExtremesOf(instruction_set_, codes.data(), codes.size());
  const Code high = top != null_code ? top : simd::Vectorized(instruction_set_, [=] {
    Code greatest = 0;
    for (const Code code : codes) greatest = std::max<Code>(greatest, code * (code != null_code));
    return greatest;
  });
  BlockStats stats{.low = low, .high = std::max(low, high), .top = top};
  if (low == 0 && stats.width() == sizeof(Code) && !stats.is_constant()) {
    stats.extent =
        AddExtent(blocks_, encoder_.EncodeBlock({codes.data(), sizeof(Code)}, codes.size()));
  } else if (!stats.is_constant()) {
    const PackedNumbers offsets(codes.size(), top - low);
    offsets.With([&, base = low]<typename Offset>(Offset* out) {
      simd::Transform(instruction_set_, codes.data(), codes.size(), out,
                      [base](Code code) { return static_cast<Offset>(code - base); });
    });
    stats.extent =
        AddExtent(blocks_, encoder_.EncodeBlock({offsets.data(), offsets.width()}, codes.size()));
  }
  if (!present_.empty()) {
    const size_t start = footer_.blocks.size() * (footer_.coding.null_code + 1);
    simd::Vectorized(instruction_set_, [=, present = present_.data()] {
      for (const Code code : codes)
        present[(start + code) / 64] |= uint64_t{1} << (start + code) % 64;
    });
  }
  footer_.blocks.push_back(stats);
}

// Stored only if it would let a search for the average value skip most of the blocks that their
// least and greatest codes do not, and is small beside them.
void ColumnWriter::AddBlockIndex() {
  uint64_t within_stats = 0;
  uint64_t block_bytes = 0;
  for (const BlockStats& block : footer_.blocks) {
    within_stats += block.high - block.low + 1;
    block_bytes += block.extent.size;
  }
  const BitCounts counts = simd::Vectorized(
      instruction_set_, [words = std::span(present_)] { return CountMembers(words); });
  if (counts.members == 0 || 2 * counts.members > within_stats) return;
  if (4 * counts.least_bytes > block_bytes) return;
  std::vector<uint32_t> members;
  members.reserve(counts.members);
  for (uint32_t word = 0; word < present_.size(); ++word) {
    for (uint64_t bits = present_[word]; bits != 0; bits &= bits - 1) {
      members.push_back(64 * word + std::countr_zero(bits));
    }
  }
  RowSet index;
  index.Add(members);
  ByteWriter out;
  index.Write(out);
  if (4 * out.size() <= block_bytes) footer_.block_index = AddExtent(head_, out.bytes());
}

}  // namespace

EncodedColumn EncodeColumn(const StoredColumn& stored, const CodedColumn& coded, size_t rows,
                           InstructionSet instruction_set) {
  return ColumnWriter(stored, coded, rows, instruction_set).Take();
}

}  // namespace quern::internal
