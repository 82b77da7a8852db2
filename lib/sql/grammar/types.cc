// The names of types.
#include <algorithm>

#include "base/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

struct TypeSpelling {
  Terminal name;
  TypeId id;
};

constexpr TypeSpelling kTypeSpellings[] = {
    {"BOOLEAN", TypeId::kBoolean},     {"BOOL", TypeId::kBoolean},
    {"TINYINT", TypeId::kTinyInt},     {"SMALLINT", TypeId::kSmallInt},
    {"SHORT", TypeId::kSmallInt},      {"INTEGER", TypeId::kInteger},
    {"INT", TypeId::kInteger},         {"BIGINT", TypeId::kBigInt},
    {"LONG", TypeId::kBigInt},         {"UBIGINT", TypeId::kUBigInt},
    {"REAL", TypeId::kReal},           {"FLOAT", TypeId::kReal},
    {"DOUBLE", TypeId::kDouble},       {"DECIMAL", TypeId::kDecimal},
    {"NUMERIC", TypeId::kDecimal},     {"VARCHAR", TypeId::kVarchar},
    {"TEXT", TypeId::kVarchar},        {"STRING", TypeId::kVarchar},
    {"CHAR", TypeId::kVarchar},        {"CHARACTER", TypeId::kVarchar},
    {"BLOB", TypeId::kBlob},           {"BYTEA", TypeId::kBlob},
    {"BINARY", TypeId::kBlob},         {"VARBINARY", TypeId::kBlob},
    {"DATE", TypeId::kDate},           {"TIME", TypeId::kTime},
    {"TIMESTAMP", TypeId::kTimestamp}, {"TIMESTAMPTZ", TypeId::kTimestamp},
    {"DATETIME", TypeId::kTimestamp},  {"INTERVAL", TypeId::kInterval},
    {"UUID", TypeId::kUuid},           {"JSON", TypeId::kJson},
    {"JSONB", TypeId::kJson},
};

// INT2, FLOAT8 and the like count bytes. Words with a digit cannot be matched as keywords.
constexpr std::pair<std::string_view, TypeId> kSizedTypeSpellings[] = {
    {"INT1", TypeId::kTinyInt}, {"INT2", TypeId::kSmallInt}, {"INT4", TypeId::kInteger},
    {"INT8", TypeId::kBigInt},  {"FLOAT4", TypeId::kReal},   {"FLOAT8", TypeId::kDouble},
};

constexpr std::pair<std::string_view, std::string_view> kAbsentTypes[] = {
    {"HUGEINT", "DECIMAL(38,0)"},
    {"UINTEGER", "BIGINT"},
    {"USMALLINT", "INTEGER"},
    {"UTINYINT", "SMALLINT"},
    {"STRUCT", "JSON"},
    {"MAP", "JSON"},
    {"ENUM", "VARCHAR, which is stored as codes"},
    {"TIMETZ", "TIME, or TIMESTAMP for an instant"},
};

TypeId ReadTypeName(TokenStream& in) {
  if (!in.At(Token::Kind::kWord)) in.Expected("a type");
  const Token name = in.Take();
  for (const TypeSpelling& spelling : kTypeSpellings) {
    if (spelling.name.key == name.key) return spelling.id;
  }
  for (const auto& [spelling, id] : kSizedTypeSpellings) {
    if (SameName(spelling, name.text)) return id;
  }
  for (const auto& [absent, instead] : kAbsentTypes) {
    if (!SameName(absent, name.text)) continue;
    in.FailAt(name, Concat("there is no type ", absent, "; use ", instead), ErrorCode::kInvalid);
  }
  std::vector<std::string> known;
  for (const TypeSpelling& spelling : kTypeSpellings) known.emplace_back(spelling.name.text);
  in.FailAt(name, Concat("there is no type ", Quoted(name.text), Suggestion(name.text, known)),
            ErrorCode::kInvalid);
}

int ReadTypeSize(TokenStream& in) {
  const std::string_view text = in.token().text;
  int size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size()) in.Expected("a whole number");
  in.Take();
  return size;
}

// What follows the name in parentheses. A length of text, or digits of a second, set no limit.
Type ReadTypeParameters(TokenStream& in, Type type) {
  constexpr int kBitsOfReal = 24;
  switch (type.id()) {
    case TypeId::kDecimal: {
      const int precision = ReadTypeSize(in);
      return Type::Decimal(precision, in.Accept(",") ? ReadTypeSize(in) : 0);
    }
    case TypeId::kReal:
      return ReadTypeSize(in) <= kBitsOfReal ? TypeId::kReal : TypeId::kDouble;
    case TypeId::kVarchar:
    case TypeId::kBlob:
    case TypeId::kTime:
    case TypeId::kTimestamp:
      ReadTypeSize(in);
      return type;
    default:
      in.FailAt(in.token(), Concat(type, " takes no size"));
  }
}

// After a cast, these would otherwise be read as a subscript or an alias.
void RefuseForeignSuffix(const TokenStream& in, Type type) {
  const bool has_size =
      in.At("[") && in.Ahead().kind == Token::Kind::kNumber && in.Ahead(2).key == "]"_key;
  if (has_size || in.At("ARRAY")) {
    in.FailAt(in.token(),
              Concat("a list has no fixed size; write its type as ", type,
                     "[], or put the cast in parentheses to take an element of it"),
              ErrorCode::kUnsupported);
  }
  if (IsNumber(type) && in.At("UNSIGNED")) {
    in.FailAt(in.token(), "there is no UNSIGNED; use UBIGINT", ErrorCode::kUnsupported);
  }
}

}  // namespace

bool IsTypeName(Key word) {
  return std::ranges::any_of(kTypeSpellings,
                             [&](const auto& type) { return type.name.key == word; });
}

bool AtTimestampWithTimeZone(const TokenStream& in) {
  if (!in.At("TIMESTAMP")) return in.At("TIMESTAMPTZ");
  const int past_precision = in.Ahead().key == "("_key ? 4 : 1;
  return in.Ahead(past_precision).key == "WITH"_key;
}

Type ReadType(TokenStream& in) {
  Type type = ReadTypeName(in);
  if (type == TypeId::kDouble) in.Accept("PRECISION");
  if (type == TypeId::kVarchar) in.Accept("VARYING");
  if (in.Accept("(")) {
    type = ReadTypeParameters(in, type);
    in.Expect(")");
  }
  if (type == TypeId::kTime && in.At("WITH", "TIME")) {
    in.FailAt(in.token(), "a TIME has no zone; use TIMESTAMP for an instant",
              ErrorCode::kUnsupported);
  }
  if ((type == TypeId::kTimestamp || type == TypeId::kTime) &&
      (in.Accept("WITH", "TIME") || in.Accept("WITHOUT", "TIME"))) {
    in.Expect("ZONE");
  }
  while (in.Accept("[", "]")) type = Type::List(type);
  RefuseForeignSuffix(in, type);
  return type;
}

}  // namespace quern::internal::sql
