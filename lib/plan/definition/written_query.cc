#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "column/text.h"
#include "plan/definition/rollup_query.h"
#include "sql/lexer.h"
#include "sql/parser.h"

namespace quern::internal {
namespace {

using sql::Token;
using sql::operator""_key;

// The tokens after the statement's AS.
std::vector<Token> QueryTokensOf(std::string_view statement) {
  std::vector<Token> tokens;
  sql::Lexer lexer(statement);
  bool is_query = false;
  int depth = 0;
  for (Token token = lexer.Next(); token.kind != Token::Kind::kEnd; token = lexer.Next()) {
    if (is_query) tokens.push_back(token);
    depth += (token.key == "("_key) - (token.key == ")"_key);
    is_query |= depth == 0 && token.key == "AS"_key;
  }
  return tokens;
}

const sql::From& TableOfRollupQuery(const sql::Query& query) {
  const sql::From* from = std::get<sql::Select>(query.body).from.get();
  while (const auto* join = std::get_if<sql::Join>(&from->source)) from = join->left.get();
  return *from;
}

// The first and last of the tokens that name the table and its aliases.
std::pair<size_t, size_t> FindTableTokens(std::span<const Token> tokens, const sql::From& from) {
  const auto is = [&](size_t i, sql::Key key) { return i < tokens.size() && tokens[i].key == key; };
  size_t first = 0;
  while (is(first, "("_key)) ++first;
  for (int depth = 0; first < tokens.size(); ++first) {
    depth += is(first, "("_key) - is(first, ")"_key);
    if (depth == 0 && is(first, "FROM"_key) && !is(first - 1, "DISTINCT"_key)) break;
  }
  for (++first; is(first, "("_key);) ++first;
  size_t last = first;
  while (is(last + 1, "."_key)) last += 2;
  if (!from.alias.empty()) last += is(last + 1, "AS"_key) ? 2 : 1;
  if (!from.column_aliases.empty()) last += 2 * from.column_aliases.size() + 1;
  return {first, last};
}

// In lower case, and without quotes.
std::set<std::string> NamesAmong(std::span<const Token> tokens) {
  std::set<std::string> names;
  for (const Token& token : tokens) {
    if (token.kind == Token::Kind::kWord) names.insert(AsciiLower(token.text));
    if (token.kind != Token::Kind::kQuotedName) continue;
    names.insert(AsciiLower(sql::ParseExpression(token.text).As<sql::ColumnName>()->column));
  }
  return names;
}

// What the query calls each of the table's columns, up to the last that is called otherwise now. A
// column that it knows nothing of must not take a name that it uses for something else.
std::vector<std::string> ColumnAliasesFor(const RollupSource& source, const Table& table,
                                          const sql::From& from, std::span<const Token> tokens) {
  std::set<std::string> taken = NamesAmong(tokens);
  std::map<ColumnId, std::string> known;
  for (size_t i = 0; i < source.columns.size(); ++i) {
    const bool has_alias = i < from.column_aliases.size();
    const std::string& name = has_alias ? from.column_aliases[i] : source.columns[i].name;
    if (taken.contains(AsciiLower(name))) known[source.columns[i].id] = name;
  }
  std::vector<std::string> aliases;
  size_t needed = 0;
  for (const TableColumn& column : table.columns) {
    const auto found = known.find(column.stored.id);
    std::string name = found != known.end() ? found->second : column.name;
    while (found == known.end() && !taken.insert(AsciiLower(name)).second) name += '_';
    aliases.push_back(sql::QuoteName(name));
    if (name != column.name) needed = aliases.size();
  }
  aliases.resize(needed);
  return aliases;
}

// Gives the value of each parameter of a statement, in the order in which they are met.
class ParameterWriter {
 public:
  explicit ParameterWriter(std::span<const Datum> values) : values_(values) {}

  std::string Write(std::string_view parameter) {
    const Datum& value = values_[PositionOf(parameter)];
    std::string text = ToSql(*MakeConstant(value), [](ColumnId) { return ""; });
    if (value.type() == TypeId::kVarchar || value.type() == TypeId::kNull) return text;
    return Concat("CAST(", text, " AS ", value.type(), ")");
  }

 private:
  size_t PositionOf(std::string_view parameter) {
    if (parameter == "?") return unnamed_++;
    if (const std::optional<int64_t> number = ParseBigInt(parameter.substr(1))) return *number - 1;
    return named_.try_emplace(AsciiLower(parameter), named_.size()).first->second;
  }

  std::span<const Datum> values_;
  size_t unnamed_ = 0;
  std::map<std::string, size_t> named_;
};

}  // namespace

std::string WrittenRollupQuery(const RollupSource& source, const Table& table) {
  const std::vector<sql::Statement> statements = sql::Parse(source.sql);
  const sql::From& from =
      TableOfRollupQuery(*std::get<sql::CreateRollup>(statements.at(0).node).query);
  const std::vector<Token> tokens = QueryTokensOf(source.sql);

  const std::string& written_name = std::get<sql::TableName>(from.source).name;
  const std::vector<std::string> aliases = ColumnAliasesFor(source, table, from, tokens);
  std::string table_text = sql::QuoteName(table.name);
  const auto [first, last] = FindTableTokens(tokens, from);
  const auto qualifies = std::ranges::count(tokens, "."_key, &Token::key) > 0;
  if (!from.alias.empty() || !aliases.empty() || (qualifies && written_name != table.name)) {
    table_text += Concat(" AS ", sql::QuoteName(from.alias.empty() ? written_name : from.alias));
  }
  if (!aliases.empty()) table_text += Concat("(", Join(aliases, ", "), ")");

  // The options before the query may have had parameters too.
  ParameterWriter parameters(source.parameters);
  sql::Lexer head(source.sql);
  for (Token token = head.Next(); token.text.data() != tokens[0].text.data(); token = head.Next()) {
    if (token.kind == Token::Kind::kParameter) parameters.Write(token.text);
  }

  std::string text;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (i > 0) text.append(tokens[i - 1].text.end(), tokens[i].text.begin());
    if (i == first) {
      // In FROM"t", only the quotes kept the words apart.
      text += Concat(sql::IsLetter(text.back()) ? " " : "", table_text);
      i = last;
      if (i + 1 < tokens.size() && tokens[i].text.end() == tokens[i + 1].text.begin() &&
          tokens[i + 1].kind != Token::Kind::kSymbol) {
        text += ' ';
      }
    } else if (tokens[i].kind == Token::Kind::kParameter) {
      text += Concat("(", parameters.Write(tokens[i].text), ")");
    } else {
      text += tokens[i].text;
    }
  }
  return text;
}

}  // namespace quern::internal
