// Statements that move rows: INSERT, DELETE, UPDATE, MERGE and COPY.
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

NamedExpr ReadAssignment(TokenStream& in) {
  std::string column = in.Name("a column name");
  in.Expect("=");
  return {std::move(column), ReadExpression(in)};
}

std::optional<Expr> ReadWhere(TokenStream& in) {
  return in.Accept("WHERE") ? std::optional(ReadExpression(in)) : std::nullopt;
}

void ReadMergeUpdate(TokenStream& in, Merge::Clause& clause) {
  clause.action = Merge::Clause::Action::kUpdate;
  if (in.Accept("BY", "NAME") || !in.Accept("SET") || in.Accept("*")) return;
  for (NamedExpr& assignment : in.List(ReadAssignment)) {
    clause.columns.push_back(std::move(assignment.name));
    clause.values.push_back(std::move(assignment.value));
  }
}

void ReadMergeInsert(TokenStream& in, Merge::Clause& clause) {
  clause.action = Merge::Clause::Action::kInsert;
  if (in.Accept("BY", "NAME") || in.Accept("*") || (!in.At("(") && !in.At("VALUES"))) return;
  if (in.At("(")) clause.columns = in.NameList();
  in.Expect("VALUES");
  in.Expect("(");
  clause.values = in.List(ReadExpression);
  in.Expect(")");
}

Merge::Clause ReadMergeClause(TokenStream& in) {
  using enum Merge::Clause::When;
  in.Expect("WHEN");
  Merge::Clause clause = {in.Accept("NOT") ? kNotMatched : kMatched};
  in.Expect("MATCHED");
  if (clause.when == kNotMatched && !in.Accept("BY", "TARGET") && in.Accept("BY", "SOURCE")) {
    clause.when = kNotMatchedBySource;
  }
  if (in.Accept("AND")) clause.condition = ReadExpression(in);
  in.Expect("THEN");
  if (in.Accept("DO", "NOTHING")) return clause;
  if (clause.when == kNotMatched) {
    if (!in.Accept("INSERT")) in.Expected("INSERT or DO NOTHING");
    ReadMergeInsert(in, clause);
  } else if (in.Accept("DELETE")) {
    clause.action = Merge::Clause::Action::kDelete;
  } else {
    if (!in.Accept("UPDATE")) in.Expected("UPDATE, DELETE or DO NOTHING");
    ReadMergeUpdate(in, clause);
  }
  return clause;
}

Options ReadCopyOptions(TokenStream& in) {
  return in.Accept("WITH") || in.At("(") ? ReadOptions(in) : Options();
}

Expr ReadCopyPath(TokenStream& in) {
  if (in.At(Token::Kind::kParameter)) return ReadOperand(in);
  if (!in.At(Token::Kind::kString)) in.Expected("a path in single quotes");
  return ReadString(in);
}

}  // namespace

Insert ReadInsert(TokenStream& in) {
  in.Expect("INSERT");
  in.Expect("INTO");
  Insert insert = {ReadTableName(in)};
  insert.by_name = !in.Accept("BY", "POSITION") && in.Accept("BY", "NAME");
  if (!insert.by_name && in.At("(") && !AtQuery(in, 1) && in.Ahead().key != "("_key) {
    insert.columns = in.NameList();
  }
  if (!in.Accept("DEFAULT", "VALUES")) insert.query = ReadQuery(in);
  if (in.At("ON", "CONFLICT")) {
    in.FailAt(in.token(), "tables have no keys to conflict on; use MERGE", ErrorCode::kUnsupported);
  }
  return insert;
}

Delete ReadDelete(TokenStream& in) {
  if (in.Accept("TRUNCATE")) {
    in.Accept("TABLE");
    return {ReadTableName(in)};
  }
  in.Expect("DELETE");
  in.Expect("FROM");
  Delete statement = {ReadTableName(in), ReadAlias(in)};
  if (in.At("USING")) {
    in.FailAt(in.token(), "use WHERE EXISTS (...) or MERGE to delete by another table",
              ErrorCode::kUnsupported);
  }
  statement.where = ReadWhere(in);
  return statement;
}

Update ReadUpdate(TokenStream& in) {
  in.Expect("UPDATE");
  Update update = {ReadTableName(in), ReadAlias(in)};
  in.Expect("SET");
  update.assignments = in.List(ReadAssignment);
  if (in.At("FROM")) {
    in.FailAt(in.token(), "use MERGE to update from another table", ErrorCode::kUnsupported);
  }
  update.where = ReadWhere(in);
  return update;
}

Merge ReadMerge(TokenStream& in) {
  in.Expect("MERGE");
  in.Expect("INTO");
  Merge merge = {ReadTableName(in), ReadAlias(in)};
  in.Expect("USING");
  merge.source = ReadFrom(in);
  if (in.Accept("USING")) {
    merge.using_columns = in.NameList();
  } else {
    in.Expect("ON");
    merge.on = ReadExpression(in);
  }
  do {
    merge.clauses.push_back(ReadMergeClause(in));
  } while (in.At("WHEN"));
  return merge;
}

StatementNode ReadCopy(TokenStream& in) {
  in.Expect("COPY");
  QueryPtr query;
  if (in.Accept("(")) {
    query = ReadQuery(in);
    in.Expect(")");
    in.Expect("TO");
  } else {
    std::string table = ReadTableName(in);
    std::vector<std::string> columns;
    if (in.At("(")) columns = in.NameList();
    if (in.Accept("FROM")) {
      Expr path = in.Accept("STDIN") ? LiteralOf(Datum::Varchar("/dev/stdin")) : ReadCopyPath(in);
      return CopyFrom{std::move(table), std::move(columns), std::move(path), ReadCopyOptions(in)};
    }
    if (!in.Accept("TO")) in.Expected("FROM or TO");
    query = SelectFrom({TableName{std::move(table)}}, std::move(columns));
  }
  return CopyTo{std::move(query), ReadCopyPath(in), ReadCopyOptions(in)};
}

}  // namespace quern::internal::sql
