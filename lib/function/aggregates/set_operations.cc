// Exact sets of integers, and the aggregates that combine many sets into one.
#include "function/aggregates/objects.h"
#include "sketch/integer_set.h"
#include "sketch/theta.h"

namespace quern::internal {
namespace {

std::string IntersectStoredThetas(std::string_view a, std::string_view b) {
  return StoredForm(Intersection(ThetaSample::Read(a), ThetaSample::Read(b)));
}

std::string IntersectStoredBitmaps(std::string_view a, std::string_view b) {
  return StoredForm(IntegerSet::Intersection(a, b));
}

// What all of the stored sets so far have in common.
template <std::string (*kIntersect)(std::string_view, std::string_view)>
class CommonSubset {
 public:
  // The first set is intersected with itself, which checks it.
  void Merge(std::string_view stored) { common_ = kIntersect(empty() ? stored : common_, stored); }
  void Write(ByteWriter& out) const { out.Raw(common_); }
  // Whether it has been given no set. A stored set always has some bytes.
  bool empty() const { return common_.empty(); }
  size_t Bytes() const { return common_.capacity(); }

 private:
  std::string common_;
};

// Its argument is stored sets, which combine just as its own states do.
template <typename Set>
class SetCombiningAccumulator final : public ObjectAccumulator<Set> {
 public:
  SetCombiningAccumulator() : ObjectAccumulator<Set>(TypeId::kBlob, [] { return Set(); }) {}
  void Update(Groups groups, std::span<const Vector> args) override {
    this->Merge(groups, args[0]);
  }
};

template <typename Set>
StateKind FitSetCombination(std::span<const Type> /*args*/, std::span<const Datum> /*options*/) {
  return {.type = TypeId::kBlob,
          .make = [](const Context&) { return std::make_unique<SetCombiningAccumulator<Set>>(); },
          .ignores_repeats = true};
}

StateKind FitDistinctBitmap(std::span<const Type> /*args*/, std::span<const Datum> /*options*/) {
  const auto make = [](const Context&) {
    return std::make_unique<ValueAccumulator<IntegerSet, int64_t>>(TypeId::kBlob,
                                                                   [] { return IntegerSet(); });
  };
  return {.type = TypeId::kBlob, .make = make, .ignores_repeats = true};
}

// Over no rows, a bitmap is empty rather than NULL, so that set operations still work.
ExprPtr OrEmptyBitmap(ExprPtr state) {
  const Datum empty = Datum::Of<std::string_view>(TypeId::kBlob, StoredForm(IntegerSet()));
  return MakeCall("coalesce", {std::move(state), MakeConstant(empty)});
}

ExprPtr BindBitmapAgg(const AggregateBinder& call) {
  ExprPtr value = call.arg(0);
  if (value->type == TypeId::kNull) value = MakeCast(value, TypeId::kBigInt);
  if (!IsInteger(value->type)) call.Refuse("an integer");
  return OrEmptyBitmap(call.Need("distinct_bitmap", {std::move(value)}));
}

ExprPtr BindSetCombination(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (type != TypeId::kBlob && type != TypeId::kNull) call.Refuse("a BLOB that holds a set");
  return call.Need(call.call().name, {MakeCast(call.arg(0), TypeId::kBlob)});
}

ExprPtr BindBitmapUnion(const AggregateBinder& call) {
  return OrEmptyBitmap(BindSetCombination(call));
}

}  // namespace

AggregateFamily SetAggregates() {
  static constexpr StateEntry kStates[] = {
      {"distinct_bitmap", 1, 1, FitDistinctBitmap},
      {"bitmap_union", 1, 1, FitSetCombination<IntegerSet>},
      {"bitmap_intersect", 1, 1, FitSetCombination<CommonSubset<IntersectStoredBitmaps>>},
      {"theta_intersect", 1, 1, FitSetCombination<CommonSubset<IntersectStoredThetas>>},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"bitmap_agg", 1, 1, BindBitmapAgg},
      {"bitmap_union", 1, 1, BindBitmapUnion},
      {"bitmap_intersect", 1, 1, BindSetCombination},
      {"theta_intersect", 1, 1, BindSetCombination},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
