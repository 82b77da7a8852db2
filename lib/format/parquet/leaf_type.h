// The SQL types of Parquet's primitive columns, and their values in both directions.
//
// A *stored* vector has values as a page has them, and no NULLs. It is BIGINT for booleans and
// integers, DOUBLE for floats, and BLOB for the other physical types.
#pragma once

#include "column/vector.h"
#include "format/parquet/metadata.h"

namespace quern::internal::parquet {

struct LeafType {
  PhysicalType physical = PhysicalType::kBoolean;
  size_t width = 0;  // The bytes of a plain value; 0 for booleans and for strings of any length.
  Type type;
  TimeUnit unit = TimeUnit::kMicros;
  bool is_unsigned = false;

  Type stored_type() const;
};

// Throws kUnsupported if SQL has no type for the leaf.
LeafType LeafTypeOf(const SchemaElement& leaf);

// Converts values to the leaf's SQL type, in place where it can. One that does not fit is kData.
Vector FromStored(const LeafType& leaf, Vector stored);

// The leaf, still without a name, in which Quern writes a type other than a list or an INTERVAL.
SchemaElement LeafElementFor(Type type);

// The inverse of FromStored, for such a leaf and a flat vector. Floats become the BIGINT of their
// bits, so that a dictionary keeps 0.0 and -0.0 apart.
Vector ToStored(const Vector& values);

}  // namespace quern::internal::parquet
