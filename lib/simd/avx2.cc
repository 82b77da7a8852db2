#include "simd/kernel_set.h"

namespace quern::internal::simd {

const Kernels& Avx2Kernels() { return kKernelSet; }

}  // namespace quern::internal::simd
