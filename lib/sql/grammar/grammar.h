// The rules of the grammar that more than one file needs. Each starts at its first token.
#pragma once

#include "sql/ast.h"
#include "sql/token_stream.h"

namespace quern::internal::sql {

template <typename... Args>
Expr CallOf(std::string_view name, Args... args) {
  Call call = {std::string(name)};
  call.args.reserve(sizeof...(args));
  (call.args.push_back(std::move(args)), ...);
  return {std::move(call)};
}
inline Expr LiteralOf(Datum value) { return {Literal{std::move(value)}}; }
inline Expr CastOf(Expr value, Type type, bool is_try = false, bool with_time_zone = false) {
  return {Cast{std::make_unique<Expr>(std::move(value)), type, is_try, with_time_zone}};
}

// operators.cc
Expr ReadExpression(TokenStream& in);
// Stops at comparisons, IN, LIKE and all that binds less tightly.
Expr ReadArithmetic(TokenStream& in);

// operands.cc
Expr ReadOperand(TokenStream& in);
// After a dot, throws if a call follows.
void RefuseChainedCall(const TokenStream& in);
// An expression, a query or a row, in parentheses.
Expr ReadParenthesized(TokenStream& in);

// stars.cc
Expr ReadStar(TokenStream& in, std::string table);
// COLUMNS(...), *COLUMNS(...) or UNPACK(COLUMNS(...)).
Expr ReadColumns(TokenStream& in);
// If `expr` is `* LIKE pattern` or the like, makes it the COLUMNS that it stands for.
void ReadAsColumnFilter(Expr& expr);

// calls.cc
Expr ReadCall(TokenStream& in);
OrderItem ReadOrderItem(TokenStream& in);
Window ReadWindow(TokenStream& in);

// lambdas.cc
// False, with no token taken, unless the call is of a function that takes a lambda.
bool ReadLambdaArguments(TokenStream& in, Call& call);
// The rest of [element FOR x IN list IF condition].
Expr ReadComprehension(TokenStream& in, Expr element);

// postgres.cc
// Takes the schema of pg_catalog.f(...) or information_schema.f(...), if that starts here.
void SkipSchemaOfCall(TokenStream& in);
// The symbol in OPERATOR(pg_catalog.symbol), if that starts here.
Token OperatorAhead(const TokenStream& in);
// Takes an operator, whether it is written like that or plainly.
Token TakeOperator(TokenStream& in);
// Whether COLLATE starts here, and names the one order that text has.
bool AtByteOrderCollation(const TokenStream& in);
// What follows :: or the AS of a cast: a type, or one of the catalog's such as regclass.
Expr ReadCastTarget(TokenStream& in, Expr value, bool is_try);
// ARRAY(query)
Expr ReadArrayOfQuery(TokenStream& in);
// value.key
Expr MemberOf(Expr value, std::string_view key);

// time_zones.cc
// Throws, pointing at `place`, unless the text shows which way to convert.
Expr AtTimeZone(const TokenStream& in, const Token& place, Expr time, Expr zone);

// literals.cc
Expr ReadNumber(TokenStream& in, bool negative);
Expr ReadString(TokenStream& in);
// Nothing, with no token taken, unless this is INTERVAL '1 day', DATE '2026-01-31' or the like.
std::optional<Expr> ReadTypedLiteral(TokenStream& in);

// types.cc
Type ReadType(TokenStream& in);
bool IsTypeName(Key word);
bool AtTimestampWithTimeZone(const TokenStream& in);

// queries.cc
// Whether it is a reserved word that starts a query.
bool StartsQuery(const Token& token);
// Whether any query starts at the current token, or at the one that is `ahead` after it.
bool AtQuery(const TokenStream& in, int ahead = 0);
QueryPtr ReadQuery(TokenStream& in);
// `((SELECT 1)` may go on as an expression, a join or a query. These are for the last.
bool ContinuesQuery(const Token& token);
QueryPtr ReadRestOfQuery(TokenStream& in, QueryPtr first);
// SELECT columns FROM source, or all of them if there are none.
QueryPtr SelectFrom(From source, std::vector<std::string> columns = {});

// select.cc
Select ReadSelect(TokenStream& in);
SelectItem ReadSelectItem(TokenStream& in);

// reshaping.cc
// PIVOT, UNPIVOT or SUMMARIZE as a query of its own.
bool StartsReshaping(const Token& token, const Token& next);
From ReadReshaping(TokenStream& in);
From ReadPivotOrUnpivotClause(TokenStream& in, From source);
// What follows USING SAMPLE or TABLESAMPLE.
From ReadSample(TokenStream& in, From source);

// from.cc
From ReadFrom(TokenStream& in);
// One table, subquery or parenthesized join.
From ReadFromItem(TokenStream& in);
TableName ReadQualifiedName(TokenStream& in);
// The name of a stored object, or of the one that the statement creates, changes or describes.
std::string ReadTableName(TokenStream& in);
std::string ReadTarget(TokenStream& in);
// Empty if there is none.
std::string ReadAlias(TokenStream& in);

// macros.cc
std::vector<Macro> ReadMacros(TokenStream& in);

// options.cc
// A bare word is text.
Expr ReadOptionValue(TokenStream& in);
Options ReadOptions(TokenStream& in);

// definitions.cc and changes.cc
using StatementNode = decltype(Statement::node);
StatementNode ReadCreate(TokenStream& in);
ShowCreate ReadShowCreate(TokenStream& in);  // After those two words.
Drop ReadDrop(TokenStream& in);
// policies.cc. What follows the word POLICY.
CreatePolicy ReadCreatePolicy(TokenStream& in, IfTaken if_taken);
DropPolicy ReadDropPolicy(TokenStream& in);
Alter ReadAlter(TokenStream& in);
Insert ReadInsert(TokenStream& in);
Delete ReadDelete(TokenStream& in);
StatementNode ReadUpdate(TokenStream& in);
Merge ReadMerge(TokenStream& in);
StatementNode ReadCopy(TokenStream& in);

// snapshots.cc
// Nothing, with no token taken, unless it is about a snapshot or a source, or is BACKUP.
std::optional<StatementNode> ReadSnapshotStatement(TokenStream& in);
// AT (SNAPSHOT => name), if that comes next.
void ReadAtClause(TokenStream& in, From& from);

}  // namespace quern::internal::sql
