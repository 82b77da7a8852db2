#include "sql/parser.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

bool AtStatementEnd(const TokenStream& in) { return in.At(";") || in.At(Token::Kind::kEnd); }

void SkipTransactionWords(TokenStream& in) {
  in.Take();
  if (!in.Accept("TRANSACTION")) in.Accept("WORK");
}

Begin ReadBegin(TokenStream& in) {
  SkipTransactionWords(in);
  return {!in.Accept("READ", "WRITE") && in.Accept("READ", "ONLY")};
}

Commit ReadCommit(TokenStream& in) {
  SkipTransactionWords(in);
  return in.Accept("WITH") ? Commit{in.List(ReadOptions)} : Commit();
}

Set ReadSet(TokenStream& in) {
  const bool reset = in.Take().key == "RESET"_key;
  Set set = {AsciiLower(in.Name("a setting"))};
  if (reset) return set;
  if (!in.Accept("TO")) in.Expect("=");
  if (!in.Accept("DEFAULT")) set.value = ReadOptionValue(in);
  return set;
}

Describe ReadDescribe(TokenStream& in) {
  in.Take();
  if (AtQuery(in) || in.At("(")) return {.query = ReadQuery(in)};
  if (in.At(Token::Kind::kString) || in.Ahead().key == "("_key || in.Ahead().key == "AT"_key) {
    return {.query = SelectFrom(ReadFromItem(in))};
  }
  in.Accept("TABLE");
  return {ReadTarget(in)};
}

[[noreturn]] void RefuseStatement(const TokenStream& in) {
  const std::vector<std::string> verbs = {
      "SELECT", "WITH",  "VALUES",   "INSERT",     "UPDATE",  "DELETE",  "MERGE",    "COPY",
      "CREATE", "DROP",  "ALTER",    "TRUNCATE",   "BEGIN",   "COMMIT",  "ROLLBACK", "SET",
      "RESET",  "SHOW",  "DESCRIBE", "CHECKPOINT", "COMPACT", "EXPLAIN", "BACKUP",   "PURGE",
      "CHECK",  "PIVOT", "UNPIVOT",  "SUMMARIZE",  "RESTORE"};
  if (in.token().key == 0) in.Expected("a statement");
  if (in.At("PIVOT") || in.At("UNPIVOT") || in.At("SUMMARIZE")) {
    in.FailAt(in.Ahead(), "expected a table or a query");
  }
  in.RefuseAbsentSyntax();
  in.FailAt(in.token(), Concat("no statement starts with ", Quoted(in.token().text),
                               Suggestion(in.token().text, verbs)));
}

StatementNode ReadStatement(TokenStream& in) {
  if (AtQuery(in) || in.At("(")) return ReadQuery(in);
  if (in.At("INSERT")) return ReadInsert(in);
  if (in.At("BEGIN") || in.At("START", "TRANSACTION")) return ReadBegin(in);
  if (in.At("COMMIT") || in.At("END")) return ReadCommit(in);
  if (in.At("ROLLBACK") || in.At("ABORT")) {
    SkipTransactionWords(in);
    return Rollback{};
  }
  if (in.At("DELETE") || in.At("TRUNCATE")) return ReadDelete(in);
  if (in.At("UPDATE")) return ReadUpdate(in);
  if (in.At("MERGE")) return ReadMerge(in);
  if (in.At("COPY")) return ReadCopy(in);
  if (std::optional<StatementNode> node = ReadSnapshotStatement(in)) return *std::move(node);
  if (in.At("CREATE")) return ReadCreate(in);
  if (in.Accept("DROP", "POLICY")) return ReadDropPolicy(in);
  if (in.At("DROP")) return ReadDrop(in);
  if (in.At("ALTER")) return ReadAlter(in);
  if (in.At("SET") || in.At("RESET")) return ReadSet(in);
  if (in.At("DESCRIBE") || in.At("DESC")) return ReadDescribe(in);
  if (in.Accept("EXPLAIN")) return Explain{in.Accept("ANALYZE"), ReadQuery(in)};
  if (in.Accept("SHOW", "TABLES")) return ShowTables{};
  if (in.Accept("SHOW", "CREATE")) return ReadShowCreate(in);
  if (in.Accept("SHOW")) return Show{AsciiLower(in.Name("TABLES, CREATE or a setting"))};
  if (in.Accept("CHECKPOINT")) return Checkpoint{};
  if (in.Accept("COMPACT")) return Compact{AtStatementEnd(in) ? "" : ReadTableName(in)};
  if (in.Accept("PURGE")) return Purge{AtStatementEnd(in) ? "" : ReadTableName(in)};
  if (in.Accept("CHECK")) {
    in.Expect("DATABASE");
    return CheckDatabase{};
  }
  RefuseStatement(in);
}

template <typename Rule>
auto ReadWhole(std::string_view text, Rule rule) {
  TokenStream in(text);
  auto tree = rule(in);
  if (!in.At(Token::Kind::kEnd)) in.Expected("the end of the text");
  return tree;
}

}  // namespace

std::vector<Statement> Parse(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const size_t skipped = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  TokenStream in(text.substr(skipped), skipped);
  std::vector<Statement> statements;
  while (true) {
    in.StartStatement();
    if (in.Accept(";")) continue;
    if (in.At(Token::Kind::kEnd)) return statements;
    const Token first = in.token();
    StatementNode node = ReadStatement(in);
    if (!AtStatementEnd(in)) in.Expected("the end of the statement");
    statements.push_back({std::move(node), in.parameters(), skipped + in.OffsetOf(first),
                          in.TextFrom(first).size(), in.parameter_names(), in.target()});
  }
}

QueryPtr ParseQuery(std::string_view text) { return ReadWhole(text, ReadQuery); }
Expr ParseExpression(std::string_view text) { return ReadWhole(text, ReadExpression); }
std::vector<Macro> ParseMacros(std::string_view text) { return ReadWhole(text, ReadMacros); }
Type ParseType(std::string_view text) { return ReadWhole(text, ReadType); }

std::optional<size_t> FindStatementEnd(std::string_view text) {
  Lexer lexer(text);
  for (Token token = lexer.Next(); token.kind != Token::Kind::kEnd; token = lexer.Next()) {
    if (token.key == ";"_key) return token.text.data() + 1 - text.data();
  }
  return std::nullopt;
}

bool HasOnlyQueries(std::string_view text) {
  constexpr std::array kOtherStarts = {"("_key,       "EXPLAIN"_key,   "DESCRIBE"_key,
                                       "DESC"_key,    "SHOW"_key,      "PIVOT"_key,
                                       "UNPIVOT"_key, "SUMMARIZE"_key, ";"_key};
  // In other dialects, these words turn a statement that starts with WITH or SELECT into a write.
  constexpr std::array kWrites = {"INTO"_key, "UPDATE"_key, "DELETE"_key};
  Lexer lexer(text);
  bool is_first = true;
  for (Token token = lexer.Next(); token.kind != Token::Kind::kEnd; token = lexer.Next()) {
    if (is_first && !StartsQuery(token) && std::ranges::count(kOtherStarts, token.key) == 0) {
      return false;
    }
    if (std::ranges::count(kWrites, token.key) > 0) return false;
    is_first = token.key == ";"_key;
  }
  return true;
}

std::string QuoteName(std::string_view name) {
  const Token token = Lexer(name).Next();
  if (token.kind == Token::Kind::kWord && token.text == name && !IsReserved(token.key) &&
      token.key != "CONSTRAINT"_key && token.key != "INTERVAL"_key &&
      !SameName(name.substr(0, 8), "current_")) {
    return std::string(name);
  }
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace quern::internal::sql
