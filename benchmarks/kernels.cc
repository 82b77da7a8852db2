// The kernels, on one block that is in the processor's cache. The first argument is the
// instruction set: 0 for the baseline, 1 for AVX2, 2 for AVX-512.
#include "simd/kernels.h"

#include <benchmark/benchmark.h>

#include <random>
#include <vector>

#include "segment/footer.h"

namespace quern::internal::simd {
namespace {

constexpr size_t kWords = kBlockRows / 64;
constexpr size_t kGroups = kBlockRows / kGroupRows;

struct KernelInput {
  explicit KernelInput(size_t one_in = 2) {
    std::mt19937_64 random(1);
    for (uint64_t& word : bytes) word = random();
    for (size_t row = 0; row < kBlockRows; ++row) {
      if (random() % one_in != 0) continue;
      mask[row / 64] |= uint64_t{1} << (row % 64);
      positions[count++] = static_cast<uint16_t>(row);
    }
  }

  std::vector<uint64_t> bytes = std::vector<uint64_t>(kBlockRows);
  std::vector<uint64_t> mask = std::vector<uint64_t>(kWords);
  std::vector<uint16_t> positions = std::vector<uint16_t>(kBlockRows + kPositionSlack);
  size_t count = 0;
};

template <typename Run>
void TimeKernel(benchmark::State& state, Run run) {
  const auto instruction_set = static_cast<InstructionSet>(state.range(0));
  if (instruction_set > BestInstructionSet()) return state.SkipWithError("not on this processor");
  const Kernels& kernels = KernelsFor(instruction_set);
  for ([[maybe_unused]] auto iteration : state) run(kernels);
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(kBlockRows));
}

PackedCodes PackedInput(const KernelInput& in, int64_t bits) {
  return {reinterpret_cast<const char*>(in.bytes.data()), static_cast<int>(bits)};
}

void MaskRange(benchmark::State& state) {
  KernelInput in;
  TimeKernel(state, [&](const Kernels& kernels) {
    kernels.packing->mask_range(PackedInput(in, state.range(1)), kGroups, 1, 5, in.mask.data());
  });
}
BENCHMARK(MaskRange)->ArgNames({"simd", "bits"})->ArgsProduct({{0, 1, 2}, {3, 8, 10, 24, 54}});

void Unpack(benchmark::State& state) {
  KernelInput in;
  std::vector<uint64_t> out(kBlockRows);
  TimeKernel(state, [&](const Kernels& kernels) {
    kernels.packing->unpack(PackedInput(in, state.range(1)), kGroups, out.data());
  });
}
BENCHMARK(Unpack)->ArgNames({"simd", "bits"})->ArgsProduct({{0, 1, 2}, {3, 10, 24, 29, 54}});

void GatherOneIn25(benchmark::State& state) {
  KernelInput in(25);
  std::vector<uint64_t> out(in.count);
  TimeKernel(state, [&](const Kernels& kernels) {
    kernels.packing->gather(PackedInput(in, state.range(1)), in.positions.data(), in.count,
                            out.data());
  });
}
BENCHMARK(GatherOneIn25)->ArgNames({"simd", "bits"})->ArgsProduct({{0, 1, 2}, {5, 10, 24}});

void MaskMembers(benchmark::State& state) {
  KernelInput in;
  const Codes codes = {in.bytes.data(), static_cast<size_t>(state.range(1))};
  const std::vector<uint8_t> members(65536 + kMemberSlack, 1);
  TimeKernel(state, [&](const Kernels& kernels) {
    kernels.mask_members(codes, kWords, members.data(), in.mask.data());
  });
}
BENCHMARK(MaskMembers)->ArgNames({"simd", "width"})->ArgsProduct({{0, 1, 2}, {1, 2}});

void ListPositions(benchmark::State& state) {
  KernelInput in(state.range(1));
  TimeKernel(state, [&](const Kernels& kernels) {
    kernels.list_positions(in.mask.data(), kWords, in.count, 0, in.positions.data());
  });
}
BENCHMARK(ListPositions)->ArgNames({"simd", "one_in"})->ArgsProduct({{0, 1, 2}, {2, 25, 1000}});

void DecodeAtPositions(benchmark::State& state) {
  KernelInput in(state.range(1));
  std::vector<int64_t> out(kBlockRows);
  TimeKernel(state, [&](const Kernels& kernels) {
    kernels.decode({in.bytes.data(), 2}, in.positions.data(), in.count, 7, 1, out.data());
  });
}
BENCHMARK(DecodeAtPositions)->ArgNames({"simd", "one_in"})->ArgsProduct({{0, 1, 2}, {2, 25}});

void SumIntegers(benchmark::State& state) {
  KernelInput in;
  TimeKernel(state, [&](const Kernels& kernels) {
    benchmark::DoNotOptimize(kernels.sum(reinterpret_cast<int64_t*>(in.bytes.data()), kBlockRows));
  });
}
BENCHMARK(SumIntegers)->ArgName("simd")->DenseRange(0, 2);

}  // namespace
}  // namespace quern::internal::simd
