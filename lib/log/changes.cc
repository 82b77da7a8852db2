#include "log/changes.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "log/records.h"

namespace quern::internal {
namespace {

// These numbers are stored: add to the end only. docs/format.md describes each.
enum class ChangeTag : uint8_t {
  kCommit = 1,
  kNextId,
  kViews,
  kSource,
  kDropTable,
  kDefinition,
  kBound,
  kSegments,
  kRemoveFromTail,
  kAppendToTail,
  kWrittenUntil,  // Only version 1 writes it.
  kAddEventTimes,
  kEditEventTimes,
  kHoles,
  kClock,
  kDirtyGroups,
  kRollupDeletes,
  kPurgedAt,
  kRowsWritten,
  kAncestors,
  kDropSource,
  kSnapshot,
  kDropSnapshot,
  kIdentity,
  kDeleteRows,
};

constexpr uint64_t kNoNumber = 0;

// A change is its tag, a number or a name, and then its fields. More may follow.
void WriteChange(ByteWriter& out, ChangeTag tag, const auto&... fields) {
  out.Fixed(tag);
  Archive::Write(out, fields...);
}

// Whether commits made one version of a table out of the other. Only then do the serials of their
// tails and the numbers of their definitions show what has stayed the same.
enum class Relation { kSuccessor, kUnknown };

// The bits of a segment's traits.
constexpr uint8_t kHasDeletedRows = 1;
constexpr uint8_t kHasFoldedSeries = 2;
constexpr uint8_t kIsKeySegment = 4;

void WriteLiveSegment(const LiveSegment& live, ByteWriter& out) {
  const SegmentInfo& info = live.segment->info();
  Archive::Write(out, info);
  out.Fixed<uint8_t>((live.deleted != nullptr ? kHasDeletedRows : 0) |
                     (live.folded ? kHasFoldedSeries : 0) |
                     (info.key_range != 0 ? kIsKeySegment : 0));
  if (info.key_range != 0) out.Varint(info.key_range);
  if (live.deleted != nullptr) live.deleted->Write(out);
}

LiveSegment ReadLiveSegment(ByteReader& in, SegmentFiles& files) {
  SegmentInfo info;
  Archive{in}(info);
  const auto traits = in.Fixed<uint8_t>();
  if ((traits & kIsKeySegment) != 0) info.key_range = in.Varint();
  LiveSegment live{.segment = files.Open(std::move(info))};
  if ((traits & kHasDeletedRows) != 0)
    live.deleted = std::make_shared<const RowSet>(RowSet::Read(in));
  live.folded = (traits & kHasFoldedSeries) != 0;
  return live;
}

// The new list is spelled as runs of the old one, and as segments in full where a run has length 0.
void WriteSegmentList(const std::vector<LiveSegment>& before, const std::vector<LiveSegment>& after,
                      ByteWriter& out) {
  std::unordered_map<const Segment*, size_t> places;
  for (size_t i = 0; i < before.size(); ++i) places[before[i].segment.get()] = i;
  out.Varint(after.size());
  for (size_t next = 0; next < after.size();) {
    const auto place = places.find(after[next].segment.get());
    const size_t first = place == places.end() ? before.size() : place->second;
    size_t run = 0;
    while (first + run < before.size() && next + run < after.size() &&
           SameSegment(before[first + run], after[next + run])) {
      ++run;
    }
    out.Varint(run);
    if (run > 0) {
      out.Varint(first);
      next += run;
    } else {
      WriteLiveSegment(after[next++], out);
    }
  }
}

std::vector<LiveSegment> ReadSegmentList(std::span<const LiveSegment> before, ByteReader& in,
                                         SegmentFiles& files) {
  std::vector<LiveSegment> after;
  for (const uint64_t size = in.Varint(); after.size() < size;) {
    const uint64_t run = in.Varint();
    if (run == 0) {
      after.push_back(ReadLiveSegment(in, files));
      continue;
    }
    const uint64_t first = in.Varint();
    in.Expect(first <= before.size() && run <= before.size() - first, "a segment is unknown");
    std::ranges::copy(before.subspan(first, run), std::back_inserter(after));
  }
  return after;
}

// The rows that `after` has deleted besides those of `before`. Nothing if it differs in more.
std::optional<RowSet> NewlyDeleted(const LiveSegment& before, const LiveSegment& after) {
  if (before.segment != after.segment || after.deleted == nullptr) return std::nullopt;
  RowSet rows = *after.deleted;
  if (before.deleted != nullptr) rows.Remove(*before.deleted);
  if (LiveRows(after) + rows.size() != LiveRows(before)) return std::nullopt;
  return rows;
}

// A correction names only its own rows, so its record does not grow with those before it.
void WriteSegmentChanges(uint64_t table_id, uint64_t layout, const std::vector<LiveSegment>& before,
                         const std::vector<LiveSegment>& after, ByteWriter& out) {
  const size_t start = out.size();
  bool only_deletes = before.size() == after.size();
  for (size_t i = 0; only_deletes && i < after.size(); ++i) {
    if (SameSegment(before[i], after[i])) continue;
    const std::optional<RowSet> rows = NewlyDeleted(before[i], after[i]);
    only_deletes = rows.has_value();
    if (!only_deletes) break;
    WriteChange(out, ChangeTag::kDeleteRows, table_id, layout, i);
    rows->Write(out);
  }
  if (only_deletes) return;
  out.bytes().resize(start);
  WriteChange(out, ChangeTag::kSegments, table_id, layout);
  WriteSegmentList(before, after, out);
}

void ReadDeletedRows(ByteReader& in, Layout& layout) {
  auto segments = std::make_shared<std::vector<LiveSegment>>(*layout.segments);
  const uint64_t position = in.Varint();
  in.Expect(position < segments->size(), "a segment is unknown");
  LiveSegment& live = (*segments)[position];
  auto rows = std::make_shared<RowSet>(RowSet::Read(in));
  if (live.deleted != nullptr) rows->Add(*live.deleted);
  live.deleted = std::move(rows);
  layout.segments = std::move(segments);
}

// As runs, each a first row and a length.
void WriteTailPositions(Rows positions, ByteWriter& out) {
  std::vector<std::pair<uint32_t, uint32_t>> runs;
  for (const uint32_t position : positions) {
    if (runs.empty() || runs.back().first + runs.back().second != position) {
      runs.emplace_back(position, 0);
    }
    ++runs.back().second;
  }
  out.Varint(runs.size());
  for (const auto& [first, length] : runs) Archive::Write(out, first, length);
}

std::vector<uint32_t> ReadTailPositions(size_t rows, ByteReader& in) {
  std::vector<uint32_t> positions;
  uint64_t end = 0;
  for (size_t left = in.Count(); left > 0; --left) {
    const uint64_t first = in.Varint();
    const uint64_t length = in.Varint();
    in.Expect(end <= first && first <= rows && length <= rows - first, "a row is unknown");
    end = first + length;
    for (uint64_t row = first; row < end; ++row) positions.push_back(row);
  }
  return positions;
}

void WriteTailRows(uint64_t table_id, std::span<const Batch> rows, ByteWriter& out) {
  for (const Batch& batch : rows) WriteChange(out, ChangeTag::kAppendToTail, table_id, batch);
}

void WriteSpans(std::span<const TimeSpan> spans, ByteWriter& out) {
  out.Varint(spans.size());
  for (const TimeSpan span : spans) Archive::Write(out, span.from, LengthOf(span));
}

void ReadSpans(ByteReader& in, TimeSpans& spans) {
  spans.clear();
  for (size_t left = in.Count(); left > 0; --left) {
    const int64_t from = in.Signed();
    const auto to = static_cast<int64_t>(static_cast<uint64_t>(from) + in.Varint());
    in.Expect(from < to && (spans.empty() || spans.back().to < from), "times are out of order");
    spans.push_back({from, to});
  }
}

// As the number of groups that stay at the start of the list, and then the others in full.
void WriteDirtyGroups(const DirtyGroups& before, const DirtyGroups& after, ByteWriter& out) {
  const auto first_new = std::ranges::mismatch(before, after).in2;
  out.Varint(first_new - after.begin());
  out.Varint(after.end() - first_new);
  for (const auto& group : std::span(first_new, after.end())) {
    Archive::Write(out, group->bucket.from, group->bucket.to);
    for (const std::optional<Datum>& key : group->keys) {
      out.Fixed<uint8_t>(key.has_value());
      if (key) WriteDatum(*key, out);
    }
  }
}

void ReadDirtyGroups(ByteReader& in, Rollup& rollup) {
  DirtyGroups& groups = rollup.layout.dirty;
  const uint64_t kept = in.Varint();
  in.Expect(kept <= groups.size(), "a dirty group is unknown");
  groups.resize(kept);
  for (size_t left = in.Count(); left > 0; --left) {
    DirtyGroup group = {.bucket = {in.Signed(), in.Signed()}};
    in.Expect(!group.bucket.empty(), "times are out of order");
    for (const Rollup::Key& key : rollup.keys) {
      std::optional<Datum>& value = group.keys.emplace_back();
      if (in.Fixed<uint8_t>() != 0) value = ReadDatum(in);
      in.Expect(!value || value->type() == key.expr->type, "a dirty group has the wrong keys");
    }
    groups.push_back(std::make_shared<const DirtyGroup>(std::move(group)));
  }
}

void WriteTableChanges(const Table& before, const Table& after, Relation relation,
                       ByteWriter& out) {
  std::vector<uint32_t> removed = after.tail.RemovedSince(before.tail);
  if (relation == Relation::kUnknown || !SameColumns(before, after)) {
    removed.resize(before.tail.rows());
    std::iota(removed.begin(), removed.end(), 0);
  }
  if (!removed.empty()) {
    WriteChange(out, ChangeTag::kRemoveFromTail, after.id);
    WriteTailPositions(removed, out);
  }
  if (relation == Relation::kUnknown || before.id != after.id || before.version != after.version) {
    WriteChange(out, ChangeTag::kDefinition, after.id, after);
  }
  const size_t kept_rows = before.tail.rows() - removed.size();
  WriteTailRows(after.id, after.tail.BatchesFrom(kept_rows), out);
  if (after.rows_written != before.rows_written + after.tail.rows() - kept_rows) {
    WriteChange(out, ChangeTag::kRowsWritten, after.id, after.rows_written);
  }
  if (before.ancestors != after.ancestors) {
    WriteChange(out, ChangeTag::kAncestors, after.id, after.ancestors);
  }
  if (before.event_times != after.event_times) {
    WriteChange(out, ChangeTag::kEditEventTimes, after.id);
    WriteSpans(Subtract(before.event_times, after.event_times), out);
    WriteSpans(Subtract(after.event_times, before.event_times), out);
  }
  if (before.rollup_deletes != after.rollup_deletes) {
    WriteChange(out, ChangeTag::kRollupDeletes, after.id, after.rollup_deletes);
  }
  for (const uint64_t id : LayoutIds(after)) {
    const Layout* known = FindLayout(before, id);
    const Layout& was = known == nullptr ? Layout{} : *known;
    const Layout& is = LayoutOf(after, id);
    if (was.complete_from != is.complete_from) {
      WriteChange(out, ChangeTag::kBound, after.id, id, is.complete_from);
    }
    if (was.holes != is.holes) {
      WriteChange(out, ChangeTag::kHoles, after.id, id);
      WriteSpans(is.holes, out);
    }
    if (was.dirty != is.dirty) {
      WriteChange(out, ChangeTag::kDirtyGroups, after.id, id);
      WriteDirtyGroups(was.dirty, is.dirty, out);
    }
    if (was.segments != is.segments)
      WriteSegmentChanges(after.id, id, *was.segments, *is.segments, out);
  }
}

// All but the number of the commit, and the named snapshots.
void WriteStateChanges(const Snapshot& before, const Snapshot& after, Relation relation,
                       ByteWriter& out) {
  if (before.next_id != after.next_id) WriteChange(out, ChangeTag::kNextId, after.next_id);
  if (before.views != after.views && *before.views != *after.views) {
    WriteChange(out, ChangeTag::kViews, after.views);
  }
  if (before.purged_at != after.purged_at && after.purged_at) {
    WriteChange(out, ChangeTag::kPurgedAt, kNoNumber, *after.purged_at);
  }
  if (before.identity != after.identity) {
    WriteChange(out, ChangeTag::kIdentity, after.identity.backups, after.identity);
  }
  if (before.clock != after.clock) WriteChange(out, ChangeTag::kClock, kNoNumber, after.clock);
  after.sources.ForEachChangeSince(before.sources, [&](const auto* was, const auto* is) {
    if (is == nullptr) return WriteChange(out, ChangeTag::kDropSource, was->first);
    WriteChange(out, ChangeTag::kSource, is->first, is->second);
  });
  after.tables.ForEachChangeSince(before.tables, [&](const auto* was, const auto* is) {
    if (is == nullptr) return WriteChange(out, ChangeTag::kDropTable, (*was)->id);
    if (was == nullptr) return WriteTableChanges({}, **is, relation, out);
    WriteTableChanges(**was, **is, relation, out);
  });
}

// Each is spelled as its difference from a state that the reader has, and that is likely to be
// close: the database before this commit, its own earlier version, or the last one written.
void WriteNamedSnapshots(const Snapshot& before, const Snapshot& after, ByteWriter& out) {
  const NamedSnapshot* last = nullptr;
  after.named.ForEachChangeSince(before.named, [&](const auto* was, const auto* is) {
    if (is == nullptr) return WriteChange(out, ChangeTag::kDropSnapshot, was->first);
    const NamedSnapshot& named = *is->second;
    const NamedSnapshot* base = was != nullptr ? was->second.get() : last;
    if (named.state->commit == before.commit) base = nullptr;
    ByteWriter changes;
    WriteStateChanges(base != nullptr ? *base->state : before.StateToKeep(), *named.state,
                      Relation::kUnknown, changes);
    WriteChange(out, ChangeTag::kSnapshot, named.name, named.created, named.state->commit,
                base != nullptr ? base->name : "", changes.bytes());
    last = &named;
  });
}

// Keeps the table that is being changed out of the snapshot, so that a run of commits to it copies
// it only once.
class ChangeApplier {
 public:
  ChangeApplier(ByteReader& in, uint64_t format_version, SegmentFiles& files, Snapshot& snapshot)
      : in_(in), read_(in, format_version), files_(files), snapshot_(snapshot) {}

