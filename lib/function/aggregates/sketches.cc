// The aggregates that make sketches from values or merge them.
#include "base/error.h"
#include "function/aggregates/objects.h"
#include "function/sketch_input.h"
#include "sketch/bloom.h"
#include "sketch/frequent.h"
#include "sketch/histogram.h"
#include "sketch/hll.h"
#include "sketch/kll.h"
#include "sketch/theta.h"

namespace quern::internal {
namespace {

template <typename Sketch>
class DigestAccumulator final : public ObjectAccumulator<Sketch> {
 public:
  DigestAccumulator(std::function<Sketch()> make, const Context& context)
      : ObjectAccumulator<Sketch>(TypeId::kBlob, std::move(make)),
        digester_(context.instruction_set) {}

  void Update(Groups groups, std::span<const Vector> args) override {
    this->AddEach(groups, digester_.Of(args[0], groups.rows));
  }

 private:
  Digester digester_;
};

// Once a sketch has seen many values, all of its registers are high and few digests can raise one.
// With few groups, those digests are picked out first, without touching any sketch.
class HllAccumulator final : public ObjectAccumulator<Hll> {
 public:
  HllAccumulator(std::function<Hll()> make, const Context& context)
      : ObjectAccumulator(TypeId::kBlob, std::move(make)), digester_(context.instruction_set) {}

  void Update(Groups groups, std::span<const Vector> args) override {
    const Digester::Digests digests = digester_.Of(args[0], groups.rows);
    if (objects().size() > kFewGroups || !RefreshLimits(groups.rows))
      return AddEach(groups, digests);

    useful_.resize(groups.rows);
    size_t count = 0;
    const auto pick = [&, useful = useful_.data()](auto limit_of) {
#pragma GCC unroll 4
      for (uint32_t row = 0; row < groups.rows; ++row) {
        useful[count] = row;
        count += digests[row].second <= limit_of(row) ? 1 : 0;
      }
    };
    if (groups.ids == nullptr) {
      pick([limit = limits_[groups.only]](uint32_t) { return limit; });
    } else {
      pick([limits = limits_.data(), ids = groups.ids](uint32_t row) { return limits[ids[row]]; });
    }
    for (const uint32_t row : Rows(useful_).first(count)) {
      Hll* sketch = objects()[groups[row]];
      if (sketch != nullptr && sketch->AddInPlace(digests[row])) continue;
      Change(groups[row], [&](Hll& growing) { growing.Add(digests[row]); });
    }
  }

 private:
  static constexpr size_t kFewGroups = 256;

  // Registers only rise, so an old limit stays right. Returns false until the first refresh.
  bool RefreshLimits(size_t new_rows) {
    rows_ += new_rows;
    if (rows_ >= 2 * rows_at_refresh_ + Bytes()) {
      rows_at_refresh_ = rows_;
      limits_.clear();
      for (const Hll* sketch : objects()) {
        limits_.push_back(sketch != nullptr ? sketch->GreatestUsefulDigest() : UINT64_MAX);
      }
    }
    limits_.resize(objects().size(), UINT64_MAX);
    return rows_at_refresh_ > 0;
  }

  Digester digester_;
  std::vector<uint64_t> limits_;  // For each group.
  size_t rows_ = 0;
  size_t rows_at_refresh_ = 0;
  std::vector<uint32_t> useful_;  // A member, so that its capacity is reused between batches.
};

class FrequentAccumulator : public ObjectAccumulator<Frequent> {
 public:
  using ObjectAccumulator::ObjectAccumulator;

  void Update(Groups groups, std::span<const Vector> args) override {
    const Vector& values = args[0];
    if (groups.ids != nullptr || !values.is_dictionary() ||
        values.dictionary()->size() > groups.rows) {
      for (size_t row = 0; row < groups.rows; ++row) Add(groups[row], values, row, 1);
      return;
    }
    std::vector<uint32_t> times(values.dictionary()->size());
    for (size_t row = 0; row < groups.rows; ++row) ++times[values.codes()[row]];
    for (size_t code = 0; code < times.size(); ++code) {
      if (times[code] > 0) Add(groups.only, *values.dictionary(), code, times[code]);
    }
  }

 private:
  void Add(uint32_t group, const Vector& values, size_t row, int64_t times) {
    Change(group, [&](Frequent& sketch) { sketch.Add(SketchText(values, row, scratch_), times); });
  }

