// The instruction sets that kernels are compiled for.
#pragma once

namespace quern::internal {

// Each includes those before it. The baseline is SSE2 on x86 and NEON on Arm.
enum class InstructionSet { kBaseline, kAvx2, kAvx512 };

// The best one that this processor and operating system support.
InstructionSet BestInstructionSet();

}  // namespace quern::internal
