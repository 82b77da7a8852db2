// Operators call their inputs, so a tall plan recurses as it starts, runs and is destroyed.
#pragma once

#include "column/source.h"

namespace quern::internal {

// So few operators on top of each other fit in what CheckStack keeps in reserve.
inline constexpr int kOperatorsPerStackGuard = 8;

// The same rows. Throws kLimit rather than call `input` on a stack that is nearly full.
SourcePtr GuardStack(SourcePtr input);

}  // namespace quern::internal
