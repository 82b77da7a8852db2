// The baseline kernels, and the choice among the sets.
#include "simd/kernel_set.h"

namespace quern::internal::simd {

const Kernels& Avx2Kernels();
const Kernels& Avx512Kernels();

const Kernels& KernelsFor([[maybe_unused]] InstructionSet instruction_set) {
#if defined(__x86_64__)
  if (instruction_set == InstructionSet::kAvx512) return Avx512Kernels();
  if (instruction_set == InstructionSet::kAvx2) return Avx2Kernels();
#endif
  return kKernelSet;
}

}  // namespace quern::internal::simd
