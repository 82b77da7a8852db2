#include "session/auto_rollups.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"
#include "plan/advice/advice.h"

namespace quern::internal {
namespace {

// The pause doubles each time that there is nothing to do.
constexpr std::chrono::seconds kShortestTuningPause(5);
constexpr std::chrono::seconds kLongestTuningPause(320);
constexpr size_t kQueriesWorthARollup = 3;

struct AutomaticRollups {
  explicit AutomaticRollups(const Snapshot& snapshot) {
    double most = -1;
    for (const auto& table : snapshot.tables) {
      for (const Rollup& rollup : table->rollups) {
        if (!rollup.automatic) continue;
        const double size = BytesOf(rollup.layout);
        bytes += size;
        if (size > most) largest = {table->id, rollup.id};
        most = std::max(most, size);
      }
    }
  }

  double bytes = 0;
  std::pair<uint64_t, uint64_t> largest;  // The ids of its table and of itself.
};

}  // namespace

AutoRollups::AutoRollups(Engine& engine, const Workload& workload, size_t budget)
    : engine_(engine), workload_(workload), budget_(static_cast<double>(budget)) {
  if (engine.context().threads() > 1) thread_ = std::thread([this] { Serve(); });
}

AutoRollups::~AutoRollups() {
  {
    const MutexLock lock(waiting_);
    stopping_ = true;
  }
  stopped_.NotifyOne();
  if (thread_.joinable()) thread_.join();
}

bool AutoRollups::Tune(const Context& context) {
  const MutexLock lock(tuning_);
  bool changed = false;
  try {
    if (const uint64_t notes = workload_.count(); std::exchange(notes_seen_, notes) != notes) {
      const SnapshotPtr snapshot = engine_.Latest();
      for (const auto& table : snapshot->tables) changed |= FollowAdvice(table->id, context);
    }
    changed |= KeepBudget(context);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kConflict) throw;
  }
  return changed;
}

bool AutoRollups::Sleep(std::chrono::seconds pause) {
  const auto deadline = std::chrono::steady_clock::now() + pause;
  const MutexLock lock(waiting_);
  while (!stopping_ && stopped_.WaitUntil(waiting_, deadline)) {
  }
  return !stopping_;
}

void AutoRollups::Serve() {
  Context context = engine_.context();
  context.priority = std::numeric_limits<int>::min();
  context.cancelled = &stopping_;
  std::chrono::seconds pause = kShortestTuningPause;
  while (Sleep(pause)) {
    pause = std::min(2 * pause, kLongestTuningPause);
    try {
      if (Tune(context)) pause = kShortestTuningPause;
    } catch (const std::exception&) {
      pause = kLongestTuningPause;  // Tuning is optional; CHECKPOINT reports the cause.
    }
  }
}

bool AutoRollups::FollowAdvice(uint64_t table_id, const Context& context) {
  const SnapshotPtr snapshot = engine_.Latest();
  const std::shared_ptr<const Table> table = snapshot->TableById(table_id);
  if (table == nullptr) return false;
  const AdviceLimits limits = {budget_ - AutomaticRollups(*snapshot).bytes, /*only_safe=*/true};
  bool changed = false;
  for (Advice& advice : Advise(*snapshot, *table, workload_, context, limits)) {
    Rollup& rollup = advice.rollup;
    // Wait for a full workload: soon after opening, a rollup may only seem to be unused.
    if (advice.kind == Advice::Kind::kDrop && rollup.automatic && workload_.is_full()) {
      Drop(table_id, rollup.id, context);
      changed = true;
    }
    if (advice.kind != Advice::Kind::kCreate || advice.queries < kQueriesWorthARollup) continue;
    const auto transaction = engine_.Begin(Transaction::Scope::kStatement);
    transaction->LockTable(table->name, context);
    const SnapshotPtr latest = transaction->snapshot();
    const std::shared_ptr<const Table> current = latest->TableById(table_id);
    if (current == nullptr || !SameColumns(*current, *table) || !current->keep_events) break;
    rollup.name.insert(0, "quern_auto_");
    while (latest->HasName(rollup.name)) rollup.name += '_';
    rollup.automatic = true;
    transaction->CreateRollup(*current, std::move(rollup), context);
    changed |= transaction->Commit({}, context);
  }
  return changed;
}

bool AutoRollups::KeepBudget(const Context& context) {
  for (bool dropped = false;; dropped = true) {
    const AutomaticRollups rollups(*engine_.Latest());
    if (rollups.bytes <= budget_) return dropped;
    Drop(rollups.largest.first, rollups.largest.second, context);
  }
}

void AutoRollups::Drop(uint64_t table_id, uint64_t rollup_id, const Context& context) {
  const auto transaction = engine_.Begin(Transaction::Scope::kStatement);
  const std::shared_ptr<const Table> table = transaction->snapshot()->TableById(table_id);
  const Rollup* rollup = table != nullptr ? FindRollup(*table, rollup_id) : nullptr;
  if (rollup == nullptr) return;
  transaction->DropRollup(*table, *rollup, /*force=*/false);
  transaction->Commit({}, context);
}

}  // namespace quern::internal
