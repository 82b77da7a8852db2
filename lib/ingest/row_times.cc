#include "ingest/row_times.h"

#include <algorithm>
#include <bit>

#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "simd/vectorized.h"

namespace quern::internal {

RowTimes::RowTimes(const Vector& column)
    : flat_(column.Flatten()),
      values_(flat_.values<int64_t>()),
      unit_(column.type() == TypeId::kDate ? kMicrosPerDay : 1) {
  const auto [least, greatest] = simd::ExtremesOf(InstructionSet::kBaseline, values_, flat_.size());
  span_ = {least * unit_, greatest * unit_ + 1};
}

RowTimes::RowTimes(const Table& table, const Batch& events)
    : RowTimes(events.columns[PositionOf(table, table.time->id)]) {}

TimeSpans RowTimes::Spans() const {
  if (LengthOf(span_) <= kLeastEventGap) return {span_};
  // Sorting many rows would slow a load down, so those are dealt into equal slices of time.
  constexpr int kSliceBits = 8;
  constexpr size_t kSlices = size_t{1} << kSliceBits;
  const size_t rows = flat_.size();
  const int shift = static_cast<int>(std::bit_width(LengthOf(span_))) - kSliceBits;
  std::vector<TimeSpan> slices(std::min(rows, kSlices), {kEndOfTime, kStartOfTime});
  for (size_t row = 0; row < rows; ++row) {
    const int64_t time = (*this)[row];
    TimeSpan& slice = slices[rows <= kSlices ? row : LengthOf({span_.from, time}) >> shift];
    slice = {std::min(slice.from, time), std::max(slice.to, time + 1)};
  }
  TimeSpans spans;
  AddEventTimes(spans, SortedSpans(std::move(slices)));
  return spans;
}

Batch RowTimes::Within(const TimeSpans& spans, const Batch& batch) const {
  if (Includes(spans, span_)) return batch;
  if (!Overlaps(spans, span_)) return {};
  std::vector<uint32_t> kept;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if (Includes(spans, {(*this)[row], (*this)[row] + 1})) kept.push_back(row);
  }
  return batch.Take(kept);
}

Batch EventsWithin(const TimeSpans& spans, const Table& table, const Batch& events) {
  if (spans.empty() || events.rows == 0) return {};
  if (!table.time || spans.front() == TimeSpan{}) return events;
  return RowTimes(table, events).Within(spans, events);
}

}  // namespace quern::internal
