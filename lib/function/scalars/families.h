// The lists of scalar functions that the registry is made of, one for each file here.
#pragma once

#include "function/scalars/registry.h"

namespace quern::internal {

Scalars ArithmeticScalars();
Scalars BucketScalars();
Scalars ComparisonScalars();
Scalars DistributionScalars();
Scalars EncodingScalars();
Scalars FinisherScalars();
Scalars FormattingScalars();
Scalars JsonDocumentScalars();
Scalars JsonEntryScalars();
Scalars JsonScalars();
Scalars LikeScalars();
Scalars ListLambdaScalars();
Scalars ListScalars();
Scalars LogicScalars();
Scalars MathScalars();
Scalars NumberTemplateScalars();
Scalars RegexScalars();
Scalars RowMembershipScalars();
Scalars SketchScalars();
Scalars StringScalars();
Scalars TimeFormatScalars();
Scalars TimeOfDayScalars();
Scalars TimePartScalars();
Scalars TimeScalars();
Scalars TimeTemplateScalars();
Scalars WidthBucketScalars();

// All of those, sorted by name, with each name's overloads in their own order.
const Scalars& AllScalars();

}  // namespace quern::internal
