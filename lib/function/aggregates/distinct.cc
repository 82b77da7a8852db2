#include "function/aggregates/distinct.h"

#include <algorithm>

#include "column/key_table.h"
#include "column/serialize.h"

namespace quern::internal {
namespace {

std::vector<Type> GroupAndArgumentTypes(const State& state) {
  std::vector<Type> types = {TypeId::kBigInt};
  for (const ExprPtr& arg : state.args) types.push_back(arg->type);
  return types;
}

class DistinctArguments final : public Accumulator {
 public:
  DistinctArguments(const State& state, const Context& context)
      : state_(state), context_(context), pairs_(GroupAndArgumentTypes(state)) {}

  void Resize(size_t groups) override { newest_.resize(groups, kNone); }

  void Update(Groups groups, std::span<const Vector> args) override {
    std::vector<Vector> keys = {Vector::Flat(TypeId::kBigInt, groups.rows)};
    auto* group_column = keys[0].mutable_values<int64_t>();
    for (size_t row = 0; row < groups.rows; ++row) group_column[row] = groups[row];
    keys.insert(keys.end(), args.begin(), args.end());
    std::vector<uint32_t> ids(groups.rows);
    pairs_.Insert(keys, HashKeys(keys).data(), ids.data());

    const Vector group_of_pair = pairs_.Keys()[0];
    for (auto pair = static_cast<uint32_t>(older_.size()); pair < pairs_.size(); ++pair) {
      older_.push_back(std::exchange(newest_[group_of_pair.values<int64_t>()[pair]], pair));
    }
  }

  void Merge(Groups groups, const Vector& states) override {
    for (size_t row = 0; row < groups.rows; ++row) {
      ByteReader in(states.At<std::string_view>(row), "a partial result of DISTINCT");
      const Batch values = ReadBatch(in);
      in.Expect(std::equal(values.columns.begin(), values.columns.end(), state_.args.begin(),
                           state_.args.end(),
                           [](const Vector& v, const ExprPtr& e) { return v.type() == e->type; }),
                "it is of another aggregate");
      Update({.rows = values.rows, .only = groups[row]}, values.columns);
    }
  }

  Vector Store(size_t first, size_t count) override {
    VectorBuilder states(TypeId::kBlob);
    const Batch all = Arguments();
    std::vector<uint32_t> pairs;
    for (size_t group = first; group < first + count; ++group) {
      pairs.clear();
      AddPairsOf(group, pairs);
      ByteWriter out;
      WriteBatch(all.Take(pairs), out);
      pairs.empty() ? states.AddNull() : states.Add<std::string_view>(out.bytes());
    }
    return states.Finish();
  }

  Vector Finish(size_t first, size_t count) override {
    std::vector<uint32_t> pairs;
    std::vector<uint32_t> groups;
    for (uint32_t i = 0; i < count; ++i) {
      AddPairsOf(first + i, pairs);
      groups.resize(pairs.size(), i);
    }
    const std::unique_ptr<Accumulator> accumulator = state_.kind->make(context_);
    accumulator->Resize(count);
    if (!pairs.empty()) {
      accumulator->Update({groups.data(), groups.size()}, Arguments().Take(pairs).columns);
    }
    return accumulator->Finish(0, count);
  }

  size_t Bytes() const override {
    return pairs_.Bytes() + (older_.capacity() + newest_.capacity()) * sizeof(uint32_t);
  }

 private:
  static constexpr uint32_t kNone = 0xFFFF'FFFF;

  Batch Arguments() const {
    Batch batch{pairs_.Keys(), pairs_.size()};
    batch.columns.erase(batch.columns.begin());
    return batch;
  }

  // In the order that they were first seen.
  void AddPairsOf(size_t group, std::vector<uint32_t>& pairs) const {
    const auto start = static_cast<ptrdiff_t>(pairs.size());
    for (uint32_t pair = newest_[group]; pair != kNone; pair = older_[pair]) pairs.push_back(pair);
    std::reverse(pairs.begin() + start, pairs.end());
  }

  const State& state_;
  const Context& context_;
  KeyTable pairs_;                // The group, then the arguments.
  std::vector<uint32_t> newest_;  // The head of each group's linked list of pairs.
  std::vector<uint32_t> older_;   // For each pair, the next in that list.
};

}  // namespace

std::unique_ptr<Accumulator> MakeDistinctAccumulator(const State& state, const Context& context) {
  return std::make_unique<DistinctArguments>(state, context);
}

}  // namespace quern::internal
