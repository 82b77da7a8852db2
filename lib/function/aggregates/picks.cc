// The aggregates that pick one value of a group: arg_min, first, any_value, bool_and and the like.
#include "base/error.h"
#include "column/list.h"
#include "function/aggregates/registry.h"

namespace quern::internal {
namespace {

// A state is the key and then the value, encoded as in a list, so the bytes order as the pairs do.
// Ties between keys go to the least or greatest value, whatever order the rows come in.
class PickAccumulator final : public Accumulator {
 public:
  explicit PickAccumulator(bool greatest) : sign_(greatest ? 1 : -1) {}

  void Resize(size_t groups) override {
    best_.resize(groups);
    leader_.resize(groups, kNoRow);
  }

  // Only each group's best row of the batch is encoded.
  void Update(Groups groups, std::span<const Vector> args) override {
    const Vector& values = args[0];
    const Vector keys = args[1].Flatten();
    std::vector<uint32_t> touched;
    WithPhysical(keys.type(), [&]<typename T>(T) {
      const T* key = keys.values<T>();
      for (uint32_t row = 0; row < groups.rows; ++row) {
        uint32_t& leader = leader_[groups[row]];
        if (leader == kNoRow) {
          touched.push_back(groups[row]);
          leader = row;
          continue;
        }
        const int order = Compare(key[row], key[leader]);
        if (Beats(order != 0 ? order : CompareRows(values, row, values, leader))) leader = row;
      }
    });
    ListWriter pair;
    for (const uint32_t group : touched) {
      const uint32_t row = std::exchange(leader_[group], kNoRow);
      pair.Clear();
      pair.AddRow(keys, row);
      pair.AddRow(values, row);
      Offer(group, pair.bytes());
    }
  }

  void Merge(Groups groups, const Vector& states) override {
    ForEachValue<std::string_view>(groups, states,
                                   [this](uint32_t g, std::string_view pair) { Offer(g, pair); });
  }

  Vector Store(size_t first, size_t count) override {
    VectorBuilder states(TypeId::kBlob);
    for (size_t group = first; group < first + count; ++group) {
      best_[group].empty() ? states.AddNull() : states.Add<std::string_view>(best_[group]);
    }
    return states.Finish();
  }

  size_t Bytes() const override {
    return best_.capacity() * (sizeof(std::string) + sizeof(uint32_t)) + pair_bytes_;
  }

 private:
  static constexpr uint32_t kNoRow = 0xFFFF'FFFF;

  bool Beats(int order) const { return int64_t{order} * sign_ > 0; }

  void Offer(uint32_t group, std::string_view pair) {
    std::string& best = best_[group];
    if (!best.empty() && !Beats(pair.compare(best))) return;
    pair_bytes_ += pair.size() - best.size();
    best = pair;
  }

  const int sign_;
  std::vector<std::string> best_;
  std::vector<uint32_t> leader_;  // Each group's best row in the current batch.
  size_t pair_bytes_ = 0;
};

template <bool kGreatest>
StateKind FitPick(std::span<const Type> /*args*/, std::span<const Datum> /*options*/) {
  return {.type = TypeId::kBlob,
          .make = [](const Context&) { return std::make_unique<PickAccumulator>(kGreatest); },
          .ignores_repeats = true};
}

ExprPtr NeedPick(const AggregateBinder& call, bool greatest, const ExprPtr& value,
                 const ExprPtr& key) {
  return MakeCall("$picked",
                  {call.Need(greatest ? "arg_max" : "arg_min", {value, key}),
                   MakeConstant(Datum::Null(value->type)), MakeConstant(Datum::Null(key->type))});
}

template <bool kGreatest>
ExprPtr BindPick(const AggregateBinder& call) {
  return NeedPick(call, kGreatest, call.arg(0), call.arg(1));
}

// In a list, a NULL is a value like any other.
template <bool kLast>
ExprPtr BindFirstOrLast(const AggregateBinder& call) {
  const ExprPtr list =
      NeedPick(call, kLast, MakeCall("list_value", {call.arg(0)}), call.OrderKey());
  return MakeCall("list_extract", {list, MakeConstant(Datum::BigInt(1))});
}

ExprPtr BindAnyValue(const AggregateBinder& call) {
  if (call.call().order_by.empty()) return call.Need("min", {call.arg(0)});
  return NeedPick(call, /*greatest=*/false, call.arg(0), call.OrderKey());
}

template <bool kAll>
ExprPtr BindBooleanAggregate(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (type != TypeId::kBoolean && type != TypeId::kNull) call.Refuse("a BOOLEAN");
  return call.Need(kAll ? "min" : "max", {MakeCast(call.arg(0), TypeId::kBoolean)});
}

}  // namespace

AggregateFamily PickAggregates() {
  static constexpr StateEntry kStates[] = {
      {"arg_min", 2, 2, FitPick<false>},
      {"arg_max", 2, 2, FitPick<true>},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"arg_min", 2, 2, BindPick<false>},
      {"min_by", 2, 2, BindPick<false>},
      {"arg_max", 2, 2, BindPick<true>},
      {"max_by", 2, 2, BindPick<true>},
      {"argmin", 2, 2, BindPick<false>},
      {"argmax", 2, 2, BindPick<true>},
      {"first", 1, 1, BindFirstOrLast<false>},
      {"last", 1, 1, BindFirstOrLast<true>},
      {"any_value", 1, 1, BindAnyValue},
      {"bool_and", 1, 1, BindBooleanAggregate<true>},
      {"bool_or", 1, 1, BindBooleanAggregate<false>},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
