#include "function/state_column.h"

#include <algorithm>

#include "function/aggregates/distinct.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

// The rows of a batch that a state takes, and their groups.
class TakenRows {
 public:
  explicit TakenRows(Groups groups) : groups_(groups) {}

  Groups groups() const { return groups_; }

  // Keeps `rows`, here and in `columns`.
  void Keep(Rows rows, std::span<Vector> columns) {
    if (rows.size() == groups_.rows) return;
    for (Vector& column : columns) column = column.Take(rows);
    groups_.rows = rows.size();
    if (groups_.ids == nullptr) return;
    std::vector<uint32_t> ids(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) ids[i] = groups_.ids[rows[i]];
    ids_ = std::move(ids);
    groups_.ids = ids_.data();
  }

  // Drops the rows in which any of `columns` is NULL.
  void SkipNulls(std::span<Vector> columns) {
    for (const Vector& column : columns) {
      const uint8_t* nulls = column.nulls();
      if (nulls == nullptr) continue;
      std::vector<uint32_t> rows(groups_.rows);
      size_t kept = 0;
      for (uint32_t row = 0; row < groups_.rows; ++row) {
        rows[kept] = row;
        kept += nulls[column.Index(row)] == 0;
      }
      Keep({rows.data(), kept}, columns);
    }
  }

 private:
  Groups groups_;
  std::vector<uint32_t> ids_;
};

}  // namespace

StateColumn::StateColumn(const State& state, const Context& context)
    : state_(state),
      context_(context),
      accumulator_(state.distinct ? MakeDistinctAccumulator(state, context)
                                  : state.kind->make(context)) {}

void StateColumn::Consume(Groups groups, const Batch& input) {
  TakenRows taken(groups);
  Batch filtered;
  if (state_.filter != nullptr) {
    const std::vector<uint32_t> rows = SelectRows(*state_.filter, input, context_);
    const bool reads_input = !state_.args.empty() || state_.weight != nullptr;
    filtered = {reads_input ? input.columns : std::vector<Vector>{}, rows.size()};
    taken.Keep(rows, filtered.columns);
  }
  const Batch& batch = state_.filter != nullptr ? filtered : input;
  if (batch.rows == 0) return;

  std::vector<Vector> args;
  args.reserve(state_.args.size() + 1);
  for (const ExprPtr& arg : state_.args) args.push_back(Evaluate(*arg, batch, context_));
  const bool weighted =
      state_.weight != nullptr && !state_.distinct && !state_.kind->ignores_repeats;
  if (weighted) args.push_back(Evaluate(*state_.weight, batch, context_));
  if (state_.merges || !state_.kind->sees_nulls) taken.SkipNulls(args);
  if (taken.groups().rows == 0) return;

  if (state_.merges) return accumulator_->Merge(taken.groups(), args[0]);
  if (!weighted) return accumulator_->Update(taken.groups(), args);
  Update(taken.groups(), std::span(args).first(state_.args.size()), args.back());
}

void StateColumn::Update(Groups groups, std::span<const Vector> args, const Vector& weights) {
  std::vector<uint32_t> rows;
  std::vector<uint32_t> ids;
  // The operator counts memory between batches, and this one may stand for any number of them.
  const size_t uncounted = accumulator_->Bytes() + (4 << 20);
  Reservation growth(context_.memory);
  const auto flush = [&] {
    context_.CheckCancelled();
    growth.Resize(std::max(accumulator_->Bytes(), uncounted) - uncounted,
                  "keeping a value for each event");
    const Batch repeated = Batch{{args.begin(), args.end()}, groups.rows}.Take(rows);
    accumulator_->Update({ids.data(), ids.size()}, repeated.columns);
    rows.clear();
    ids.clear();
  };
  for (uint32_t row = 0; row < groups.rows; ++row) {
    for (auto left = static_cast<size_t>(weights.At<int64_t>(row)); left > 0;) {
      const size_t now = std::min(left, kBatchRows - rows.size());
      rows.insert(rows.end(), now, row);
      ids.insert(ids.end(), now, groups[row]);
      left -= now;
      if (rows.size() == kBatchRows) flush();
    }
  }
  if (!rows.empty()) flush();
}

Vector StateColumn::Export(size_t first, size_t count) { return accumulator_->Store(first, count); }

void StateColumn::Merge(Groups groups, const Vector& exported) {
  TakenRows taken(groups);
  Vector states = exported;
  taken.SkipNulls({&states, 1});
  if (taken.groups().rows > 0) accumulator_->Merge(taken.groups(), states);
}

Vector StateColumn::Finish(size_t first, size_t count) {
  return accumulator_->Finish(first, count);
}

}  // namespace quern::internal
