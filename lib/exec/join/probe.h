// A join whose right input is in memory.
#pragma once

#include "exec/join.h"

namespace quern::internal {

// `spec` outlives the source.
SourcePtr MakeProbe(SourcePtr left, std::vector<Batch> right, const JoinSpec& spec,
                    const Context& context);

}  // namespace quern::internal
