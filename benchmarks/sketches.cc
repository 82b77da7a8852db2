// Updates and merges of each family of sketches, through the accumulators that queries use.
#include <benchmark/benchmark.h>

#include <cmath>
#include <random>

#include "base/text.h"
#include "column/vector_builder.h"
#include "function/aggregate.h"

namespace quern::internal {
namespace {

enum class SketchInput { kIntegers, kDoubles, kText, kDictionary };

struct SketchCase {
  const char* state;
  SketchInput input;
  std::vector<Datum> options;
};

constexpr size_t kSketchBatches = 512;

// Integers are all different; text is skewed over 20,000 values.
std::vector<Vector> SketchBatches(SketchInput input) {
  std::mt19937_64 random(1);
  VectorBuilder names(TypeId::kVarchar);
  for (int i = 0; i < 20'000; ++i) names.Add<std::string_view>(Concat("site", i, ".example"));
  const auto dictionary = std::make_shared<const Vector>(names.Finish());
  std::vector<Vector> batches;
  while (batches.size() < kSketchBatches) {
    Vector batch = input == SketchInput::kIntegers  ? Vector::Flat(TypeId::kBigInt, kBatchRows)
                   : input == SketchInput::kDoubles ? Vector::Flat(TypeId::kDouble, kBatchRows)
                                                    : Vector::Dictionary(dictionary, kBatchRows);
    for (size_t row = 0; row < kBatchRows; ++row) {
      const double skewed = std::pow(20'000, std::generate_canonical<double, 53>(random)) - 1;
      if (input == SketchInput::kIntegers) {
        batch.mutable_values<int64_t>()[row] = static_cast<int64_t>(random());
      } else if (input == SketchInput::kDoubles) {
        batch.mutable_values<double>()[row] = skewed;
      } else {
        batch.mutable_codes()[row] = static_cast<uint32_t>(skewed);
      }
    }
    batches.push_back(input == SketchInput::kText ? batch.Flatten() : batch);
  }
  return batches;
}

// Makes and stores a sketch for each of `groups`, with the values dealt out at random.
class SketchWork {
 public:
  SketchWork(const SketchCase& sketch, size_t groups)
      : batches_(SketchBatches(sketch.input)),
        state_(MakeState(sketch.state, {MakeColumn(0, batches_[0].type())}, sketch.options)),
        groups_(groups),
        ids_(values()) {
    std::mt19937_64 random(2);
    for (uint32_t& id : ids_) id = random() % groups;
  }

  static size_t values() { return kSketchBatches * kBatchRows; }

  Vector Build() const {
    const auto accumulator = state_.kind->make(context_);
    accumulator->Resize(groups_);
    for (size_t i = 0; i < batches_.size(); ++i) {
      const uint32_t* ids = groups_ == 1 ? nullptr : &ids_[i * kBatchRows];
      accumulator->Update({ids, kBatchRows}, {&batches_[i], 1});
    }
    return accumulator->Store(0, groups_);
  }

  Vector Merge(const Vector& sketches) const {
    const auto accumulator = state_.kind->make(context_);
    accumulator->Resize(1);
    accumulator->Merge({.rows = sketches.size()}, sketches);
    return accumulator->Store(0, 1);
  }

 private:
  const Context context_;
  const std::vector<Vector> batches_;
  const State state_;
  const size_t groups_;
  std::vector<uint32_t> ids_;
};

benchmark::Counter TimeForEach(size_t count) {
  return {static_cast<double>(count),
          benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void SketchUpdate(benchmark::State& state, const SketchCase& sketch) {
  const SketchWork work(sketch, state.range(0));
  for (auto _ : state) benchmark::DoNotOptimize(work.Build());
  state.counters["per_value"] = TimeForEach(SketchWork::values());
}

void SketchMerge(benchmark::State& state, const SketchCase& sketch) {
  const SketchWork work(sketch, state.range(0));
  const Vector built = work.Build();
  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < built.size(); ++row) {
    if (!built.IsNull(row)) rows.push_back(row);
  }
  const Vector sketches = built.Take(rows);
  for (auto _ : state) benchmark::DoNotOptimize(work.Merge(sketches));
  state.counters["per_sketch"] = TimeForEach(sketches.size());
}

const bool kSketchesRegistered = [] {
  using enum SketchInput;
  const std::pair<const char*, SketchCase> cases[] = {
      {"hll/integers", {"hll", kIntegers, {Datum::BigInt(12)}}},
      {"hll/text", {"hll", kText, {Datum::BigInt(12)}}},
      {"hll/dictionary", {"hll", kDictionary, {Datum::BigInt(12)}}},
      {"theta/integers", {"theta", kIntegers, {Datum::BigInt(12)}}},
      {"kll/doubles", {"kll", kDoubles, {Datum::BigInt(200)}}},
      {"histogram/doubles", {"histogram", kDoubles, {}}},
      {"frequent/dictionary", {"frequent", kDictionary, {Datum::BigInt(10)}}},
      {"bloom/integers", {"bloom", kIntegers, {Datum::BigInt(1'000'000), Datum::Double(0.01)}}},
  };
  for (const auto& [name, sketch] : cases) {
    for (const auto& [verb, run, groups] : {std::tuple("SketchUpdate/", &SketchUpdate, 1),
                                            {"SketchUpdate/", &SketchUpdate, 20},
                                            {"SketchUpdate/", &SketchUpdate, 200'000},
                                            {"SketchMerge/", &SketchMerge, 100},
                                            {"SketchMerge/", &SketchMerge, 200'000}}) {
      benchmark::RegisterBenchmark(Concat(verb, name).c_str(), run, sketch)
          ->ArgName("sketches")
          ->Arg(groups)
          ->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace quern::internal