  void ApplyAll() {
    while (in_.remaining() > 0) {
      const auto tag = in_.Fixed<ChangeTag>();
      Apply(tag, in_.Varint());
    }
    PutBack();
  }

 private:
  void Apply(ChangeTag tag, uint64_t number) {
    switch (tag) {
      case ChangeTag::kCommit:
        in_.Expect(snapshot_.commit == 0 || number == snapshot_.commit + 1, "a commit is missing");
        snapshot_.commit = number;
        return;
      case ChangeTag::kNextId:
        snapshot_.next_id = number;
        return;
      case ChangeTag::kViews:
        return ReadViews(number);
      case ChangeTag::kSource: {
        std::string source(in_.Raw(number));
        return snapshot_.sources.Put({std::move(source), in_.Signed()});
      }
      case ChangeTag::kDropTable:
        PutBack();
        return snapshot_.Erase(number);
      case ChangeTag::kDefinition:
        return Define(number);
      case ChangeTag::kBound:
        return read_(ReadLayoutId(number).complete_from);
      case ChangeTag::kSegments: {
        Layout& layout = ReadLayoutId(number);
        layout.segments = std::make_shared<std::vector<LiveSegment>>(
            ReadSegmentList(*layout.segments, in_, files_));
        const bool is_index = &layout == FindLayout(Edit(number), kKeysLayout);
        for (const LiveSegment& live : *layout.segments) {
          in_.Expect((live.segment->info().key_range != 0) == is_index, "a segment is misplaced");
        }
        return;
      }
      case ChangeTag::kDeleteRows:
        return ReadDeletedRows(in_, ReadLayoutId(number));
      case ChangeTag::kRemoveFromTail: {
        Tail& tail = Edit(number).tail;
        return tail.Remove(ReadTailPositions(tail.rows(), in_));
      }
      case ChangeTag::kAppendToTail:
        return AppendToTail(Edit(number));
      case ChangeTag::kWrittenUntil: {
        TimeSpans& times = Edit(number).event_times;
        const TimeSpan written = {.to = in_.Signed()};
        times = written.empty() ? TimeSpans{} : Unite({written}, times);
        return;
      }
      case ChangeTag::kAddEventTimes:
        return AddEventTimes(Edit(number).event_times, NextSpans());
      case ChangeTag::kEditEventTimes: {
        TimeSpans& times = Edit(number).event_times;
        times = Subtract(times, NextSpans());
        times = Unite(times, NextSpans());
        return;
      }
      case ChangeTag::kHoles: {
        Layout& layout = ReadLayoutId(number);
        layout.holes = NextSpans();
        in_.Expect(Edit(number).time.has_value(), "a table without time has holes");
        return;
      }
      case ChangeTag::kDirtyGroups: {
        std::vector<Rollup>& rollups = Edit(number).rollups;
        const auto rollup = std::ranges::find(rollups, in_.Varint(), &Rollup::id);
        in_.Expect(rollup != rollups.end(), "a rollup is unknown");
        return ReadDirtyGroups(in_, *rollup);
      }
      case ChangeTag::kRollupDeletes:
        return read_(Edit(number).rollup_deletes);
      case ChangeTag::kPurgedAt:
        return read_(snapshot_.purged_at.emplace());
      case ChangeTag::kRowsWritten:
        return read_(Edit(number).rows_written);
      case ChangeTag::kAncestors:
        return read_(Edit(number).ancestors);
      case ChangeTag::kDropSource:
        return snapshot_.sources.Erase(in_.Raw(number));
      case ChangeTag::kSnapshot:
        return ReadNamedSnapshot(in_.Raw(number));
      case ChangeTag::kDropSnapshot:
        return snapshot_.named.Erase(in_.Raw(number));
      case ChangeTag::kIdentity:
        return read_(snapshot_.identity = {.backups = number});
      case ChangeTag::kClock:
        return read_(snapshot_.clock);
    }
    in_.Damaged("a change is of no known kind");
  }

