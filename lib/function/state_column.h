// A state for each group, with what is common to all aggregates written once around it.
#pragma once

#include "function/aggregate.h"

namespace quern::internal {

// Evaluates a state's arguments (columns are positions in the batch), and applies FILTER, DISTINCT,
// weights and the skipping of NULLs. For one thread. `state` and `context` outlive it.
class StateColumn {
 public:
  StateColumn(const State& state, const Context& context);

  void Resize(size_t groups) { accumulator_->Resize(groups); }
  void Consume(Groups groups, const Batch& input);

  // Partial results, for Merge in another StateColumn of the same state. For most states they are
  // what Finish gives.
  Vector Export(size_t first, size_t count);
  void Merge(Groups groups, const Vector& exported);

  // The stored form of the states, of type state.type().
  Vector Finish(size_t first, size_t count);

  size_t Bytes() const { return accumulator_->Bytes(); }

 private:
  void Update(Groups groups, std::span<const Vector> args, const Vector& weights);

  const State& state_;
  const Context& context_;
  std::unique_ptr<Accumulator> accumulator_;
};

}  // namespace quern::internal
