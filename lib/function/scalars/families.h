// The lists of scalar functions that the registry is made of, one for each file here.
#pragma once

#include "function/scalars/registry.h"

namespace quern::internal {

Scalars ArithmeticScalars();
Scalars BucketScalars();
Scalars ComparisonScalars();
Scalars FinisherScalars();
Scalars LikeScalars();
Scalars LogicScalars();
Scalars MathScalars();
Scalars SketchScalars();
Scalars StringScalars();
Scalars TimePartScalars();
Scalars TimeScalars();

}  // namespace quern::internal