  const TimeSpans& NextSpans() {
    ReadSpans(in_, spans_);
    return spans_;
  }

  void ReadViews(uint64_t count) {
    auto views = std::make_shared<std::vector<View>>();
    for (; count > 0; --count) read_(views->emplace_back());
    snapshot_.views = std::move(views);
  }

  void ReadNamedSnapshot(std::string_view name) {
    in_.Expect(!is_named_ && !name.empty(), "a snapshot is impossible");
    PutBack();
    const int64_t created = in_.Signed();
    const uint64_t commit = in_.Varint();
    const std::string_view base_name = in_.Text();
    const NamedSnapshotPtr base = snapshot_.FindNamed(base_name);
    in_.Expect(base != nullptr || base_name.empty(), "a snapshot is unknown");
    Snapshot state = base ? *base->state : snapshot_.StateToKeep();
    const std::string source =
        Concat("snapshot ", Quoted(name), " of ", files_.store().Describe(""));
    ByteReader changes(in_.Text(), source);
    ChangeApplier applier(changes, read_.format_version(), files_, state);
    applier.is_named_ = true;
    applier.ApplyAll();
    state.commit = commit;
    state.clock = nullptr;
    snapshot_.PutNamed(NamedSnapshot{std::string(name), created}.With(std::move(state)));
  }