  std::string scratch_;
};

// Of approx_top_k. A smaller stored sketch does not make the rest of the answer less accurate.
class TopKAccumulator final : public FrequentAccumulator {
 public:
  using FrequentAccumulator::FrequentAccumulator;

  void Merge(Groups groups, const Vector& states) override {
    MergeEach(groups, states, std::mem_fn(&Frequent::MergeKeepingSize));
  }
};

// Of approx_quantile: a histogram that also merges stored KLL sketches.
class QuantileAccumulator final : public ValueAccumulator<Histogram, double> {
 public:
  using ValueAccumulator::ValueAccumulator;

  void Merge(Groups groups, const Vector& states) override {
    MergeEach(groups, states, [](Histogram& sketch, std::string_view state) {
      if (FamilyOf(state) != SketchFamily::kKll) return sketch.Merge(state);
      sketch.AddSample(Kll::Import(state, KllItems::kDoubles));
    });
  }
};

// Its argument is stored sketches.
template <typename Sketch>
class UnionAccumulator final : public ObjectAccumulator<Sketch> {
 public:
  using ObjectAccumulator<Sketch>::ObjectAccumulator;
  void Update(Groups groups, std::span<const Vector> args) override {
    this->MergeEach(groups, args[0], [](Sketch& sketch, std::string_view given) {
      if constexpr (std::is_same_v<Sketch, Kll>) Kll::CheckHoldsDoubles(given);
      sketch.Merge(given);
    });
  }
};

template <typename Sketch>
constexpr bool kSketchesNumbers = std::is_same_v<Sketch, Kll> || std::is_same_v<Sketch, Histogram>;
template <typename Sketch>
constexpr bool kSketchesASet = !kSketchesNumbers<Sketch> && !std::is_same_v<Sketch, Frequent>;

template <typename Sketch>
std::function<Sketch()> SketchMaker(std::span<const Datum> options) {
  if constexpr (std::is_same_v<Sketch, Bloom>) {
    if (options.empty()) return [] { return Bloom(); };
    QUERN_CHECK(options.size() == 2);
    const auto shape = BloomShape::For(options[0].as<int64_t>(), options[1].as<double>());
    return [shape] { return Bloom(shape); };
  } else if constexpr (std::is_same_v<Sketch, Histogram>) {
    QUERN_CHECK(options.empty());
    return [] { return Histogram(); };
  } else {
    QUERN_CHECK(options.size() == 1);
    return [size = Sketch::kSizes.Check(options[0].as<int64_t>())] { return Sketch(size); };
  }
}

template <typename Sketch>
StateKind FitSketch(std::span<const Type> /*args*/, std::span<const Datum> options) {
  const auto make = [maker =
                         SketchMaker<Sketch>(options)]([[maybe_unused]] const Context& context) {
    if constexpr (kSketchesNumbers<Sketch>) {
      return std::make_unique<ValueAccumulator<Sketch, double>>(TypeId::kBlob, maker);
    } else if constexpr (std::is_same_v<Sketch, Frequent>) {
      return std::make_unique<FrequentAccumulator>(TypeId::kBlob, maker);
    } else if constexpr (std::is_same_v<Sketch, Hll>) {
      return std::make_unique<HllAccumulator>(maker, context);
    } else {
      return std::make_unique<DigestAccumulator<Sketch>>(maker, context);
    }
  };
  return {.type = TypeId::kBlob,
          .make = make,
          .ignores_repeats = kSketchesASet<Sketch>,
          .larger_serves = options.size() == 1};
}

template <typename Sketch>
StateKind FitSketchUnion(std::span<const Type> /*args*/, std::span<const Datum> options) {
  const auto make = [maker = SketchMaker<Sketch>(options)](const Context&) {
    return std::make_unique<UnionAccumulator<Sketch>>(TypeId::kBlob, maker);
  };
  return {.type = TypeId::kBlob,
          .make = make,
          .ignores_repeats = kSketchesASet<Sketch>,
          .larger_serves = options.size() == 1};
}

StateKind FitApproxQuantile(std::span<const Type> /*args*/, std::span<const Datum> options) {
  const auto make = [maker = SketchMaker<Histogram>(options)](const Context&) {
    return std::make_unique<QuantileAccumulator>(TypeId::kBlob, maker);
  };
  return {.type = TypeId::kBlob,
          .make = make,
          .sources = StateKind::Sources{.preferred = {"histogram"},
                                        .fallback = {"kll", {Datum::BigInt(Kll::kSizes.usual)}}}};
}

// The options are the size, and the least size that a stored sketch may have as a fallback.
StateKind FitApproxTopK(std::span<const Type> /*args*/, std::span<const Datum> options) {
  QUERN_CHECK(options.size() == 2);
  const auto make = [maker = SketchMaker<Frequent>(options.first(1))](const Context&) {
    return std::make_unique<TopKAccumulator>(TypeId::kBlob, maker);
  };
  return {.type = TypeId::kBlob,
          .make = make,
          .sources = StateKind::Sources{.preferred = {"frequent", {options[0]}},
                                        .fallback = {"frequent", {options[1]}}}};
}

// The size that the call gives as argument `i`, if it has one.
Datum SketchSizeAt(const AggregateBinder& call, size_t i, int otherwise) {
  return i < call.size() ? call.Option(i, TypeId::kBigInt) : Datum::BigInt(otherwise);
}

// Over no rows, a sketch is empty rather than NULL, so that set operations still work.
template <typename Sketch>
ExprPtr OrEmptySketch(ExprPtr state, const Sketch& empty) {
  const Datum stored = Datum::Of<std::string_view>(TypeId::kBlob, StoredForm(empty));
  return MakeCall("coalesce", {std::move(state), MakeConstant(stored)});
}

template <typename Sketch>
ExprPtr NeedSketch(const AggregateBinder& call, std::string_view state, ExprPtr value,
                   const Datum& size) {
  return OrEmptySketch(call.Need(state, {std::move(value)}, {size}), Sketch(size.as<int64_t>()));
}

ExprPtr StoredSketchArgument(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (type != TypeId::kBlob && type != TypeId::kNull) call.Refuse("a BLOB that holds a sketch");
  return MakeCast(call.arg(0), TypeId::kBlob);
}

// Unless it is given a size, a merge has the least of its inputs'. Stored Theta sketches have none.
template <typename Sketch>
ExprPtr BindSketchUnion(const AggregateBinder& call) {
  constexpr SketchSizes kSizes = Sketch::kSizes;
  const int limit = std::is_same_v<Sketch, Theta> ? kSizes.usual : kSizes.most;
  ExprPtr state =
      call.Need(call.call().name, {StoredSketchArgument(call)}, {SketchSizeAt(call, 1, limit)});
  return OrEmptySketch(std::move(state), Sketch(SketchSizeAt(call, 1, kSizes.usual).as<int64_t>()));
}

ExprPtr BindHllSketch(const AggregateBinder& call) {
  return NeedSketch<Hll>(call, "hll", call.arg(0), SketchSizeAt(call, 1, Hll::kSizes.usual));
}

ExprPtr BindApproxCountDistinct(const AggregateBinder& call) {
  return MakeCast(MakeCall("hll_estimate", {BindHllSketch(call)}), TypeId::kBigInt);
}

ExprPtr BindThetaSketch(const AggregateBinder& call) {
  return NeedSketch<Theta>(call, "theta", call.arg(0), SketchSizeAt(call, 1, Theta::kSizes.usual));
}

ExprPtr NumberToSketch(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (!IsNumber(type) && type != TypeId::kNull) call.Refuse("a number");
  return MakeCast(call.arg(0), TypeId::kDouble);
}

ExprPtr NeedKll(const AggregateBinder& call, size_t size_arg) {
  return NeedSketch<Kll>(call, "kll", NumberToSketch(call),
                         SketchSizeAt(call, size_arg, Kll::kSizes.usual));
}

ExprPtr BindKllSketch(const AggregateBinder& call) { return NeedKll(call, 1); }

ExprPtr BindHistogramSketch(const AggregateBinder& call) {
  return OrEmptySketch(call.Need("histogram", {NumberToSketch(call)}), Histogram());
}

ExprPtr BindHistogramMerge(const AggregateBinder& call) {
  return OrEmptySketch(call.Need("histogram_merge", {StoredSketchArgument(call)}), Histogram());
}

ExprPtr BindApproxQuantile(const AggregateBinder& call) {
  if (call.size() == 3)
    return MakeCall("kll_quantile", {NeedKll(call, 2), QuantileOption(call, 1)});
  ExprPtr sketch = OrEmptySketch(call.Need("approx_quantile", {NumberToSketch(call)}), Histogram());
  return MakeCall("histogram_quantile", {std::move(sketch), QuantileOption(call, 1)});
}

ExprPtr BindFrequentSketch(const AggregateBinder& call) {
  return NeedSketch<Frequent>(call, "frequent", call.arg(0),
                              SketchSizeAt(call, 1, Frequent::kSizes.usual));
}

ExprPtr NeedTopKSketch(const AggregateBinder& call, size_t k) {
  if (call.size() == 3) {
    return NeedSketch<Frequent>(call, "frequent", call.arg(0), call.Option(2, TypeId::kBigInt));
  }
  // When the sketch is full, it may forget half of its items.
  int least = Frequent::kSizes.usual;
  while (least < Frequent::kSizes.most && Frequent::CapacityAt(least) / 2 < k) ++least;
  // Cuts then take at most 1/1536 of all rows from any count, so an item with 0.1% always stays.
  const int size = std::max(least, 12);
  return OrEmptySketch(
      call.Need("approx_top_k", {call.arg(0)}, {Datum::BigInt(size), Datum::BigInt(least)}),
      Frequent(size));
}

ExprPtr BindApproxTopK(const AggregateBinder& call) {
  const Datum k = call.Option(1, TypeId::kBigInt);
  if (k.as<int64_t>() < 1) Fail(ErrorCode::kInvalid, "the k of approx_top_k must be at least 1");
  ExprPtr sketch = NeedTopKSketch(call, k.as<int64_t>());
  ExprPtr items = MakeCall("frequent_items", {std::move(sketch), MakeConstant(k)});
  const Type type = call.arg(0)->type;
  return type == TypeId::kNull ? items : MakeCast(std::move(items), Type::List(type));
}

ExprPtr BindBloomFilter(const AggregateBinder& call) {
  const std::vector<Datum> options = {call.Option(1, TypeId::kBigInt),
                                      call.Option(2, TypeId::kDouble)};
  return OrEmptySketch(call.Need("bloom", {call.arg(0)}, options), SketchMaker<Bloom>(options)());
}

ExprPtr BindBloomUnion(const AggregateBinder& call) {
  return OrEmptySketch(call.Need("bloom_union", {StoredSketchArgument(call)}), Bloom());
}

}  // namespace

AggregateFamily SketchAggregates() {
  static constexpr StateEntry kStates[] = {
      {"hll", 1, 1, FitSketch<Hll>},
      {"theta", 1, 1, FitSketch<Theta>},
      {"kll", 1, 1, FitSketch<Kll>},
      {"histogram", 1, 1, FitSketch<Histogram>},
      {"frequent", 1, 1, FitSketch<Frequent>},
      {"bloom", 1, 1, FitSketch<Bloom>},
      {"hll_union", 1, 1, FitSketchUnion<Hll>},
      {"theta_union", 1, 1, FitSketchUnion<Theta>},
      {"kll_merge", 1, 1, FitSketchUnion<Kll>},
      {"histogram_merge", 1, 1, FitSketchUnion<Histogram>},
      {"frequent_merge", 1, 1, FitSketchUnion<Frequent>},
      {"bloom_union", 1, 1, FitSketchUnion<Bloom>},
      {"approx_quantile", 1, 1, FitApproxQuantile},
      {"approx_top_k", 1, 1, FitApproxTopK},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"hll_sketch", 1, 2, BindHllSketch},
      {"approx_count_distinct", 1, 2, BindApproxCountDistinct},
      {"hll_union", 1, 2, BindSketchUnion<Hll>},
      {"theta_sketch", 1, 2, BindThetaSketch},
      {"theta_union", 1, 2, BindSketchUnion<Theta>},
      {"kll_sketch", 1, 2, BindKllSketch},
      {"kll_merge", 1, 2, BindSketchUnion<Kll>},
      {"histogram_sketch", 1, 1, BindHistogramSketch},
      {"approx_quantile", 2, 3, BindApproxQuantile},
      {"histogram_merge", 1, 1, BindHistogramMerge},
      {"frequent_sketch", 1, 2, BindFrequentSketch},
      {"approx_top_k", 2, 3, BindApproxTopK},
      {"frequent_merge", 1, 2, BindSketchUnion<Frequent>},
      {"bloom_filter", 3, 3, BindBloomFilter},
      {"bloom_union", 1, 1, BindBloomUnion},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
