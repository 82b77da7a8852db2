// Finding, among a rollup's stored states, the one that a query needs.
#pragma once

#include "plan/layouts/derive_state.h"
#include "plan/layouts/rollup_keys.h"

namespace quern::internal {

class RollupStates final : public StateSource {
 public:
  // `known` holds for all the events of each row that will be read.
  RollupStates(const Table& table, const Rollup& rollup, RollupKeys& keys, const Conjunction& known)
      : table_(table), rollup_(rollup), keys_(keys), known_(known) {}

  // The merge of a state that is stored as the query spells it. This is the quick way, for most
  // queries; Stored also knows other spellings.
  std::optional<State> MergeOfStored(const State& wanted);
  // If a state was found but for its FILTER: what that needs.
  const std::optional<Mismatch>& mismatch_in_filter() const { return mismatch_in_filter_; }
  // How often Stored has given a sketch's less accurate stand-in.
  size_t fallbacks() const { return fallbacks_; }
  // Whether the rollup stores something of each column of `expr`. If not, no search can succeed.
  bool MayDetermine(const Expr& expr);

  ExprPtr OnKeys(const ExprPtr& expr) override { return keys_.Translate(expr); }
  ExprPtr Stored(const State& state, const Conjunction& conditions) override;
  bool IsNeverNull(ColumnId column) const override;

 private:
  // A stored state in normal form: its CASE and FILTER are conditions, and a count has no argument.
  struct NormalState {
    State state;
    Conjunction filter;
    ExprPtr value;  // Of the rollup's columns.
  };

  const std::vector<NormalState>& NormalStates();
  // The conditions on keys that narrow a state's `filter` to the `wanted` events. `ignored` holds
  // for all events that the state takes in.
  std::optional<Conjunction> Narrow(Conjunction filter, const Conjunction& wanted,
                                    const Conjunction& ignored);

  const Table& table_;
  const Rollup& rollup_;
  RollupKeys& keys_;
  const Conjunction& known_;
  std::vector<NormalState> normal_states_;
  std::vector<ColumnId> columns_read_;
  std::optional<Mismatch> mismatch_in_filter_;
  size_t fallbacks_ = 0;
};

}  // namespace quern::internal
