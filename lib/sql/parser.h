// SQL text to syntax trees. What does not parse is kSyntax, with its line, column and a caret; what
// is past a limit is kLimit.
#pragma once

#include <string_view>

#include "sql/ast.h"

namespace quern::internal::sql {

// Expressions and queries nest this deep at most, and chains of operators or joins make a tree no
// higher than kMaxChain, so whatever walks one may recurse. Chains of AND, OR and UNION, and lists
// of any kind, are flat.
inline constexpr int kMaxDepth = 200;
inline constexpr int kMaxChain = 600;
inline constexpr size_t kMaxStatementBytes = size_t{64} << 20;
inline constexpr size_t kMaxParameters = 1'000'000;
inline constexpr size_t kMaxMacroParameters = 100;
inline constexpr size_t kMaxGroupingSets = 4096;

// Every statement of `text`. They are separated by semicolons, and there may be none.
std::vector<Statement> Parse(std::string_view text);

// These take all of `text`.
QueryPtr ParseQuery(std::string_view text);
Expr ParseExpression(std::string_view text);
Type ParseType(std::string_view text);
std::vector<Macro> ParseMacros(std::string_view text);

// The length of the first statement with its semicolon, or nothing if it has not ended yet. It does
// not throw.
std::optional<size_t> FindStatementEnd(std::string_view text);

// Whether each statement is a query, EXPLAIN, DESCRIBE or SHOW. It goes by the words alone, so the
// text need not parse, and it does not throw.
bool HasOnlyQueries(std::string_view text);

// A name as SQL text: in double quotes, unless it needs none.
std::string QuoteName(std::string_view name);

}  // namespace quern::internal::sql
