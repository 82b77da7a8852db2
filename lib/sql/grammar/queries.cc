// Whole queries: WITH, set operations, VALUES, ORDER BY and LIMIT.
#include "base/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

template <typename Body>
QueryPtr QueryOf(Body body) {
  auto query = std::make_unique<Query>();
  query->body = std::move(body);
  return query;
}

bool HasOwnClauses(const Query& query) {
  return !query.with.empty() || !query.order_by.empty() || query.limit || query.offset;
}

// Wraps the query if need be, so that more clauses can be added without changing the meaning of its
// own.
QueryPtr WithRoomForClauses(QueryPtr query) {
  return HasOwnClauses(*query) ? SelectFrom({std::move(query)}) : std::move(query);
}

Values ReadValues(TokenStream& in) {
  Values values;
  do {
    const Token start = in.token();
    in.Expect("(");
    std::vector<Expr>& row = values.rows.emplace_back();
    row.reserve(values.rows[0].size());
    do {
      row.push_back(ReadExpression(in));
    } while (in.Accept(","));
    in.Expect(")");
    if (row.size() != values.rows[0].size()) {
      in.FailAt(start, Concat("the first row has ", values.rows[0].size(),
                              " values, and this one has ", row.size()));
    }
  } while (in.Accept(",") && in.At("("));
  return values;
}

QueryPtr ReadQueryOperand(TokenStream& in) {
  if (in.Accept("VALUES")) return QueryOf(ReadValues(in));
  if (in.At("SELECT") || in.At("FROM")) return QueryOf(ReadSelect(in));
  if (StartsReshaping(in.token(), in.Ahead())) return SelectFrom(ReadReshaping(in));
  if (!in.Accept("(")) in.Expected("a query");
  QueryPtr query = ReadQuery(in);
  in.Expect(")");
  return query;
}

bool ReadAllOrDistinct(TokenStream& in) { return !in.Accept("DISTINCT") && in.Accept("ALL"); }

QueryPtr Combine(SetOperation operation, QueryPtr left, QueryPtr right) {
  operation.inputs.push_back(std::move(left));
  operation.inputs.push_back(std::move(right));
  return QueryOf(std::move(operation));
}

QueryPtr ReadIntersections(TokenStream& in, QueryPtr left, TokenStream::Nesting& nesting) {
  while (in.Accept("INTERSECT")) {
    nesting.Wrap();
    const bool all = ReadAllOrDistinct(in);
    left = Combine({SetOperation::Kind::kIntersect, all}, std::move(left), ReadQueryOperand(in));
  }
  return left;
}

QueryPtr ReadSetOperations(TokenStream& in, QueryPtr left, TokenStream::Nesting& nesting) {
  using enum SetOperation::Kind;
  left = ReadIntersections(in, std::move(left), nesting);
  while (in.At("UNION") || in.At("EXCEPT")) {
    const SetOperation::Kind kind = in.Take().key == "UNION"_key ? kUnion : kExcept;
    const bool all = ReadAllOrDistinct(in);
    const bool by_name = kind == kUnion && in.Accept("BY", "NAME");
    QueryPtr right = ReadIntersections(in, ReadQueryOperand(in), nesting);
    auto* chain = std::get_if<SetOperation>(&left->body);
    if (kind == kUnion && chain != nullptr && chain->kind == kUnion && chain->all == all &&
        chain->by_name == by_name && !HasOwnClauses(*left)) {
      chain->inputs.push_back(std::move(right));
    } else {
      nesting.Wrap();
      left = Combine({kind, all, by_name}, std::move(left), std::move(right));
    }
  }
  return left;
}

bool AcceptRows(TokenStream& in) { return in.Accept("ROWS") || in.Accept("ROW"); }

void ReadLimits(TokenStream& in, Query& query) {
  while (true) {
    if (!query.limit && in.Accept("LIMIT")) {
      query.limit = in.Accept("ALL") ? LiteralOf(Datum()) : ReadExpression(in);
    } else if (!query.offset && in.Accept("OFFSET")) {
      query.offset = ReadExpression(in);
      AcceptRows(in);
    } else if (!query.limit && (in.Accept("FETCH", "FIRST") || in.Accept("FETCH", "NEXT"))) {
      query.limit =
          in.At("ROW") || in.At("ROWS") ? LiteralOf(Datum::BigInt(1)) : ReadExpression(in);
      if (!AcceptRows(in)) in.Expected("ROWS");
      in.Expect("ONLY");
    } else {
      return;
    }
  }
}

QueryPtr FinishQuery(TokenStream& in, QueryPtr query, TokenStream::Nesting& nesting) {
  query = ReadSetOperations(in, std::move(query), nesting);
  if (!ContinuesQuery(in.token())) return query;
  if (HasOwnClauses(*query)) nesting.Wrap();
  query = WithRoomForClauses(std::move(query));
  if (in.Accept("ORDER")) {
    in.Expect("BY");
    query->order_by = in.List(ReadOrderItem);
  }
  ReadLimits(in, *query);
  return query;
}

CommonTable ReadCommonTable(TokenStream& in) {
  CommonTable table = {in.Name("a name for the query")};
  if (in.At("(")) table.columns = in.NameList();
  in.Expect("AS");
  if (!in.Accept("NOT", "MATERIALIZED")) in.Accept("MATERIALIZED");
  in.Expect("(");
  table.query = ReadQuery(in);
  in.Expect(")");
  return table;
}

}  // namespace

bool StartsQuery(const Token& token) {
  return token.key == "SELECT"_key || token.key == "WITH"_key || token.key == "VALUES"_key ||
         token.key == "FROM"_key;
}

bool AtQuery(const TokenStream& in, int ahead) {
  const Token first = ahead == 0 ? in.token() : in.Ahead(ahead);
  return StartsQuery(first) || StartsReshaping(first, in.Ahead(ahead + 1));
}

bool ContinuesQuery(const Token& token) {
  return token.key == "UNION"_key || token.key == "EXCEPT"_key || token.key == "INTERSECT"_key ||
         token.key == "ORDER"_key || token.key == "LIMIT"_key || token.key == "OFFSET"_key ||
         token.key == "FETCH"_key;
}

QueryPtr ReadQuery(TokenStream& in) {
  TokenStream::Nesting nesting(in);
  std::vector<CommonTable> with;
  if (in.Accept("WITH")) {
    const bool recursive = in.Accept("RECURSIVE");
    with = in.List(ReadCommonTable);
    for (CommonTable& table : with) table.recursive = recursive;
  }
  QueryPtr query = FinishQuery(in, ReadQueryOperand(in), nesting);
  if (with.empty()) return query;
  if (!query->with.empty()) query = SelectFrom({std::move(query)});
  query->with = std::move(with);
  return query;
}

QueryPtr ReadRestOfQuery(TokenStream& in, QueryPtr first) {
  TokenStream::Nesting nesting(in, /*wraps_previous=*/true);
  return FinishQuery(in, std::move(first), nesting);
}

QueryPtr SelectFrom(From source, std::vector<std::string> columns) {
  Select select;
  for (std::string& column : columns)
    select.items.push_back({{ColumnName{"", column}}, std::move(column)});
  if (columns.empty()) select.items.push_back({{Star{}}});
  select.from = std::make_unique<From>(std::move(source));
  return QueryOf(std::move(select));
}

}  // namespace quern::internal::sql
