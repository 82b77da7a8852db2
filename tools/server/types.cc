#include "types.h"

#include <algorithm>

namespace quern::server {
namespace {

// The first row of a TypeId is the one that results have. The view pg_type lists the same types.
constexpr PgType kPgTypes[] = {
    {16, 1000, 1, TypeId::kBoolean},
    {17, 1001, -1, TypeId::kBlob},
    {20, 1016, 8, TypeId::kBigInt},
    {21, 1005, 2, TypeId::kSmallInt},
    {23, 1007, 4, TypeId::kInteger},
    {kTextOid, 1009, -1, TypeId::kVarchar},
    {114, 199, -1, TypeId::kJson},
    {700, 1021, 4, TypeId::kReal},
    {701, 1022, 8, TypeId::kDouble},
    {1082, 1182, 4, TypeId::kDate},
    {1083, 1183, 8, TypeId::kTime},
    {1184, 1185, 8, TypeId::kTimestamp},  // timestamptz, since a TIMESTAMP is an instant.
    {1186, 1187, 16, TypeId::kInterval},
    {1700, 1231, -1, TypeId::kDecimal},
    {2950, 2951, 16, TypeId::kUuid},
    {kObjectIdOid, 1028, 4, TypeId::kBigInt},
    {19, 1003, -1, TypeId::kVarchar},    // name
    {1042, 1014, -1, TypeId::kVarchar},  // bpchar
    {1043, 1015, -1, TypeId::kVarchar},  // varchar
    {1114, 1115, 8, TypeId::kTimestamp},
    {kJsonbOid, 3807, -1, TypeId::kJson},
};

// For the types that PostgreSQL lacks, one that holds all their values.
Type Widened(Type scalar) {
  if (scalar == TypeId::kNull) return TypeId::kVarchar;
  if (scalar == TypeId::kTinyInt) return TypeId::kSmallInt;
  return scalar == TypeId::kUBigInt ? Type::Decimal(20, 0) : scalar;
}

}  // namespace

const PgType* FindPgType(Oid oid) {
  const auto* found = std::ranges::find_if(
      kPgTypes, [&](const PgType& type) { return type.oid == oid || type.array_oid == oid; });
  return found == std::end(kPgTypes) ? nullptr : found;
}

Type ScalarOf(Type type) {
  while (type.id() == TypeId::kList) type = type.element();
  return type;
}

WireType::WireType(Type type) {
  const Type scalar = Widened(ScalarOf(type));
  const PgType& pg = *std::ranges::find(kPgTypes, scalar.id(), &PgType::id);
  oid = type.id() == TypeId::kList ? pg.array_oid : pg.oid;
  if (oid == pg.oid) size = pg.size;
  if (scalar.id() == TypeId::kDecimal) modifier = (scalar.precision() << 16 | scalar.scale()) + 4;
}

}  // namespace quern::server
