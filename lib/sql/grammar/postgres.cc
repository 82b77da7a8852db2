// PostgreSQL's spellings, in which its clients read the catalog. Each stands for something that the
// syntax tree already has.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

// A cast to one of these is a call of the catalog's macro of the same name.
constexpr std::string_view kObjectTypes[] = {"regclass", "regnamespace", "regproc", "regtype"};

constexpr std::pair<std::string_view, TypeId> kCatalogTypes[] = {
    {"oid", TypeId::kBigInt},
    {"name", TypeId::kVarchar},
    {"bpchar", TypeId::kVarchar},
    {"\"char\"", TypeId::kVarchar},
};

bool IsObjectType(std::string_view name) { return std::ranges::count(kObjectTypes, name) > 0; }

// The position of the column that an ORDER BY key of a query with one column means. A key that is
// not that column becomes a column of its own.
size_t ColumnOfOrderKey(const TokenStream& in, const Token& start, Query& query, Expr& key) {
  auto* select = std::get_if<Select>(&query.body);
  // Binding refuses any such key that is not the column.
  if (select == nullptr || select->distinct || key.As<Star>() != nullptr) return 0;
  if (const auto* position = key.As<Literal>()) {
    if (position->value.ToString() != "1")
      in.FailAt(start, "ORDER BY has only the position 1 here");
    return 0;
  }
  const auto* name = key.As<ColumnName>();
  if (name != nullptr && name->table.empty() && SameName(name->column, select->items[0].name)) {
    return 0;
  }
  const size_t column = select->items.size();
  Expr position = LiteralOf(Datum::BigInt(static_cast<int64_t>(column) + 1));
  select->items.push_back({std::exchange(key, std::move(position)), "$key"});
  return column;
}

}  // namespace

void SkipSchemaOfCall(TokenStream& in) {
  if (!in.At("PG_CATALOG") && !SameName(in.token().text, "information_schema")) return;
  if (in.Ahead().key != "."_key || in.Ahead(3).key != "("_key) return;
  in.Take();
  in.Take();
}

Token OperatorAhead(const TokenStream& in) {
  const bool is_qualified = in.At("OPERATOR", "(") && in.Ahead(2).key == "PG_CATALOG"_key &&
                            in.Ahead(4).kind == Token::Kind::kSymbol;
  return is_qualified ? in.Ahead(4) : Token();
}

Token TakeOperator(TokenStream& in) {
  if (!in.Accept("OPERATOR", "(")) return in.Take();
  in.Expect("PG_CATALOG");
  in.Expect(".");
  const Token symbol = in.Take();
  in.Expect(")");
  return symbol;
}

bool AtByteOrderCollation(const TokenStream& in) {
  if (!in.At("COLLATE")) return false;
  const std::string_view name = in.Ahead(in.Ahead().key == "PG_CATALOG"_key ? 3 : 1).text;
  return SameName(name, "default") || name == "\"default\"" || name == "\"C\"" ||
         name == "\"POSIX\"";
}

Expr ReadCastTarget(TokenStream& in, Expr value, bool is_try) {
  in.Accept("PG_CATALOG", ".");
  const std::string word = AsciiLower(in.token().text);
  if (!is_try && IsObjectType(word)) {
    in.Take();
    return CallOf(word, std::move(value));
  }
  const bool with_time_zone = AtTimestampWithTimeZone(in);
  const auto* known = std::ranges::find(kCatalogTypes, word, [](auto& type) { return type.first; });
  Type type;
  if (known == std::end(kCatalogTypes)) {
    type = ReadType(in);
  } else {
    in.Take();
    type = in.Accept("[", "]") ? Type::List(known->second) : Type(known->second);
  }
  // Such a call gives a number for a name and a name for a number, but as text it is the name.
  if (auto* call = std::get_if<Call>(&value.node);
      call != nullptr && IsObjectType(call->name) && type == TypeId::kVarchar) {
    call->name += "out";
  }
  return CastOf(std::move(value), type, is_try, with_time_zone);
}

Expr ReadArrayOfQuery(TokenStream& in) {
  const TokenStream::Nesting nesting(in);
  const Token start = in.Take();
  in.Expect("(");
  QueryPtr query = ReadQuery(in);
  in.Expect(")");
  const auto* select = std::get_if<Select>(&query->body);
  if (select != nullptr && select->items.size() != 1) {
    in.FailAt(start, "the query of ARRAY(...) has one column");
  }
  std::vector<std::string> names = {"$0"};
  Call list = {"list", {}, std::make_unique<CallClauses>()};
  Columns values = {.unpacked = true};  // All but the added keys, so a second column is refused.
  for (OrderItem& item : query->order_by) {
    const size_t column = ColumnOfOrderKey(in, start, *query, item.expr);
    if (column > 0) {
      names.push_back(Concat("$", column));
      values.star.exclude.push_back({.column = names.back()});
    }
    list.clauses->order_by.push_back(
        {{ColumnName{.column = names[column]}}, item.descending, item.nulls_first});
  }
  list.args.push_back({std::move(values)});
  Select gather;
  gather.items.push_back(
      {CallOf("coalesce", Expr{std::move(list)}, CallOf("list_value")), "array"});
  gather.from = std::make_unique<From>(From{std::move(query), "$array", std::move(names)});
  return {
      Subquery{Subquery::Kind::kScalar, std::make_unique<Query>(Query{.body = std::move(gather)})}};
}

Expr MemberOf(Expr value, std::string_view key) {
  // This macro gives its record as JSON, but clients compute with the subscript.
  if (auto* call = std::get_if<Call>(&value.node);
      call != nullptr && call->name == "_pg_expandarray" && key == "n") {
    call->name = "generate_subscripts";
    return value;
  }
  return CallOf("$member", std::move(value), LiteralOf(Datum::Varchar(key)));
}

}  // namespace quern::internal::sql
