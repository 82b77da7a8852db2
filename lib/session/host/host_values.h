// A host's values, as the engine holds them. Those that no SQL value can be (text that is not
// UTF-8, a time out of range) throw kData.
#pragma once

#include "base/context.h"
#include "column/vector_builder.h"
#include "quern/value.hpp"

namespace quern::internal {

// The datum has the SQL type that corresponds to the value's C++ type.
Datum ToDatum(const Value& value);

// These two convert as INSERT does, and copy.
Datum ToDatum(const Value& value, Type type);
Vector ToVector(const ColumnView& column, Type type, const Context& context);

// Converts to the column's type, as INSERT does.
void AddValue(const Value& value, VectorBuilder& column);

// Stores a value that needs no conversion in the first row of `cell`. Its bytes are copied to the
// front of `room`, which then shrinks. Returns false if the value needs converting or its bytes do
// not fit.
bool TrySetCell(const Value& value, Vector& cell, std::span<char>& room);

size_t SizeOf(const ColumnView& column);
// Throws kInvalid unless there is a mark for each value, or none.
void CheckNullMarks(const ColumnView& column);

}  // namespace quern::internal