  void Define(uint64_t id) {
    PutBack();
    const std::shared_ptr<const Table> old = snapshot_.TableById(id);
    Table& table = table_.emplace(old != nullptr ? *old : Table{.id = id});
    read_(table);
    if (old == nullptr) return;
    in_.Expect(old->tail.rows() == 0 || SameColumns(*old, table), "rows lack their columns");
    for (const uint64_t layout : LayoutIds(*old)) {
      Layout* kept = FindLayout(table, layout);
      if (kept == nullptr) continue;
      const Layout options = std::exchange(*kept, LayoutOf(*old, layout));
      kept->retention = options.retention;
      kept->cluster_by = options.cluster_by;
    }
    table.automatic_versions = 0;  // It is not stored.
    // Put would keep its names if the versions are equal, as two in a backup may be by chance.
    snapshot_.Erase(id);
  }

  void AppendToTail(Table& table) {
    const Batch rows = ReadBatch(in_);
    const auto fits = [](const Vector& values, const TableColumn& column) {
      return values.type() == column.stored.type;
    };
    in_.Expect(std::ranges::equal(rows.columns, table.columns, fits), "rows lack their columns");
    table.tail.Append(rows);
    table.rows_written += rows.rows;
  }

  Layout& ReadLayoutId(uint64_t table_id) {
    Layout* layout = FindLayout(Edit(table_id), in_.Varint());
    if (layout == nullptr) in_.Damaged("a rollup is unknown");
    return *layout;
  }

