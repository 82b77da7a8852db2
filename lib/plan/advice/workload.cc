#include "plan/advice/workload.h"

#include <algorithm>

#include "base/sandbox.h"
#include "base/stack.h"
#include "catalog/coverage.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// Larger requests, such as those with long lists of values, would hold too much memory.
constexpr size_t kMostNodesKept = 2000;

template <typename Visit>
void ForEachExprOf(const LayoutScan& scan, Visit visit) {
  for (const ExprPtr& condition : scan.conditions) visit(*condition);
  for (const ExprPtr& key : scan.keys) visit(*key);
  for (const State& state : scan.states) {
    for (const ExprPtr& arg : state.args) visit(*arg);
    if (state.filter != nullptr) visit(*state.filter);
  }
}

bool StillFits(const Expr& expr, const Table& table) {
  CheckStack();
  if (!expr.is_column()) {
    return std::ranges::all_of(expr.args,
                               [&](const ExprPtr& arg) { return StillFits(*arg, table); });
  }
  return std::ranges::any_of(table.columns, [&](const TableColumn& column) {
    return column.stored.id == expr.column && column.stored.type == expr.type;
  });
}

}  // namespace

void Workload::Note(const AggregateRequest& request) {
  // A note outlives its statement's limit on memory, so it keeps no long constant of a tenant's.
  const Context* sandboxed = SandboxScope::context();
  if (request.table.is_temporary || (sandboxed != nullptr && sandboxed->sandbox->used() > 0))
    return;
  size_t nodes = request.spans.size();
  bool from_host = false;  // No rollup can store what a host's function gives.
  ForEachExprOf(request.scan, [&](const Expr& expr) {
    nodes += expr.nodes;
    from_host = from_host || CallsHost(expr);
  });
  if (nodes > kMostNodesKept || from_host) return;

  const MutexLock lock(mutex_);
  Entry& entry = NextEntry();
  entry.table = request.table.id;
  entry.named_rollup.reset();
  entry.spans = request.spans;
  entry.scan = request.scan;
  entry.grouped = request.grouped;
}

void Workload::NoteNamed(const Table& table, const Rollup& rollup) {
  const MutexLock lock(mutex_);
  NextEntry() = {.table = table.id, .named_rollup = rollup.id};
}

uint64_t Workload::count() const {
  const MutexLock lock(mutex_);
  return count_;
}

Workload::Recent Workload::Of(const Table& table) const {
  Recent recent;
  std::vector<Entry> entries;
  {
    const MutexLock lock(mutex_);
    std::ranges::copy_if(entries_, std::back_inserter(entries),
                         [&](const Entry& entry) { return entry.table == table.id; });
  }
  for (Entry& entry : entries) {
    if (entry.named_rollup) {
      recent.named_rollups.push_back(*entry.named_rollup);
      continue;
    }
    bool fits = true;
    ForEachExprOf(entry.scan, [&](const Expr& expr) { fits = fits && StillFits(expr, table); });
    entry.spans = Intersect(entry.spans, HeldTime(table));
    if (!fits || entry.spans.empty()) continue;
    recent.requests.push_back(
        {table, std::move(entry.spans), std::move(entry.scan), entry.grouped});
  }
  return recent;
}

Workload::Entry& Workload::NextEntry() {
  if (entries_.size() < kNotesKept) entries_.emplace_back();
  return entries_[count_++ % kNotesKept];
}

}  // namespace quern::internal
