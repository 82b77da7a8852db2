// range() and generate_series().
#pragma once

#include "column/source.h"

namespace quern::internal {

// Three BIGINTs, or two TIMESTAMPs and an INTERVAL. If one is NULL there are no rows.
struct RangeSpec {
  Datum start;
  Datum stop;
  Datum step;
  bool includes_stop = false;  // As generate_series does.
};

// How many values there are. Throws kInvalid for a step that goes nowhere.
uint64_t RangeSize(const RangeSpec& spec);

// One column, of the type of `start`.
SourcePtr MakeRange(const RangeSpec& spec);

}  // namespace quern::internal
