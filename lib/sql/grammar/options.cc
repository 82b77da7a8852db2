// Lists of options, as in WITH (retention = '7 days') and COPY ... (FORMAT csv, HEADER).
#include "base/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

NamedExpr ReadOption(TokenStream& in) {
  std::string name = AsciiLower(in.AnyName("an option"));
  if (in.At(",") || in.At(")")) return {std::move(name), LiteralOf(Datum::Boolean(true))};
  in.Accept("=");
  return {std::move(name), ReadOptionValue(in)};
}

}  // namespace

Expr ReadOptionValue(TokenStream& in) {
  if (in.Accept("ON")) return LiteralOf(Datum::Boolean(true));
  Expr value = ReadExpression(in);
  const auto* word = value.As<ColumnName>();
  if (word == nullptr || !word->table.empty()) return value;
  return LiteralOf(Datum::Varchar(word->column));
}

Options ReadOptions(TokenStream& in) {
  in.Expect("(");
  Options options = in.List(ReadOption);
  in.Expect(")");
  return options;
}

}  // namespace quern::internal::sql
