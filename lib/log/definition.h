// The definition of a table and its rollups as bytes: all but rows, segments and bounds.
#pragma once

#include "base/bytes.h"
#include "catalog/table.h"

namespace quern::internal {

void WriteDefinition(const Table& table, ByteWriter& out);
// Reads what `format_version` wrote. Leaves the id at 0.
Table ReadDefinition(ByteReader& in, uint64_t format_version);

void WriteColumnIds(std::span<const ColumnId> ids, ByteWriter& out);
std::vector<ColumnId> ReadColumnIds(ByteReader& in);

}  // namespace quern::internal
