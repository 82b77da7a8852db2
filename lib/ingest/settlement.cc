#include "ingest/settlement.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "ingest/event_checks.h"

namespace quern::internal {
namespace {

// For fewer rows, only the lookups are worth waking other threads for.
constexpr size_t kRowsWorthThreads = 16 * kBatchRows;
constexpr size_t kMostListedHashes = size_t{1} << 18;

enum class RowFate : uint8_t { kKept, kDropped, kRunnerUp };

size_t TotalRowsOf(std::span<const Batch> batches) {
  size_t rows = 0;
  for (const Batch& batch : batches) rows += batch.rows;
  return rows;
}

class Settler {
 public:
  Settler(const Table& table, const ConflictRule& rule, const Context& context)
      : table_(table), rule_(rule), context_(context), workers_(context) {}

  Settlement Run(std::vector<Batch> rows) && {
    const size_t offered = TotalRowsOf(rows);
    if (offered < kRowsWorthThreads) workers_.pool = nullptr;
    workers_.ForEach(rows.size(),
                     [&](size_t i) { rows[i] = AcceptEvents(table_, std::move(rows[i])).events; });
    fates_.resize(TotalRowsOf(rows));
    result_.count.expired = offered - fates_.size();
    result_.keys = SortedKeys(rows, KeyColumns::Of(table_), context_);
    ListHashes();
    DecideAll();
    Divide(std::move(rows));
    return std::move(result_);
  }

 private:
  void ListHashes() {
    const std::span<const KeyEntry> entries = result_.keys.entries;
    if (entries.size() > kMostListedHashes) return;
    auto hashes = std::make_shared<std::vector<uint64_t>>(entries.size());
    std::ranges::transform(entries, hashes->begin(), &KeyEntry::hash);
    result_.hashes = std::move(hashes);
  }

  // Leaves only the entries of the rows that are kept.
  void DecideAll() {
    std::span<KeyEntry>& entries = result_.keys.entries;
    const std::vector<FoundKey> found = FindKeys(table_, entries, context_);
    auto next_found = found.begin();
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < entries.size(); first = end) {
      const KeyEntry* winner = &entries[first];
      if (winner->size > kMostKeyBytes) RefuseLongKey(*winner);
      for (++end; end < entries.size() && entries[end].HasKeyOf(*winner);) ++end;
      const FoundKey* stored = nullptr;
      while (next_found != found.end() && next_found->wanted < end) stored = &*next_found++;
      if (stored != nullptr || end - first > 1) {
        winner = Decide(entries.subspan(first, end - first), stored);
      }
      if (winner != nullptr) entries[kept++] = *winner;
    }
    entries = entries.first(kept);
  }

  // Of rows that have one key, in their order. Returns the one to add, if any.
  const KeyEntry* Decide(std::span<const KeyEntry> rivals, const FoundKey* stored) {
    if (rule_.on_conflict == OnConflict::kError) RefuseDuplicate(rivals.front(), stored != nullptr);
    const KeyEntry* winner = stored == nullptr ? &rivals.front() : nullptr;
    const KeyEntry* runner_up = nullptr;
    WriteCount& count = result_.count;
    for (const KeyEntry& row : rivals) {
      fates_[row.row] = RowFate::kDropped;
      if (&row == winner) continue;
      if (!rule_.Supersedes(row, winner != nullptr ? winner->version : stored->version)) {
        ++count.duplicates;
        if (runner_up == nullptr || rule_.Supersedes(row, runner_up->version)) runner_up = &row;
      } else if (stored != nullptr && !rule_.CanReplace(stored->time)) {
        ++count.expired;
      } else {
        ++count.replaced;
        winner = &row;
      }
    }
    if (winner == nullptr) {
      if (runner_up != nullptr) fates_[runner_up->row] = RowFate::kRunnerUp;
      return nullptr;
    }
    fates_[winner->row] = RowFate::kKept;
    if (stored != nullptr) result_.replaced.emplace_back(*winner).time = stored->time;
    return winner;
  }

  void Divide(std::vector<Batch> rows) {
    std::vector<size_t> first_rows = {0};
    for (const Batch& batch : rows) first_rows.push_back(first_rows.back() + batch.rows);
    std::vector<Batch> runners_up(rows.size());
    std::vector<TimeSpans> times(rows.size());
    workers_.ForEach(rows.size(), [&](size_t i) {
      const auto fates = std::span(fates_).subspan(first_rows[i], rows[i].rows);
      const auto with_fate = [&](RowFate fate) {
        const auto count = static_cast<size_t>(std::ranges::count(fates, fate));
        if (count == 0 || count == fates.size()) return count == 0 ? Batch() : rows[i];
        std::vector<uint32_t> picked;
        picked.reserve(count);
        for (uint32_t row = 0; row < fates.size(); ++row) {
          if (fates[row] == fate) picked.push_back(row);
        }
        return rows[i].Take(picked);
      };
      runners_up[i] = with_fate(RowFate::kRunnerUp);
      rows[i] = with_fate(RowFate::kKept);
      if (rows[i].rows > 0) times[i] = EventTimesOf(table_, rows[i]);
    });
    for (const TimeSpans& each : times) AddEventTimes(result_.times, each);
    const auto is_empty = [](const Batch& batch) { return batch.rows == 0; };
    std::erase_if(rows, is_empty);
    std::erase_if(runners_up, is_empty);
    result_.kept = std::move(rows);
    result_.runners_up = std::move(runners_up);
  }

  [[noreturn]] void RefuseDuplicate(const KeyEntry& entry, bool is_stored) const {
    Fail(kUniqueViolation, "duplicate key ", DescribeKey(table_, entry), ": table ",
         Quoted(table_.name), is_stored ? " already has it" : " would have it twice");
  }

  [[noreturn]] void RefuseLongKey(const KeyEntry& entry) const {
    Fail(ErrorCode::kLimit, "the key ", DescribeKey(table_, entry), " of table ",
         Quoted(table_.name), " takes ", entry.size, " bytes, and the limit is ", kMostKeyBytes,
         "; use a hash of it as the key");
  }

  const Table& table_;
  const ConflictRule& rule_;
  const Context& context_;
  Context workers_;
  std::vector<RowFate> fates_;  // By row.
  Settlement result_;
};

}  // namespace

ConflictRule ConflictRule::Of(const Table& table, std::optional<OnConflict> on_conflict) {
  return {on_conflict.value_or(table.key->on_conflict), table.key->version.has_value(),
          CoveredTime(table.events)};
}

Settlement Settle(const Table& table, std::vector<Batch> offered, const ConflictRule& rule,
                  const Context& context) {
  return Settler(table, rule, context).Run(std::move(offered));
}

}  // namespace quern::internal
