#include "exec/scan/code_set.h"

#include <algorithm>

#include "function/evaluate.h"

namespace quern::internal {
namespace {

// The first code in [from, to) whose value lies beyond the edge, or `to`.
template <typename T, typename ValueOf>
uint64_t SearchCodes(const ValueEdge& edge, uint64_t from, uint64_t to, ValueOf value_of) {
  const T wanted = edge.value.as<T>();
  const bool passes_equal = edge.side == ValueEdge::Side::kAfter;
  while (from < to) {
    const uint64_t middle = from + (to - from) / 2;
    const T value = value_of(middle);
    if (passes_equal ? !Less(wanted, value) : Less(value, wanted)) {
      from = middle + 1;
    } else {
      to = middle;
    }
  }
  return from;
}

// The first code of a value beyond the edge, which is known not to be below `from`.
uint64_t CodeBeyond(const ValueEdge& edge, const Coding& coding, const Vector* dictionary,
                    uint64_t from) {
  const uint64_t to = coding.null_code;
  if (edge.side == ValueEdge::Side::kFirst) return 0;
  if (edge.side == ValueEdge::Side::kLast) return to;
  switch (coding.kind) {
    case Coding::Kind::kDictionary:
      return WithPhysical(dictionary->type(), [&]<typename T>(T) {
        const T* values = dictionary->values<T>();
        return SearchCodes<T>(edge, from, to, [values](uint64_t code) { return values[code]; });
      });
    case Coding::Kind::kScaled:
      return SearchCodes<double>(edge, from, to, [&, divisor = coding.divisor()](uint64_t code) {
        return static_cast<double>(coding.NumberOf(code)) / divisor;
      });
    case Coding::Kind::kFloatBits:
      return SearchCodes<double>(
          edge, from, to, [&](uint64_t code) { return FromOrderedBits(coding.NumberOf(code)); });
    default:
      const auto number_of = [&](uint64_t code) { return coding.NumberOf(code); };
      return PhysicalOf(edge.value.type()) == Physical::kWide
                 ? SearchCodes<Int128>(edge, from, to, number_of)
                 : SearchCodes<int64_t>(edge, from, to, number_of);
  }
}

}  // namespace

CodeSet::CodeSet(const SegmentColumn& column, const ValueRanges& values, const Context& context)
    : column_(&column) {
  const Coding& coding = column.coding();
  const std::shared_ptr<const Vector> dictionary =
      coding.kind == Coding::Kind::kDictionary ? column.ReadDictionary(context) : nullptr;
  uint64_t to = 0;
  for (const ValueRange& range : values.ranges) {
    const uint64_t from = CodeBeyond(range.from, coding, dictionary.get(), to);
    if (from == coding.null_code) break;
    to = CodeBeyond(range.to, coding, dictionary.get(), from);
    Add(from, to);
  }
  if (values.with_null) Add(coding.null_code, column.code_count());
  Finish();
}

CodeSet::CodeSet(const SegmentColumn& column, const Vector& truth) : column_(&column) {
  for (const uint32_t code : TrueRows(truth)) Add(code, code + 1);
  Finish();
}

void CodeSet::Add(uint64_t from, uint64_t to) {
  if (from == to) return;
  if (!ranges_.empty() && ranges_.back().high + 1 == from) {
    ranges_.back().high = to - 1;
  } else {
    ranges_.push_back({from, to - 1});
  }
}

void CodeSet::Finish() {
  if (ranges_.empty()) return;
  if (ranges_.size() <= kFewRanges) {
    block_index_ = column_->ReadBlockIndex();
  } else if (column_->code_count() / 16 <= column_->block_count() * kBlockRows) {
    members_.resize(column_->code_count() + simd::kMemberSlack);
    for (const auto [low, high] : ranges_) std::fill_n(members_.data() + low, high - low + 1, 1);
  }
}

std::span<const CodeRange> CodeSet::RangesMeeting(uint64_t low, uint64_t high) const {
  const auto first = std::partition_point(ranges_.begin(), ranges_.end(),
                                          [low](CodeRange range) { return range.high < low; });
  return {first, std::partition_point(first, ranges_.end(),
                                      [high](CodeRange range) { return range.low <= high; })};
}

CodeSet::Verdict CodeSet::Judge(size_t block) const {
  const BlockStats& stats = column_->stats(block);
  if (bits_) {
    if (!stats.is_constant()) return Verdict::kSome;
    return bits_->test(stats.low) != 0 ? Verdict::kAll : Verdict::kNone;
  }
  const std::span<const CodeRange> meeting = RangesMeeting(stats.low, stats.high);
  const bool has_nulls = stats.top != stats.high;
  const bool takes_nulls = has_nulls && !RangesMeeting(stats.top, stats.top).empty();
  if (meeting.empty()) return takes_nulls ? Verdict::kSome : Verdict::kNone;
  if (meeting[0].low <= stats.low && stats.high <= meeting[0].high && takes_nulls == has_nulls) {
    return Verdict::kAll;
  }
  if (block_index_ == nullptr) return Verdict::kSome;
  const uint64_t start = block * (column_->coding().null_code + 1);
  const bool present = std::any_of(ranges_.begin(), ranges_.end(), [&](CodeRange range) {
    return block_index_->HasAny(static_cast<uint32_t>(start + range.low),
                                static_cast<uint32_t>(start + range.high + 1));
  });
  return present ? Verdict::kSome : Verdict::kNone;
}

}  // namespace quern::internal
