// The C API's sketches.
#include "quern/sketch.hpp"

#include <cmath>

#include "api/c/columns.h"
#include "api/c/handles.h"
#include "sketch/sketch.h"

struct quern_sketch {
  std::variant<quern::HllSketch, quern::ThetaSketch, quern::KllSketch, quern::FrequentSketch,
               quern::BloomFilter, quern::HistogramSketch>
      held;

  // Backs the views that were last returned to the caller.
  std::string bytes;
  std::vector<quern::FrequentSketch::Item> top;
  std::vector<quern_frequent_item> top_views;
};

namespace quern::internal {
namespace {

using AnySketch = decltype(quern_sketch::held);

template <typename Sketch>
const Sketch& SketchOfFamily(const quern_sketch* sketch, std::string_view needed) {
  const auto* held = std::get_if<Sketch>(&Given(sketch, "sketch")->held);
  if (held == nullptr) Fail(ErrorCode::kInvalid, "this needs ", needed, ", not another family");
  return *held;
}

const ThetaSketch& AsTheta(const quern_sketch* sketch) {
  return SketchOfFamily<ThetaSketch>(sketch, "a Theta sketch");
}

const KllSketch& AsKll(const quern_sketch* sketch) {
  return SketchOfFamily<KllSketch>(sketch, "a KLL sketch");
}

const FrequentSketch& AsFrequent(const quern_sketch* sketch) {
  return SketchOfFamily<FrequentSketch>(sketch, "a frequent-items sketch");
}

template <typename Ask>
auto AskDistinctCounter(const quern_sketch* sketch, Ask ask) {
  if (const auto* theta = std::get_if<ThetaSketch>(&Given(sketch, "sketch")->held)) {
    return ask(*theta);
  }
  return ask(SketchOfFamily<HllSketch>(sketch, "a HyperLogLog or Theta sketch"));
}

// NaN if the sketch has no values.
template <typename Ask>
double AskQuantileSketch(const quern_sketch* sketch, Ask ask) {
  if (const auto* kll = std::get_if<KllSketch>(&Given(sketch, "sketch")->held)) {
    return ask(*kll).value_or(NAN);
  }
  return ask(SketchOfFamily<HistogramSketch>(sketch, "a histogram or KLL sketch")).value_or(NAN);
}

AnySketch ReadAnySketch(std::string_view bytes) {
  switch (FamilyOf(bytes)) {
    case SketchFamily::kHistogram:
      return HistogramSketch::FromBytes(bytes);
    case SketchFamily::kHll:
      return HllSketch::FromBytes(bytes);
    case SketchFamily::kTheta:
      return ThetaSketch::FromBytes(bytes);
    case SketchFamily::kKll:
      return KllSketch::FromBytes(bytes);
    case SketchFamily::kFrequent:
      return FrequentSketch::FromBytes(bytes);
    case SketchFamily::kBloom:
      return BloomFilter::FromBytes(bytes);
  }
  Fail(ErrorCode::kData, "the bytes are not a sketch of a family that Quern reads");
}

}  // namespace
}  // namespace quern::internal

using quern::internal::AsKll;
using quern::internal::AsTheta;
using quern::internal::Catching;
using quern::internal::FromC;
using quern::internal::Given;
using quern::internal::MakeHandle;

quern_error* quern_sketch_hll(int lg_k, quern_sketch** out) {
  return MakeHandle(out, [&] { return quern::HllSketch(lg_k); });
}

quern_error* quern_sketch_theta(int lg_k, quern_sketch** out) {
  return MakeHandle(out, [&] { return quern::ThetaSketch(lg_k); });
}

quern_error* quern_sketch_kll(int k, quern_sketch** out) {
  return MakeHandle(out, [&] { return quern::KllSketch(k); });
}

quern_error* quern_sketch_frequent(int size, quern_sketch** out) {
  return MakeHandle(out, [&] { return quern::FrequentSketch(size); });
}

quern_error* quern_sketch_bloom(int64_t capacity, double error, quern_sketch** out) {
  return MakeHandle(out, [&] { return quern::BloomFilter(capacity, error); });
}

quern_error* quern_sketch_exponential_histogram(quern_sketch** out) {
  return MakeHandle(out, [] { return quern::HistogramSketch(); });
}

quern_error* quern_sketch_kll_import(quern_bytes bytes, const char* items, quern_sketch** out) {
  return MakeHandle(out,
                    [&] { return quern::KllSketch::Import(FromC(bytes), Given(items, "items")); });
}

quern_error* quern_sketch_from_bytes(quern_bytes bytes, quern_sketch** out) {
  return MakeHandle(out, [&] { return quern::internal::ReadAnySketch(FromC(bytes)); });
}

