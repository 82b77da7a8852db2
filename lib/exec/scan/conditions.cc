#include "exec/scan/conditions.h"

#include "exec/scan/scan_expressions.h"

namespace quern::internal {
namespace {

ValueRanges ValuesInSpans(std::span<const TimeSpan> spans, Type type) {
  const auto edge_at = [type](int64_t time) -> ValueEdge {
    if (time == kStartOfTime) return {ValueEdge::Side::kFirst};
    if (time == kEndOfTime) return {ValueEdge::Side::kLast};
    const int64_t value = type == TypeId::kDate ? -FloorDiv(-time, kMicrosPerDay) : time;
    return {ValueEdge::Side::kBefore, Datum::Of(type, value)};
  };
  ValueRanges values;
  for (const TimeSpan span : spans) values.ranges.push_back({edge_at(span.from), edge_at(span.to)});
  return values;
}

}  // namespace

ScanConditions::ScanConditions(const ScanSpec& spec) : columns(spec.columns) {
  if (spec.time_column && (spec.spans.size() != 1 || spec.spans[0] != TimeSpan{})) {
    const StoredColumn column = FindStored(spec.columns, *spec.time_column);
    Narrow(column, ValuesInSpans(spec.spans, column.type));
  }
  for (const ExprPtr& whole : spec.conditions) {
    for (const ExprPtr& condition : Conjuncts(whole)) {
      const std::vector<ColumnId> read = ColumnsOf(*condition);
      if (read.size() != 1 || read[0] == kRowIdColumn || !condition->deterministic) {
        rest.push_back(condition);
      } else if (std::optional<ValueRanges> values = RangesOf(*condition)) {
        Narrow(FindStored(spec.columns, read[0]), *std::move(values))
            .conditions.push_back(condition);
      } else {
        single_column.push_back({FindStored(spec.columns, read[0]), condition, rest.size()});
      }
    }
  }
}

ScanConditions::Ranged& ScanConditions::Narrow(const StoredColumn& column, ValueRanges values) {
  for (Ranged& known : ranged) {
    if (known.column.id != column.id) continue;
    known.values = known.values.Intersect(values);
    return known;
  }
  return ranged.emplace_back(Ranged{column, std::move(values)});
}

}  // namespace quern::internal
