// Operators that work on one batch at a time. Columns are positions in the input.
#pragma once

#include "column/source.h"
#include "function/expr.h"

namespace quern::internal {

SourcePtr MakeFilter(SourcePtr input, ExprPtr condition);

SourcePtr MakeProject(SourcePtr input, std::vector<ExprPtr> outputs);

// The input's columns at these positions, which may repeat.
SourcePtr PickColumns(SourcePtr input, std::vector<size_t> positions);

Batch Project(std::span<const ExprPtr> outputs, const Batch& input, const Context& context);

}  // namespace quern::internal
