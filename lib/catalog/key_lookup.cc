#include "catalog/key_lookup.h"

#include <algorithm>

#include "catalog/coverage.h"
#include "catalog/tail_keys.h"
#include "column/vector_builder.h"
#include "segment/key_segment.h"

namespace quern::internal {
namespace {

constexpr size_t kMostNamedKeys = 4096;

// `wanted` in the result counts from the start of `keys`.
std::vector<FoundKey> FindSomeKeys(const Table& table, std::span<const KeyEntry> keys) {
  const Layout& index = table.key->index;
  const KeyProbes probes(keys);
  std::vector<FoundKey> found;
  const auto add = [&](size_t i, uint32_t segment, uint32_t row, int64_t time, int64_t version) {
    if (!Covers(index, {time, time + 1})) return;
    found.push_back({static_cast<uint32_t>(i), segment, row, time, version});
  };
  for (uint32_t segment = 0; segment < index.segments->size(); ++segment) {
    const LiveSegment& live = (*index.segments)[segment];
    live.segment->keys().Search(probes, [&](size_t i, const KeyEntry& entry) {
      if (live.deleted != nullptr && !live.deleted->Members(entry.row, entry.row + 1).empty())
        return;
      add(i, segment, entry.row, entry.time, entry.version);
    });
  }
  const KeyColumns columns = KeyColumns::Of(table);
  table.tail.ForEachChunk([&](const Batch& chunk, TailChunkKeys& chunk_keys) {
    std::optional<KeyEncoder> encoder;
    chunk_keys.Search(chunk, columns.key, probes.hashes, [&](size_t i, uint32_t row) {
      if (!encoder) encoder.emplace(chunk, columns.key);
      if (encoder->Encode(row) != keys[i].key()) return;
      add(i, FoundKey::kInTail, row, EntryTimeOf(chunk, columns, row),
          EntryVersionOf(chunk, columns, row));
    });
  });
  std::ranges::sort(found, {}, &FoundKey::wanted);
  return found;
}

// The constants of the first condition that is `column = constant` or `column IN (constants)`.
std::optional<std::span<const ExprPtr>> ValuesNamedFor(ColumnId column,
                                                       std::span<const ExprPtr> conditions) {
  for (const ExprPtr& condition : conditions) {
    if (!condition->Calls("=") && !condition->Calls("in")) continue;
    const Expr& left = *condition->args.front();
    if (!left.is_column() || left.column != column) continue;
    const auto is_comparable = [&](const ExprPtr& value) {
      return value->is_constant() && !value->constant.is_null() &&
             KeepsKeyEntries(left.type, value->type);
    };
    const auto values = std::span(condition->args).subspan(1);
    if (std::ranges::all_of(values, is_comparable)) return values;
  }
  return std::nullopt;
}

// Every combination of the values that the conditions allow the key's columns.
std::optional<Batch> KeysNamedBy(const Table& table, std::span<const ExprPtr> conditions) {
  std::vector<std::span<const ExprPtr>> named;
  Batch keys = {.rows = 1};
  for (const ColumnId column : table.key->columns) {
    const auto values = ValuesNamedFor(column, conditions);
    if (!values || values->empty() || (keys.rows *= values->size()) > kMostNamedKeys) {
      return std::nullopt;
    }
    named.push_back(*values);
  }
  for (size_t repeats = 1; const std::span<const ExprPtr> values : named) {
    VectorBuilder column(values.front()->type);
    for (size_t row = 0; row < keys.rows; ++row) {
      column.AddDatum(values[row / repeats % values.size()]->constant);
    }
    keys.columns.push_back(column.Finish());
    repeats *= values.size();
  }
  return keys;
}

// Such a rollup can answer for a key by itself, but only for whole buckets.
bool TellsKeysApart(const Rollup& rollup, const PrimaryKey& key) {
  return std::ranges::all_of(key.columns, [&](ColumnId column) {
    const auto reads = [&](const ExprPtr& expr) {
      return expr != nullptr && std::ranges::binary_search(ColumnsOf(*expr), column);
    };
    return reads(rollup.where) || std::ranges::any_of(rollup.keys, reads, &Rollup::Key::expr);
  });
}

}  // namespace

std::vector<FoundKey> FindKeys(const Table& table, std::span<const KeyEntry> wanted,
                               const Context& context) {
  // A part is worth another thread, and its probes stay in the processor's cache.
  const size_t part_keys =
      std::clamp<size_t>(CeilDiv(wanted.size(), context.threads()), 2048, 16384);
  std::vector<std::vector<FoundKey>> parts(CeilDiv(wanted.size(), part_keys));
  context.ForEach(parts.size(), [&](size_t i) {
    const std::span<const KeyEntry> rest = wanted.subspan(i * part_keys);
    parts[i] = FindSomeKeys(table, rest.first(std::min(part_keys, rest.size())));
  });
  std::vector<FoundKey> found;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const FoundKey& each : parts[i]) found.emplace_back(each).wanted += i * part_keys;
  }
  return found;
}

void DropDeadKeys(const LiveSegment& live, const TimeSpans& spans, std::vector<KeyEntry>& entries) {
  if (live.deleted != nullptr) {
    const std::vector<uint32_t> rows =
        live.deleted->Members(entries.front().row, entries.back().row + 1);
    std::erase_if(entries, [&](const KeyEntry& entry) {
      return std::ranges::binary_search(rows, entry.row);
    });
  }
  if (Includes(spans, live.segment->info().time)) return;
  std::erase_if(entries, [&](const KeyEntry& entry) {
    return !Includes(spans, {entry.time, entry.time + 1});
  });
}

void ForEachKeyGroup(const LiveSegment& live, const TimeSpans& spans, const Context& context,
                     absl::FunctionRef<void(std::span<const KeyEntry>)> visit) {
  if (!Overlaps(spans, live.segment->info().time)) return;
  const KeySegment& keys = live.segment->keys();
  for (size_t i = 0; i < keys.groups().size(); ++i) {
    context.CheckCancelled();
    DecodedKeyGroup group = keys.ReadGroup(i);
    DropDeadKeys(live, spans, group.entries);
    if (!group.entries.empty()) visit(group.entries);
  }
}

std::optional<TimeSpans> TimesOfKeys(const Table& table, std::span<const ExprPtr> conditions) {
  if (!table.key || !table.time) return std::nullopt;
  const std::optional<Batch> named = KeysNamedBy(table, conditions);
  const auto is_keyed = [&](const Rollup& rollup) {
    return !rollup.automatic && TellsKeysApart(rollup, *table.key);
  };
  if (!named || std::ranges::any_of(table.rollups, is_keyed)) return std::nullopt;
  const Context alone;
  const KeyList keys = SortedKeys({&*named, 1}, KeyColumns::Leading(*table.key), alone);
  std::vector<TimeSpan> times;
  for (const FoundKey& found : FindKeys(table, keys.entries, alone)) {
    times.push_back({found.time, found.time + 1});
  }
  times = SortedSpans(std::move(times));
  if (times.size() > kMostEventSpans) {
    // Each span costs a scan some work, so stored events that are close together share one.
    const TimeSpans stored = CoveredTime(table.events);
    TimeSpans around;
    AddEventTimes(around, Intersect(times, stored));
    times = Unite(Intersect(around, stored), times);
  }
  return Unite(OtherTimes(CoveredTime(table.key->index)), times);
}

}  // namespace quern::internal
