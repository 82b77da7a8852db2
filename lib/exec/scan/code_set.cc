#include "exec/scan/code_set.h"

#include <algorithm>

#include "column/vector_builder.h"
#include "exec/scan/try_evaluate.h"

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

// The first code of a value beyond the edge, which is known not to be below `from`. `entries` is
// all of the column's dictionary, or null.
uint64_t CodeBeyond(const ValueEdge& edge, const SegmentColumn& column, const Vector* entries,
                    uint64_t from, const Context& context) {
  const Coding& coding = column.coding();
  const uint64_t to = coding.null_code;
  if (edge.side == ValueEdge::Side::kFirst) return 0;
  if (edge.side == ValueEdge::Side::kLast) return to;
  switch (coding.kind) {
    case Coding::Kind::kDictionary:
      return WithPhysical(column.type(), [&]<typename T>(T) {
        Vector entry;
        return SearchCodes<T>(edge, from, to, [&](uint32_t code) {
          if (entries != nullptr) return entries->values<T>()[code];
          entry = column.dictionary()->Take({&code, 1}, context);
          return entry.At<T>(0);
        });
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

// The values, if the ranges are just some single values or, with `negated`, all but those.
std::optional<Vector> PointsOf(const ValueRanges& values, bool negated, Type type) {
  std::vector<const ValueEdge*> edges;
  for (const ValueRange& range : values.ranges) edges.insert(edges.end(), {&range.from, &range.to});
  if (negated && edges.back()->side != ValueEdge::Side::kLast) return std::nullopt;
  VectorBuilder points(type);
  for (size_t i = negated ? 1 : 0; i + 1 < edges.size(); i += 2) {
    if (edges[i]->side != ValueEdge::Side::kBefore ||
        edges[i + 1]->side != ValueEdge::Side::kAfter ||
        edges[i]->value.CompareTo(edges[i + 1]->value) != 0) {
      return std::nullopt;
    }
    points.AddDatum(edges[i]->value);
  }
  return points.Finish();
}

}  // namespace

std::optional<CodeSet> CodeSet::OfValues(const SegmentColumn& column, const ValueRanges& values,
                                         const Context& context) {
  CodeSet set(column);
  const bool is_sorted = column.coding().kind != Coding::Kind::kUnsortedDictionary;
  if (!(is_sorted ? set.AddSorted(values, context) : set.AddUnsorted(values, context))) {
    return std::nullopt;
  }
  if (values.with_null) set.Add(column.coding().null_code, column.code_count());
  set.Finish();
  return set;
}

bool CodeSet::AddSorted(const ValueRanges& values, const Context& context) {
  std::shared_ptr<const Vector> entries;
  if (const Dictionary* dictionary = column_->dictionary()) {
    // A range takes two binary searches, and each of their steps a page, or even a round trip.
    const size_t cost_of_range = column_->pages().file().store().is_remote() ? 1 << 19 : 1 << 13;
    entries = dictionary->ReadAllIfCheaper(cost_of_range * values.ranges.size(), context);
    // So many searches would read more pages than one pass over the dictionary does. A time column
    // has to be searched all the same, since the scan's spans are not among its conditions.
    constexpr size_t kEntriesWorthASearch = 2048;
    if (entries == nullptr && !IsTime(column_->type()) &&
        values.ranges.size() > 2 + column_->code_count() / kEntriesWorthASearch) {
      return false;
    }
  }
  uint64_t to = 0;
  for (const ValueRange& range : values.ranges) {
    const uint64_t from = CodeBeyond(range.from, *column_, entries.get(), to, context);
    if (from == column_->coding().null_code) break;
    to = CodeBeyond(range.to, *column_, entries.get(), from, context);
    Add(from, to);
  }
  return true;
}

bool CodeSet::AddUnsorted(const ValueRanges& values, const Context& context) {
  constexpr size_t kMostSearchedValues = 256;
  if (values.ranges.size() > kMostSearchedValues) return false;
  const bool negated =
      !values.ranges.empty() && values.ranges[0].from.side == ValueEdge::Side::kFirst;
  const std::optional<Vector> points = PointsOf(values, negated, column_->type());
  if (!points || (points->size() > 0 && !column_->dictionary()->can_search())) return false;
  uint64_t next = 0;
  if (points->size() > 0) {
    for (const uint32_t code : column_->dictionary()->Search(*points, context)) {
      negated ? Add(next, code) : Add(code, code + 1);
      next = code + 1;
    }
  }
  if (negated) Add(next, column_->coding().null_code);
  return true;
}

std::optional<CodeSet> CodeSet::OfCondition(const SegmentColumn& column, const Expr& condition,
                                            const Context& context) {
  CodeSet set(column);
  uint64_t first = 0;
  column.ForEachValue(context, [&](const Vector& values) {
    const std::optional<Vector> truth = TryEvaluate(condition, values, context);
    if (!truth) return false;
    for (const uint32_t row : TrueRows(*truth)) set.Add(first + row, first + row + 1);
    first += values.size();
    return true;
  });
  if (first < column.code_count()) return std::nullopt;
  set.Finish();
  return set;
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
  if (ranges_.size() > kFewRanges &&
      column_->code_count() / 16 <= column_->block_count() * kBlockRows) {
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

CodeSet::Verdict CodeSet::Classify(size_t block) const {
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
  return Verdict::kSome;
}

double CodeSet::ShareOf(size_t block) const {
  if (bits_) return bits_->share;
  const BlockStats& stats = column_->stats(block);
  const std::span<const CodeRange> meeting = RangesMeeting(stats.low, stats.top);
  // Of many ranges, the first few stand for the rest.
  const std::span<const CodeRange> first = meeting.first(std::min(meeting.size(), 4 * kFewRanges));
  double codes = 0;
  for (const auto [low, high] : first) {
    codes += static_cast<double>(std::min(high, stats.top) - std::max(low, stats.low)) + 1;
  }
  if (!first.empty())
    codes *= static_cast<double>(meeting.size()) / static_cast<double>(first.size());
  return std::min(1.0, codes / (static_cast<double>(stats.span()) + 1));
}

std::vector<uint64_t> CodeSet::IndexHashes() const {
  constexpr size_t kMostCodes = 64;
  std::vector<uint64_t> hashes;
  if (column_->skip_index() == nullptr) return hashes;
  for (const auto [low, high] : ranges_) {
    if (high - low >= kMostCodes - hashes.size()) return {};
    for (uint64_t i = 0; i <= high - low; ++i) hashes.push_back(SkipHashOfCode(low + i));
  }
  return hashes;
}

}  // namespace quern::internal
