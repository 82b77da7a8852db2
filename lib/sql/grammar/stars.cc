// What stands for several columns: * with its modifiers, and COLUMNS.
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

NamedExpr ReadReplacement(TokenStream& in) {
  Expr value = ReadExpression(in);
  in.Expect("AS");
  return {in.AnyName("a column name"), std::move(value)};
}

ColumnName ReadStarColumn(TokenStream& in) {
  std::string first = in.Name("a column name");
  if (!in.Accept(".")) return {"", std::move(first)};
  return {std::move(first), in.AnyName("a column name")};
}

std::pair<ColumnName, std::string> ReadRenaming(TokenStream& in) {
  ColumnName column = ReadStarColumn(in);
  in.Expect("AS");
  return {std::move(column), in.AnyName("a column name")};
}

// A single item needs no parentheses.
template <typename Item>
std::vector<Item> ReadStarItems(TokenStream& in, Item (*read)(TokenStream&)) {
  const bool several = in.Accept("(");
  std::vector<Item> items;
  do {
    items.push_back(read(in));
  } while (several && in.Accept(",") && !in.At(")"));
  if (several) in.Expect(")");
  return items;
}

// `name ->` or `lambda name:`. Empty if neither is here.
std::string ReadFilterParameter(TokenStream& in) {
  const bool has_keyword = in.At("LAMBDA") && in.Ahead(2).key == ":"_key;
  if (!has_keyword && !(in.AtName() && in.Ahead().key == "->"_key)) return "";
  if (has_keyword) in.Take();
  std::string parameter = in.Name("a name");
  in.Take();
  return parameter;
}

}  // namespace

Expr ReadStar(TokenStream& in, std::string table) {
  in.Expect("*");
  Star star = {std::move(table)};
  if (in.Accept("EXCLUDE")) {
    star.exclude = ReadStarItems(in, ReadStarColumn);
  }
  if (in.Accept("REPLACE")) star.replace = ReadStarItems(in, ReadReplacement);
  if (in.Accept("RENAME")) star.rename = ReadStarItems(in, ReadRenaming);
  return {std::move(star)};
}

Expr ReadColumns(TokenStream& in) {
  const bool is_enclosed = in.Accept("UNPACK", "(");
  Columns columns = {.unpacked = is_enclosed || in.Accept("*")};
  in.Expect("COLUMNS");
  in.Expect("(");
  columns.parameter = ReadFilterParameter(in);
  Expr selector = ReadExpression(in);
  ReadAsColumnFilter(selector);
  if (auto* star = std::get_if<Star>(&selector.node);
      star != nullptr && columns.parameter.empty()) {
    columns.star = std::move(*star);
  } else if (auto* filtered = std::get_if<Columns>(&selector.node)) {
    filtered->unpacked = columns.unpacked;
    columns = std::move(*filtered);
  } else {
    columns.selector = std::make_unique<Expr>(std::move(selector));
  }
  in.Expect(")");
  if (is_enclosed) in.Expect(")");
  return {std::move(columns)};
}

void ReadAsColumnFilter(Expr& expr) {
  auto* match = std::get_if<Call>(&expr.node);
  if (match != nullptr && match->name == "not" && match->args.size() == 1) {
    match = std::get_if<Call>(&match->args[0].node);
  }
  if (match == nullptr || match->args.empty() || match->args[0].As<Star>() == nullptr ||
      (match->name != "like" && match->name != "ilike" && match->name != "regexp_full_match")) {
    return;
  }
  Columns columns = {.star = std::move(std::get<Star>(match->args[0].node)), .parameter = "name"};
  match->args[0] = {ColumnName{.column = columns.parameter}};
  columns.selector = std::make_unique<Expr>(std::move(expr));
  expr = {std::move(columns)};
}

}  // namespace quern::internal::sql
