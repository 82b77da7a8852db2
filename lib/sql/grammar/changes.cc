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

void AddAssignments(std::vector<NamedExpr> assignments, Merge::Clause& clause) {
  for (NamedExpr& assignment : assignments) {
    clause.columns.push_back(std::move(assignment.name));
    clause.values.push_back(std::move(assignment.value));
  }
}

void ReadMergeUpdate(TokenStream& in, Merge::Clause& clause) {
  clause.action = Merge::Clause::Action::kUpdate;
  if (in.Accept("BY", "NAME") || !in.Accept("SET") || in.Accept("*")) return;
  AddAssignments(in.List(ReadAssignment), clause);
}

// The rest of an UPDATE, after FROM.
Merge ReadUpdateFrom(TokenStream& in, Update update) {
  Merge merge = {std::move(update.table), std::move(update.alias), ReadFrom(in), ReadWhere(in)};
  if (!merge.on) merge.on = LiteralOf(Datum::Boolean(true));
  merge.clauses.push_back({.action = Merge::Clause::Action::kUpdate});
  AddAssignments(std::move(update.assignments), merge.clauses[0]);
  return merge;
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

// After ON CONFLICT.
ConflictClause ReadConflictClause(TokenStream& in) {
  ConflictClause clause;
  if (in.At("(")) clause.columns = in.NameList();
  in.Expect("DO");
  if (in.Accept("NOTHING")) return clause;
  if (!in.Accept("UPDATE")) in.Expected("NOTHING or UPDATE");
  in.Expect("SET");
  clause.updates = true;
  clause.assignments = in.List(ReadAssignment);
  clause.where = ReadWhere(in);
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
  const Token modifier = in.token();
  std::optional<ConflictClause> shorthand;
  if (in.Accept("OR")) {
    shorthand = ConflictClause{.updates = in.Accept("REPLACE")};
    if (!shorthand->updates && !in.Accept("IGNORE")) in.Expected("IGNORE or REPLACE");
  }
  in.Expect("INTO");
  Insert insert = {ReadTarget(in)};
  if (in.Accept("AS")) insert.alias = in.Name("an alias");
  insert.by_name = !in.Accept("BY", "POSITION") && in.Accept("BY", "NAME");
  if (!insert.by_name && in.At("(") && !AtQuery(in, 1) && in.Ahead().key != "("_key) {
    insert.columns = in.NameList();
  }
  if (!in.Accept("DEFAULT", "VALUES")) insert.query = ReadQuery(in);
  if (shorthand && shorthand->updates && insert.by_name) {
    in.FailAt(modifier,
              "OR REPLACE does not go with BY NAME; list the columns, or use ON CONFLICT DO UPDATE",
              ErrorCode::kUnsupported);
  }
  insert.on_conflict = std::move(shorthand);
  if (!insert.on_conflict && in.Accept("ON", "CONFLICT"))
    insert.on_conflict = ReadConflictClause(in);
  return insert;
}

Delete ReadDelete(TokenStream& in) {
  if (in.Accept("TRUNCATE")) {
    in.Accept("TABLE");
    return {ReadTarget(in)};
  }
  in.Expect("DELETE");
  in.Expect("FROM");
  Delete statement = {ReadTarget(in), ReadAlias(in)};
  if (in.Accept("USING")) statement.using_tables = std::make_unique<From>(ReadFrom(in));
  statement.where = ReadWhere(in);
  return statement;
}

StatementNode ReadUpdate(TokenStream& in) {
  in.Expect("UPDATE");
  Update update = {ReadTarget(in), ReadAlias(in)};
  in.Expect("SET");
  update.assignments = in.List(ReadAssignment);
  if (in.Accept("FROM")) return ReadUpdateFrom(in, std::move(update));
  update.where = ReadWhere(in);
  return update;
}

Merge ReadMerge(TokenStream& in) {
  in.Expect("MERGE");
  in.Expect("INTO");
  Merge merge = {ReadTarget(in), ReadAlias(in)};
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
    TableName table = ReadQualifiedName(in);
    std::vector<std::string> columns;
    if (in.At("(")) columns = in.NameList();
    if (in.Accept("FROM")) {
      Expr path = in.Accept("STDIN") ? LiteralOf(Datum::Varchar("/dev/stdin")) : ReadCopyPath(in);
      in.target() = table;
      return CopyFrom{std::move(table.name), std::move(columns), std::move(path),
                      ReadCopyOptions(in)};
    }
    if (!in.Accept("TO")) in.Expected("FROM or TO");
    query = SelectFrom({std::move(table)}, std::move(columns));
  }
  return CopyTo{std::move(query), ReadCopyPath(in), ReadCopyOptions(in)};
}

}  // namespace quern::internal::sql
