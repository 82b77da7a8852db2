// Reads edited sketches of every family. One that is accepted must answer, merge and be read back.
#include <array>
#include <numeric>
#include <vector>

#include "edits.h"
#include "quern/quern.hpp"

namespace quern::fuzzing {
namespace {

void Ask(const HllSketch& sketch) { sketch.EstimateBounds(2); }
void Ask(const ThetaSketch& sketch) {
  sketch.Intersect(sketch).Difference(sketch).EstimateBounds(2);
}
void Ask(const KllSketch& sketch) {
  sketch.Quantile(0.5);
  sketch.Histogram({1.0, 9.0});
}
void Ask(const HistogramSketch& sketch) {
  sketch.Quantile(0.5);
  sketch.Rank(9);
}
void Ask(const FrequentSketch& sketch) { sketch.Top(3); }
void Ask(const BloomFilter& sketch) { sketch.Contains(1); }

KllSketch ImportLongs(std::string_view bytes) { return KllSketch::Import(bytes, "longs"); }

template <typename Sketch>
void Fuzz(Sketch sound, Edits& input, Sketch (*from_bytes)(std::string_view) = Sketch::FromBytes) {
  constexpr std::array kCounts = {0, 1, 5, 20, 300};
  std::vector<int64_t> values(kCounts[input.Choice() % kCounts.size()]);
  std::iota(values.begin(), values.end(), 0);
  sound.AddAll(values);
  const std::string bytes = input.Apply(input.Choice() < 240 ? sound.ToBytes() : "");
  std::string again;
  try {
    Sketch read = from_bytes(bytes);
    Ask(read);
    read.AddAll(values);
    read.Merge(sound);
    sound.Merge(read);
    Ask(sound);
    again = sound.ToBytes();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    return;
  }
  Ask(Sketch::FromBytes(again));
}

}  // namespace
}  // namespace quern::fuzzing

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using quern::fuzzing::Fuzz;
  quern::fuzzing::Edits input(data, size);
  const size_t family = input.Choice() % 7;
  if (family == 0) Fuzz(quern::HllSketch(8), input);
  if (family == 1) Fuzz(quern::ThetaSketch(4), input);
  if (family == 2) Fuzz(quern::KllSketch(8), input);
  if (family == 3) Fuzz(quern::FrequentSketch(3), input);
  if (family == 4) Fuzz(quern::BloomFilter(20, 0.1), input);
  if (family == 5) Fuzz(quern::HistogramSketch(), input);
  if (family == 6) Fuzz(quern::KllSketch(8), input, quern::fuzzing::ImportLongs);
  return 0;
}
