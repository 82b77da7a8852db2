// Changes of a table's definition, as they bear on its primary key.
#pragma once

#include "change/operations.h"

namespace quern::internal {

// These are to be wrapped in a DefinitionOperation.

// Indexes the events that are stored. The keys of the others count as forgotten.
Operation AddKeyOperation(SegmentTarget target, int64_t now, std::vector<ColumnId> columns);
// Makes the index anew, for another version column. Throws kNotAnswerable if it remembers events
// that are gone.
Operation ReindexOperation(SegmentTarget target);

// For a table that has come to hold older time, or to keep its keys for longer. The index then
// covers that time too, but for holes where it has forgotten keys.
void ReopenKeys(Table& table, int64_t now, const Context& context);

// Why the column has to stay, and stay NOT NULL, such as "it is in the primary key"; else empty.
std::string_view KeyRoleOf(const Table& table, ColumnId column);

}  // namespace quern::internal
