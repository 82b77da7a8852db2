#include "change/row_finder.h"

#include <algorithm>

#include "base/mutex.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/table_query.h"

namespace quern::internal {
namespace {

SourcePtr ScanRowIds(ScanSpec spec, SegmentShape shape) {
  spec.columns = std::move(shape.columns);
  spec.time_column = shape.time_column;
  spec.outputs = {MakeColumn(kRowIdColumn, TypeId::kBigInt)};
  return MakeScan(std::move(spec));
}

// As Collect, but it gives up once the rows are many or large.
std::optional<std::vector<Batch>> CollectFew(Source& source, const Context& context) {
  constexpr size_t kMostRows = 4096;
  constexpr size_t kMostBytes = size_t{4} << 20;
  std::vector<std::unique_ptr<Cursor>> cursors(std::min(source.Start(context), context.threads()));
  std::vector<Batch> batches;
  size_t rows = 0;
  size_t bytes = 0;
  const auto are_few = [&] { return rows <= kMostRows && bytes <= kMostBytes; };
  Mutex mutex;
  context.RunLanes(cursors.size(), [&](size_t lane) {
    if (cursors[lane] == nullptr) cursors[lane] = source.Open();
    std::optional<Batch> batch = cursors[lane]->Next();
    if (!batch) return false;
    for (Vector& column : batch->columns) column = column.Flatten();
    const MutexLock lock(mutex);
    rows += batch->rows;
    bytes += batches.emplace_back(*std::move(batch)).Bytes();
    return are_few();
  });
  if (!are_few()) return std::nullopt;
  std::ranges::stable_sort(batches, {}, &Batch::piece);
  return batches;
}

// Whether the manifest alone shows that the segment has a row in `spans`.
bool SurelyHasRow(const LiveSegment& live, const TimeSpans& spans) {
  const TimeSpan time = live.segment->info().time;
  if (Includes(spans, time)) return true;
  return live.deleted == nullptr &&
         (Includes(spans, {time.from, time.from + 1}) || Includes(spans, {time.to - 1, time.to}));
}

}  // namespace

RowFinder::RowFinder(const Table& table, uint64_t layout, const Context& context)
    : table_(table),
      layout_id_(layout),
      layout_(LayoutOf(table, layout)),
      context_(context),
      whole_(layout_.segments->size()) {}

uint64_t RowFinder::Find(TimeSpans spans, std::vector<ExprPtr> conditions) {
  Clip(spans, {.from = layout_.complete_from});
  uint64_t found = 0;
  std::vector<LiveSegment> to_scan;
  std::vector<size_t> places;
  for (size_t i = 0; i < whole_.size(); ++i) {
    const LiveSegment& live = (*layout_.segments)[i];
    const TimeSpan time = live.segment->info().time;
    if (!Overlaps(spans, time)) continue;
    if (conditions.empty() && Includes(spans, time)) {
      whole_[i] = true;
      found += LiveRows(live);
    } else {
      to_scan.push_back(live);
      places.push_back(i);
    }
  }
  if (to_scan.empty()) return found;
  VisitRows(*ScanSegments(std::move(to_scan), std::move(spans), std::move(conditions)),
            [&](size_t segment, Rows rows) {
              Cut(places[segment], rows);
              found += rows.size();
            });
  return found;
}

std::optional<FoundEvents> RowFinder::FindFew(TimeSpans spans, std::vector<ExprPtr> conditions) {
  Clip(spans, {.from = layout_.complete_from});
  const auto goes_whole = [&](const LiveSegment& live) {
    return conditions.empty() && Includes(spans, live.segment->info().time);
  };
  if (std::ranges::any_of(*layout_.segments, goes_whole)) return std::nullopt;
  ScanSpec scan = ScanOfLayout(table_, layout_id_, std::move(spans), std::move(conditions));
  scan.tail = table_.tail.Batches();
  scan.outputs.push_back(MakeColumn(kRowIdColumn, TypeId::kBigInt));
  std::optional<std::vector<Batch>> batches = CollectFew(*MakeScan(std::move(scan)), context_);
  if (!batches) return std::nullopt;

  FoundEvents found;
  std::vector<uint32_t> in_tail;
  for (Batch& batch : *batches) {
    // A batch has rows of only one segment, or of the tail.
    const std::span ids(batch.columns.back().values<int64_t>(), batch.rows);
    const auto segment = static_cast<size_t>(ids.front() >> 32);
    const std::vector<uint32_t> rows(ids.begin(), ids.end());
    batch.columns.pop_back();
    if (segment < whole_.size()) {
      Cut(segment, rows);
      found.sealed.push_back(std::move(batch));
    } else {
      in_tail.insert(in_tail.end(), rows.begin(), rows.end());
      found.of_tail.push_back(std::move(batch));
    }
  }
  found.tail_serials = table_.tail.SerialsAt(in_tail);
  return found;
}

void RowFinder::Cut(size_t segment, Rows rows) {
  std::shared_ptr<RowSet>& cut = rows_[segment];
  if (cut == nullptr) cut = std::make_shared<RowSet>();
  cut->Add(rows);
}

LayoutEdit RowFinder::Cuts() const {
  LayoutEdit edit{.layout = layout_id_};
  for (size_t i = 0; i < whole_.size(); ++i) {
    const auto rows = rows_.find(i);
    if (!whole_[i] && rows == rows_.end()) continue;
    edit.cuts.push_back({(*layout_.segments)[i], whole_[i] ? nullptr : rows->second});
  }
  return edit;
}

std::vector<int64_t> RowFinder::FindInTail(TimeSpans spans, std::vector<ExprPtr> conditions) const {
  if (table_.tail.rows() == 0 || spans.empty()) return {};
  std::vector<uint32_t> positions;
  VisitRows(*ScanTail(std::move(spans), std::move(conditions)), [&](size_t /*segment*/, Rows rows) {
    positions.insert(positions.end(), rows.begin(), rows.end());
  });
  std::ranges::sort(positions);
  return table_.tail.SerialsAt(positions);
}

bool RowFinder::HasAny(const TimeSpans& spans) const {
  if (spans.empty()) return false;
  std::vector<LiveSegment> to_scan;
  for (const LiveSegment& live : *layout_.segments) {
    if (SurelyHasRow(live, spans)) return true;
    if (Overlaps(spans, live.segment->info().time)) to_scan.push_back(live);
  }
  if (table_.tail.rows() > 0 && GivesRow(*ScanTail(spans, {}))) return true;
  return !to_scan.empty() && GivesRow(*ScanSegments(std::move(to_scan), spans, {}));
}

SourcePtr RowFinder::ScanSegments(std::vector<LiveSegment> segments, TimeSpans spans,
                                  std::vector<ExprPtr> conditions) const {
  return ScanRowIds({.segments = std::make_shared<std::vector<LiveSegment>>(std::move(segments)),
                     .spans = std::move(spans),
                     .conditions = std::move(conditions)},
                    ShapeOf(table_, layout_id_));
}

SourcePtr RowFinder::ScanTail(TimeSpans spans, std::vector<ExprPtr> conditions) const {
  return ScanRowIds({.tail = table_.tail.Batches(),
                     .spans = std::move(spans),
                     .conditions = std::move(conditions)},
                    ShapeOf(table_, kEventsLayout));
}

void RowFinder::VisitRows(Source& scan,
                          absl::FunctionRef<void(size_t segment, Rows rows)> visit) const {
  Mutex mutex;
  Drain(scan, context_, [&](size_t /*lane*/, const Batch& batch) {
    const Vector& ids = batch.columns.front();
    std::vector<uint32_t> rows;
    const MutexLock lock(mutex);
    for (size_t i = 0; i < batch.rows; rows.clear()) {
      const int64_t segment = ids.At<int64_t>(i) >> 32;
      for (; i < batch.rows && ids.At<int64_t>(i) >> 32 == segment; ++i) {
        rows.push_back(static_cast<uint32_t>(ids.At<int64_t>(i)));
      }
      visit(segment, rows);
    }
  });
}

bool RowFinder::GivesRow(Source& scan) const {
  scan.Start(context_);
  return scan.Open()->Next().has_value();
}

bool HasRowsIn(const Table& table, uint64_t layout, const TimeSpans& spans,
               const Context& context) {
  const Rollup* rollup = FindRollup(table, layout);
  return RowFinder(table, layout, context).HasAny(rollup ? WholeBuckets(spans, *rollup) : spans);
}

void CutRowsIn(Table& table, uint64_t layout, const TimeSpans& spans, const Context& context) {
  RowFinder rows(table, layout, context);
  rows.Find(spans, {});
  TableEdit{.layouts = {rows.Cuts()}}.ApplyTo(table);
}

}  // namespace quern::internal
