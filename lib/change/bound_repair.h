// Moving back bounds that a wrong clock, or a slip, has put where new events would expire.
#pragma once

#include "catalog/clock_guard.h"

namespace quern::internal {

// Cheap enough for every commit.
bool NeedsBoundRepair(const Table& table, const ClockReading& clock);

// Puts each such bound where retention would have it. What the layout lacks of the time that it
// gains becomes holes, so no answer changes and no expired row comes back. Time that was gone from
// every layout starts again as empty, if the bound lay in the future.
void RepairBounds(Table& table, const ClockReading& clock, const Context& context);

}  // namespace quern::internal
