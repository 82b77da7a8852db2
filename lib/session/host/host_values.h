// A host's values, as the engine holds them. Those that no SQL value can be (text that is not
// UTF-8, a time out of range) throw kData.
#pragma once

#include "base/context.h"
#include "column/vector_builder.h"
#include "quern/value.hpp"

namespace quern::internal {

// With the type that it has in C++.
Datum ToDatum(const Value& value);

// These two convert as INSERT does, and copy.
Datum ToDatum(const Value& value, Type type);
Vector ToVector(const ColumnView& column, Type type, const Context& context);

// Converts likewise.
void AddValue(const Value& value, VectorBuilder& column);

// Puts a value that needs no converting into the first row of `cell`, and its bytes into the front
// of `room`, which shrinks. Returns false for any other, or if they do not fit.
bool TrySetCell(const Value& value, Vector& cell, std::span<char>& room);

size_t SizeOf(const ColumnView& column);
// Throws kInvalid unless there is a mark for each value, or none.
void CheckNullMarks(const ColumnView& column);

}  // namespace quern::internal
