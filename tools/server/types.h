// PostgreSQL's types, and which of them stands for each of Quern's.
#pragma once

#include <chrono>
#include <cstdint>

#include "quern/type.hpp"
#include "quern/value.hpp"

namespace quern::server {

using Oid = uint32_t;

// For a parameter whose type the client leaves open.
inline constexpr Oid kUnspecifiedOid = 0;
inline constexpr Oid kUnknownOid = 705;

inline constexpr Oid kTextOid = 25;
inline constexpr Oid kObjectIdOid = 26;
inline constexpr Oid kJsonbOid = 3802;

// Binary dates and timestamps count from here.
inline constexpr Date kPostgresEpoch = std::chrono::year(2000) / 1 / 1;

enum class Format : int16_t { kText, kBinary };

struct PgType {
  Oid oid;
  Oid array_oid;
  int16_t size;  // Of a binary value, or -1 if that varies.
  TypeId id;
};

// The type that has this OID, or whose array has it. Null if Quern has nothing like it.
const PgType* FindPgType(Oid oid);

// What is left of a list of any depth, and any other type itself.
Type ScalarOf(Type type);

// How values of a type are sent. As in PostgreSQL, arrays of any depth have one OID.
struct WireType {
  explicit WireType(Type type);

  Oid oid;
  int16_t size = -1;
  int32_t modifier = -1;  // Holds the digits and scale of a numeric.
};

}  // namespace quern::server
