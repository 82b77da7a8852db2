// Rounding a float as if it were the decimal number that a result shows for it.
//
// The double nearest to 0.435 is slightly less than that, yet it is shown as 0.435, and whoever
// rounds it expects 0.44.
#pragma once

#include <cstdint>

namespace quern::internal {

// Both give the double nearest to the decimal result. `places` may be negative.
double RoundShownValue(double value, int64_t places);  // Halves go away from zero.
double TruncateShownValue(double value, int64_t places);

// The double that has the same text as this REAL.
double WidenByText(double real);

}  // namespace quern::internal