  Table& Edit(uint64_t id) {
    if (table_ && table_->id == id) return *table_;
    PutBack();
    const std::shared_ptr<const Table> table = snapshot_.TableById(id);
    if (table == nullptr) in_.Damaged("a table is unknown");
    return table_.emplace(*table);
  }

  void PutBack() {
    if (table_) snapshot_.Put(*std::move(table_));
    table_.reset();
  }

  ByteReader& in_;
  Archive read_;
  SegmentFiles& files_;
  Snapshot& snapshot_;
  bool is_named_ = false;  // Whether `snapshot_` is the state of a named snapshot.
  std::optional<Table> table_;
  TimeSpans spans_;  // A member, so that its capacity is reused between commits.
};

}  // namespace

bool WriteChanges(const Snapshot& before, const Snapshot& after, ByteWriter& out) {
  const size_t start = out.size();
  WriteChange(out, ChangeTag::kCommit, after.commit);
  const size_t unchanged = out.size();
  WriteNamedSnapshots(before, after, out);
  WriteStateChanges(before, after, Relation::kSuccessor, out);
  if (out.size() > unchanged) return true;
  out.bytes().resize(start);
  return false;
}

void WriteAppend(uint64_t commit, uint64_t table_id, std::span<const Batch> rows,
                 std::span<const TimeSpan> times, ByteWriter& out) {
  WriteChange(out, ChangeTag::kCommit, commit);
  WriteTailRows(table_id, rows, out);
  WriteChange(out, ChangeTag::kAddEventTimes, table_id);
  WriteSpans(times, out);
}

void ApplyAppends(ByteReader& in, size_t row_count, Table& table) {
  Batch rows{.rows = row_count};
  for (const TableColumn& column : table.columns) {
    rows.columns.push_back(Vector::Flat(column.stored.type, row_count));
  }
  TimeSpans added;
  WriteSummary summary;
  for (size_t filled = 0; in.remaining() > 0;) {
    const auto tag = in.Fixed<ChangeTag>();
    in.Varint();
    if (tag == ChangeTag::kAppendToTail) filled += ReadBatchInto(in, rows, filled);
    if (tag != ChangeTag::kAddEventTimes) continue;
    ReadSpans(in, added);
    AddEventTimes(table.event_times, added);
    summary.earliest = std::min(summary.earliest, added.front().from);
  }
  table.tail.Append(rows);
  table.writes.Add(summary);
  table.rows_written += row_count;
}

void ApplyChanges(ByteReader& in, uint64_t format_version, SegmentFiles& files,
                  Snapshot& snapshot) {
  ChangeApplier(in, format_version, files, snapshot).ApplyAll();
}

}  // namespace quern::internal
