// What stands between operators: names, CASE, CAST, lists and parentheses.
#include "base/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

Expr ReadCase(TokenStream& in) {
  in.Expect("CASE");
  std::vector<Expr> args;
  const bool has_value = !in.At("WHEN");
  if (has_value) args.push_back(ReadExpression(in));
  in.Expect("WHEN");
  do {
    args.push_back(ReadExpression(in));
    in.Expect("THEN");
    args.push_back(ReadExpression(in));
  } while (in.Accept("WHEN"));
  args.push_back(in.Accept("ELSE") ? ReadExpression(in) : LiteralOf(Datum()));
  in.Expect("END");
  if (has_value) return {Shorthand{Shorthand::Kind::kCaseOf, std::move(args)}};
  return {Call{"case", std::move(args)}};
}

Expr ReadCast(TokenStream& in) {
  const bool is_try = in.Take().key == "TRY_CAST"_key;
  in.Expect("(");
  Expr value = ReadExpression(in);
  in.Expect("AS");
  Expr cast = ReadCastTarget(in, std::move(value), is_try);
  in.Expect(")");
  return cast;
}

Expr ReadListLiteral(TokenStream& in) {
  in.Accept("ARRAY");
  in.Expect("[");
  Call list = {"list_value"};
  while (!in.At("]")) {
    list.args.push_back(ReadExpression(in));
    if (in.At("FOR") && list.args.size() == 1)
      return ReadComprehension(in, std::move(list.args[0]));
    if (!in.Accept(",")) break;
  }
  in.Expect("]");
  return {std::move(list)};
}

Expr ReadExists(TokenStream& in) {
  in.Expect("EXISTS");
  in.Expect("(");
  QueryPtr query = ReadQuery(in);
  in.Expect(")");
  return {Subquery{Subquery::Kind::kExists, std::move(query)}};
}

Expr ReadColumn(TokenStream& in) {
  const bool bare = in.At(Token::Kind::kWord);
  ColumnName name = {.column = in.Name("an expression")};
  if (bare && SameName(name.column, "current_timestamp")) return CallOf("now");
  if (bare && SameName(name.column, "current_date")) return CallOf("today");
  // A schema may come before the table, and says nothing that the table's name does not.
  const bool is_schema = SameName(name.column, "main") || SameName(name.column, "public") ||
                         SameName(name.column, "pg_catalog") ||
                         SameName(name.column, "information_schema");
  for (int dots = is_schema ? 2 : 1; dots > 0 && in.Accept("."); --dots) {
    name.table = std::move(name.column);
    if (in.At("*")) return ReadStar(in, std::move(name.table));
    RefuseChainedCall(in);
    name.column = in.AnyName("a column name");
  }
  return {std::move(name)};
}

Expr ReadNamed(TokenStream& in) {
  SkipSchemaOfCall(in);
  const Token next = in.Ahead();
  if (in.At("ARRAY") && next.key == "["_key) return ReadListLiteral(in);
  if (in.At("ARRAY") && next.key == "("_key && AtQuery(in, 2)) return ReadArrayOfQuery(in);
  if (std::optional<Expr> literal = ReadTypedLiteral(in)) return std::move(*literal);
  if (in.At("LAMBDA") && (in.Ahead(2).key == ":"_key)) {
    in.FailAt(in.token(), "a lambda is only for list_transform, list_filter and list_reduce");
  }
  if (next.key != "("_key) return ReadColumn(in);
  if (in.At("COLUMNS") || (in.At("UNPACK") && in.Ahead(2).key == "COLUMNS"_key))
    return ReadColumns(in);
  if (in.At("EXISTS")) return ReadExists(in);
  if (in.At("TRY_CAST")) return ReadCast(in);
  if (!in.AtName() && !in.At("LEFT") && !in.At("RIGHT")) in.Expected("an expression");
  return ReadCall(in);
}

}  // namespace

void RefuseChainedCall(const TokenStream& in) {
  if (!in.At(Token::Kind::kWord) || in.Ahead().key != "("_key) return;
  in.FailAt(in.token(), "a function does not follow a dot; write f(x), not x.f() or schema.f(x)",
            ErrorCode::kUnsupported);
}

Expr ReadParenthesized(TokenStream& in) {
  in.Expect("(");
  Expr first =
      AtQuery(in) ? Expr{Subquery{Subquery::Kind::kScalar, ReadQuery(in)}} : ReadExpression(in);
  auto* subquery = std::get_if<Subquery>(&first.node);
  if (subquery != nullptr && subquery->kind == Subquery::Kind::kScalar &&
      ContinuesQuery(in.token())) {
    subquery->query = ReadRestOfQuery(in, std::move(subquery->query));
  }
  if (in.At(",")) {
    Shorthand row = {Shorthand::Kind::kRow};
    row.args.push_back(std::move(first));
    while (in.Accept(",") && !in.At(")")) row.args.push_back(ReadExpression(in));
    first = row.args.size() > 1 ? Expr{std::move(row)} : std::move(row.args[0]);
  }
  in.Expect(")");
  return first;
}

Expr ReadOperand(TokenStream& in) {
  if (in.At(Token::Kind::kNumber)) return ReadNumber(in, false);
  if (in.At(Token::Kind::kString)) return ReadString(in);
  if (in.At(Token::Kind::kParameter)) return {Parameter{in.TakeParameter()}};
  switch (in.token().key) {
    case "("_key:
      return ReadParenthesized(in);
    case "["_key:
      return ReadListLiteral(in);
    case "*"_key:
      return in.At("*", "COLUMNS") && in.Ahead(2).key == "("_key ? ReadColumns(in)
                                                                 : ReadStar(in, "");
    case "CASE"_key:
      return ReadCase(in);
    case "CAST"_key:
      return ReadCast(in);
    case "TRUE"_key:
    case "FALSE"_key:
      return LiteralOf(Datum::Boolean(in.Take().key == "TRUE"_key));
    case "NULL"_key:
      in.Take();
      return LiteralOf(Datum());
    case "DEFAULT"_key:
      in.Take();
      return {Default{}};
    default:
      return ReadNamed(in);
  }
}

}  // namespace quern::internal::sql
