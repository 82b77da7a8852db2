// Making a table again out of a named snapshot's.
#pragma once

#include "catalog/snapshot.h"

namespace quern::internal {

// `saved` with all that it holds, as a new table with the policies of today's of that name. Under a
// new id, nothing that was prepared for the table that it replaces, such as a load with other
// columns, can be committed into it.
Table Restored(const Table& saved, uint64_t id, const Snapshot& present);

// How many of the rows that were written to `table` were not written to `saved`.
uint64_t RowsWrittenSince(const Table& table, const Table& saved);

}  // namespace quern::internal
