// PIVOT, UNPIVOT, SUMMARIZE and sampling, which each take the rows of one item of FROM.
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

std::unique_ptr<From> Boxed(From from) { return std::make_unique<From>(std::move(from)); }

// The items of a list in parentheses, which may end in a comma.
std::vector<SelectItem> ReadItemsInParentheses(TokenStream& in) {
  in.Expect("(");
  std::vector<SelectItem> items;
  do {
    items.push_back(ReadSelectItem(in));
  } while (in.Accept(",") && !in.At(")"));
  in.Expect(")");
  return items;
}

Pivot::Key ReadPivotKey(TokenStream& in) {
  Pivot::Key key = {ReadArithmetic(in)};
  if (!in.Accept("IN")) return key;
  if (in.At("(") && AtQuery(in, 1)) {
    in.Take();
    key.query = ReadQuery(in);
    in.Expect(")");
  } else {
    key.values = ReadItemsInParentheses(in);
  }
  return key;
}

void ReadPivotGroups(TokenStream& in, Pivot& pivot) {
  if (in.Accept("GROUP", "BY")) pivot.group_by = in.List(ReadSelectItem);
}

// PIVOT source [ON keys] [USING aggregates] [GROUP BY columns]
Pivot ReadPivotStatement(TokenStream& in) {
  Pivot pivot = {Boxed(ReadFrom(in))};
  if (in.Accept("ON")) pivot.keys = in.List(ReadPivotKey);
  if (in.Accept("USING")) pivot.aggregates = in.List(ReadSelectItem);
  ReadPivotGroups(in, pivot);
  if (pivot.keys.empty() && pivot.aggregates.empty() && pivot.group_by.empty()) {
    in.Expected("ON, USING or GROUP BY");
  }
  return pivot;
}

// source PIVOT (aggregates FOR key IN (values) ... [GROUP BY columns])
Pivot ReadPivotClause(TokenStream& in, From source) {
  in.Expect("(");
  Pivot pivot = {.input = Boxed(std::move(source)), .aggregates = in.List(ReadSelectItem)};
  in.Expect("FOR");
  do {
    pivot.keys.push_back(ReadPivotKey(in));
  } while (in.AtName() || in.At("("));
  ReadPivotGroups(in, pivot);
  in.Expect(")");
  return pivot;
}

std::vector<std::string> ReadValueColumns(TokenStream& in) {
  if (in.At("(")) return in.NameList();
  return in.List([](TokenStream& names) { return names.Name("a column name"); });
}

// UNPIVOT source ON columns [INTO NAME column VALUE columns]
Unpivot ReadUnpivotStatement(TokenStream& in) {
  Unpivot unpivot = {Boxed(ReadFrom(in))};
  in.Expect("ON");
  unpivot.entries = in.List(ReadSelectItem);
  if (!in.Accept("INTO")) return unpivot;
  in.Expect("NAME");
  unpivot.name_column = in.Name("a column name");
  if (!in.Accept("VALUES")) in.Expect("VALUE");
  unpivot.value_columns = ReadValueColumns(in);
  return unpivot;
}

// source UNPIVOT [{INCLUDE | EXCLUDE} NULLS] (columns FOR column IN (columns))
Unpivot ReadUnpivotClause(TokenStream& in, From source) {
  Unpivot unpivot = {Boxed(std::move(source))};
  unpivot.include_nulls = !in.Accept("EXCLUDE", "NULLS") && in.Accept("INCLUDE", "NULLS");
  in.Expect("(");
  unpivot.value_columns = ReadValueColumns(in);
  in.Expect("FOR");
  unpivot.name_column = in.Name("a column name");
  in.Expect("IN");
  unpivot.entries = ReadItemsInParentheses(in);
  in.Expect(")");
  return unpivot;
}

Summarize ReadSummarize(TokenStream& in) {
  if (AtQuery(in)) return {Boxed({ReadQuery(in)})};
  in.Accept("TABLE");
  return {Boxed(ReadFromItem(in))};
}

Expr ReadSampleNumber(TokenStream& in) {
  if (!in.At(Token::Kind::kNumber) && !in.At(Token::Kind::kParameter) && !in.AtName()) {
    in.Expected("a number");
  }
  return in.AtName() ? Expr{ColumnName{.column = in.Name("a number")}} : ReadOperand(in);
}

bool AtSampleMethod(const TokenStream& in) {
  return in.At("RESERVOIR") || in.At("BERNOULLI") || in.At("SYSTEM");
}

}  // namespace

bool StartsReshaping(const Token& token, const Token& next) {
  switch (token.key) {
    case "PIVOT"_key:
    case "PIVOT_WIDER"_key:
    case "UNPIVOT"_key:
    case "PIVOT_LONGER"_key:
    case "SUMMARIZE"_key:
      // These words are names too.
      return next.kind == Token::Kind::kWord
                 ? !IsReserved(next.key) || StartsQuery(next) || next.key == "TABLE"_key
                 : next.kind == Token::Kind::kString || next.kind == Token::Kind::kQuotedName ||
                       next.key == "("_key;
    default:
      return false;
  }
}

From ReadReshaping(TokenStream& in) {
  const Key word = in.Take().key;
  if (word == "SUMMARIZE"_key) return {ReadSummarize(in)};
  if (word == "PIVOT"_key || word == "PIVOT_WIDER"_key) return {ReadPivotStatement(in)};
  return {ReadUnpivotStatement(in)};
}

From ReadPivotOrUnpivotClause(TokenStream& in, From source) {
  if (in.Take().key == "PIVOT"_key) return {ReadPivotClause(in, std::move(source))};
  return {ReadUnpivotClause(in, std::move(source))};
}

// size [(method [, seed])], or [method] (size) [REPEATABLE (seed)]
From ReadSample(TokenStream& in, From source) {
  const Token start = in.token();
  Key method = AtSampleMethod(in) ? in.Take().key : 0;
  const bool is_enclosed = method != 0 || in.At("(");
  if (is_enclosed) in.Expect("(");
  Sample sample = {Boxed(std::move(source)), ReadSampleNumber(in)};
  const bool says_percent = in.Accept("%") || in.Accept("PERCENT");
  const bool says_rows = !says_percent && in.Accept("ROWS");
  if (is_enclosed) {
    in.Expect(")");
  } else if (in.Accept("(")) {
    if (!AtSampleMethod(in)) in.Expected("reservoir, bernoulli or system");
    method = in.Take().key;
    if (in.Accept(",")) sample.seed = ReadSampleNumber(in);
    in.Expect(")");
  }
  if (!sample.seed && in.Accept("REPEATABLE", "(")) {
    sample.seed = ReadSampleNumber(in);
    in.Expect(")");
  }
  const bool draws_each_row = method == "BERNOULLI"_key || method == "SYSTEM"_key;
  if (draws_each_row && !says_percent && (says_rows || !is_enclosed)) {
    in.FailAt(start, "bernoulli and system take a percentage; reservoir takes a number of rows");
  }
  sample.kind = draws_each_row || (says_percent && method == 0) ? Sample::Kind::kChance
                : says_percent                                  ? Sample::Kind::kShare
                                                                : Sample::Kind::kRows;
  return {std::move(sample)};
}

}  // namespace quern::internal::sql
