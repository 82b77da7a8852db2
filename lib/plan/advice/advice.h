// What would make a table's recent queries faster, and what they do not need.
#pragma once

#include "catalog/snapshot.h"
#include "plan/advice/workload.h"

namespace quern::internal {

struct Advice {
  enum class Kind { kCreate, kCluster, kDrop };

  Kind kind;
  std::string statement;
  double bytes = 0;    // What the rollup would take, or takes.
  size_t queries = 0;  // How many of the recent ones it helps.
  double saving = 0;   // The share that it would save of all the rows that recent queries read.
  Rollup rollup;       // The one to create or drop.
};

// Limits for advice that is followed without a person looking at it.
struct AdviceLimits {
  double bytes = std::numeric_limits<double>::infinity();  // For all new rollups together.
  bool only_safe = false;                                  // Nothing that could make a write fail.
};

// The best first; each saving counts on top of those before it. It reads a sample of the events for
// each rollup that it considers.
std::vector<Advice> Advise(const Snapshot& snapshot, const Table& table, const Workload& workload,
                           const Context& context, AdviceLimits limits = {});

double BytesOf(const Layout& layout);

}  // namespace quern::internal