quern_error* quern_sketch_to_bytes(quern_sketch* sketch, quern_bytes* out) {
  return Catching([&] {
    Given(sketch, "sketch")->bytes =
        std::visit([](const auto& held) { return held.ToBytes(); }, Given(sketch, "sketch")->held);
    *Given(out, "out") = {sketch->bytes.data(), sketch->bytes.size()};
  });
}

void quern_sketch_free(quern_sketch* sketch) { delete sketch; }

quern_error* quern_sketch_add(quern_sketch* sketch, const quern_value* value) {
  return Catching([&] {
    std::visit([&](auto& held) { held.Add(FromC(*Given(value, "value"))); },
               Given(sketch, "sketch")->held);
  });
}

quern_error* quern_sketch_add_all(quern_sketch* sketch, const quern_column* values, size_t rows) {
  return Catching([&] {
    const quern::internal::CColumns array({Given(values, "values"), 1}, rows);
    std::visit([&](auto& held) { held.AddAll(array.views()[0]); }, Given(sketch, "sketch")->held);
  });
}

quern_error* quern_sketch_merge(quern_sketch* sketch, const quern_sketch* other) {
  return Catching([&] {
    std::visit(
        [&]<typename Sketch>(Sketch& held) {
          held.Merge(quern::internal::SketchOfFamily<Sketch>(Given(other, "other"),
                                                             "a sketch like the first"));
        },
        Given(sketch, "sketch")->held);
  });
}

quern_error* quern_sketch_estimate(const quern_sketch* sketch, double* out) {
  return Catching([&] {
    *Given(out, "out") =
        quern::internal::AskDistinctCounter(sketch, [](const auto& s) { return s.Estimate(); });
  });
}

quern_error* quern_sketch_bounds(const quern_sketch* sketch, int sigmas, quern_bounds* out) {
  return Catching([&] {
    const auto [low, high] = quern::internal::AskDistinctCounter(
        sketch, [sigmas](const auto& s) { return s.EstimateBounds(sigmas); });
    *Given(out, "out") = {low, high};
  });
}

quern_error* quern_sketch_intersect(const quern_sketch* sketch, const quern_sketch* other,
                                    quern_sketch** out) {
  return MakeHandle(out, [&] { return AsTheta(sketch).Intersect(AsTheta(Given(other, "other"))); });
}

quern_error* quern_sketch_difference(const quern_sketch* sketch, const quern_sketch* other,
                                     quern_sketch** out) {
  return MakeHandle(out,
                    [&] { return AsTheta(sketch).Difference(AsTheta(Given(other, "other"))); });
}

quern_error* quern_sketch_quantile(const quern_sketch* sketch, double fraction, double* out) {
  return Catching([&] {
    *Given(out, "out") = quern::internal::AskQuantileSketch(
        sketch, [fraction](const auto& s) { return s.Quantile(fraction); });
  });
}

quern_error* quern_sketch_rank(const quern_sketch* sketch, double value, double* out) {
  return Catching([&] {
    *Given(out, "out") = quern::internal::AskQuantileSketch(
        sketch, [value](const auto& s) { return s.Rank(value); });
  });
}

quern_error* quern_sketch_histogram(const quern_sketch* sketch, const double* edges, size_t count,
                                    int64_t* out) {
  return Catching([&] {
    const std::span given = quern::internal::GivenArray(edges, count, "edges");
    const auto counts = AsKll(sketch).Histogram({given.data(), given.size()});
    std::copy(counts.begin(), counts.end(), Given(out, "out"));
  });
}

quern_error* quern_sketch_top(quern_sketch* sketch, size_t k, quern_frequent_items* out) {
  return Catching([&] {
    auto top = quern::internal::AsFrequent(sketch).Top(k);
    sketch->top = std::move(top);
    sketch->top_views.clear();
    for (const auto& [text, count] : sketch->top) {
      sketch->top_views.push_back({{text.data(), text.size()}, count});
    }
    *Given(out, "out") = {sketch->top_views.data(), sketch->top_views.size()};
  });
}

quern_error* quern_sketch_count(const quern_sketch* sketch, const quern_value* value,
                                int64_t* out) {
  return Catching([&] {
    *Given(out, "out") = quern::internal::AsFrequent(sketch).Count(FromC(*Given(value, "value")));
  });
}

quern_error* quern_sketch_contains(const quern_sketch* sketch, const quern_value* value,
                                   bool* out) {
  return Catching([&] {
    *Given(out, "out") =
        quern::internal::SketchOfFamily<quern::BloomFilter>(sketch, "a Bloom filter")
            .Contains(FromC(*Given(value, "value")));
  });
}
