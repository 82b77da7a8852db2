#include "dump.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "print.h"
#include "terminal.h"

namespace quern::shell {
namespace {

std::string Enclosed(std::string_view text, char quote) {
  std::string out(1, quote);
  for (const char c : text) out.append(c == quote ? 2 : 1, c);
  return out + quote;
}

std::string BlobLiteral(std::string_view bytes) {
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  std::string out = "X'";
  for (const uint8_t byte : bytes) out += {kHexDigits[byte / 16], kHexDigits[byte % 16]};
  return out + '\'';
}

// The literal stays on one line and has no control characters, so a terminal or an editor that
// changes line ends cannot change the value.
std::string TextLiteral(std::string_view text) {
  if (Harmless(text) == text) return Enclosed(text, '\'');
  std::string escaped;
  for (const char c : text) {
    const char letter = c == '\n' ? 'n' : c == '\r' ? 'r' : c == '\t' ? 't' : c;
    escaped.append(letter != c || c == '\\' ? 1 : 0, '\\') += letter;
  }
  if (Harmless(escaped) == escaped) return "E" + Enclosed(escaped, '\'');
  return "decode(" + BlobLiteral(text) + ")";
}

// An expression that gives exactly this value when it is inserted into a column of its type.
std::string Literal(const Result& result, size_t row, size_t column) {
  if (result.IsNull(row, column)) return "NULL";
  const Type type = result.column_type(column);
  if (type == TypeId::kBlob) return BlobLiteral(result.Get<std::string_view>(row, column));
  if (type.id() == TypeId::kList) {
    const Result list = result.Elements(row, column);
    std::string out = "[";
    for (size_t i = 0; i < list.row_count(); ++i) {
      out += (i == 0 ? "" : ", ") + Literal(list, i, 0);
    }
    return out + "]::" + type.ToString();
  }
  const std::string_view text = result.Text(row, column);
  // Floats go through text, which keeps NaN, infinities and the sign of zero.
  const bool is_exact = IsNumber(type) && type != TypeId::kDouble && type != TypeId::kReal;
  return is_exact || type == TypeId::kBoolean ? std::string(text) : TextLiteral(text);
}

std::string Lower(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = static_cast<char>(std::tolower(static_cast<uint8_t>(c)));
  return out;
}

// How surely a statement uses a table, view or macro, going by its words alone.
enum class Mention { kNone, kAnywhere, kAsTableOrCall };

Mention MentionOf(std::string_view name, std::string_view sql) {
  const std::string text = " " + Lower(sql) + " ";
  const std::string quoted = Enclosed(Lower(name), '"');
  const std::string word = quoted.substr(1, quoted.size() - 2);
  const auto is_letter = [](uint8_t c) { return std::isalnum(c) != 0 || c == '_' || c > 127; };
  Mention mention = Mention::kNone;
  for (size_t at = text.find(word, 1); at < text.size() - word.size();
       at = text.find(word, at + 1)) {
    if (is_letter(text[at - 1]) || is_letter(text[at + word.size()])) continue;
    const std::string_view before(text.data(), text.find_last_not_of(" \t\r\n\"", at - 1) + 1);
    if (before.ends_with("from") || before.ends_with("join") || text[at + word.size()] == '(') {
      return Mention::kAsTableOrCall;
    }
    mention = Mention::kAnywhere;
  }
  return mention;
}

struct Definition {
  enum class Kind { kTable, kMacro, kView };

  Kind kind;
  std::string name;
  std::string sql;  // Whole statements. A table's include its rollups.
};

// Each must be created after those that it uses. So the next is always the one that least seems to
// use any that are left.
std::vector<size_t> CreationOrder(const std::vector<Definition>& definitions) {
  using Kind = Definition::Kind;
  std::map<size_t, std::map<size_t, Mention>> mentions;  // Among those that are left.
  for (size_t i = 0; i < definitions.size(); ++i) {
    std::map<size_t, Mention>& used = mentions[i];
    for (size_t other = 0; other < definitions.size(); ++other) {
      const bool may_use =
          definitions[i].kind != Kind::kTable || definitions[other].kind == Kind::kMacro;
      if (other == i || !may_use) continue;
      const Mention mention = MentionOf(definitions[other].name, definitions[i].sql);
      if (mention != Mention::kNone) used[other] = mention;
    }
  }
  std::vector<size_t> order;
  while (!mentions.empty()) {
    const auto next = std::ranges::min_element(mentions, {}, [](const auto& entry) {
      Mention surest = Mention::kNone;
      for (const auto& used : entry.second) surest = std::max(surest, used.second);
      return surest;
    });
    order.push_back(next->first);
    mentions.erase(next);
    for (auto& entry : mentions) entry.second.erase(order.back());
  }
  return order;
}

// With its semicolon, which a comment at the end of the last line would swallow.
std::string Terminated(std::string sql) {
  return sql += StatementLength(sql + ";") > 0 ? ";\n" : "\n;\n";
}

void WriteSql(std::string_view sql) {
  if (isatty(STDOUT_FILENO) == 0) return Write(sql);
  for (size_t end = sql.find('\n'); end != std::string_view::npos; end = sql.find('\n')) {
    Write(Harmless(sql.substr(0, end)) + '\n');
    sql.remove_prefix(end + 1);
  }
}

class Dumper {
 public:
  explicit Dumper(Connection& connection) : connection_(connection) {}

  void Run(std::string_view only_table) {
    const Result tables = connection_.Query(
        "SELECT name, keep_events, complete_from FROM quern_tables() "
        "WHERE $1 = '' OR lower(name) = lower($1) ORDER BY name",
        {only_table});
    if (!only_table.empty() && tables.row_count() == 0) {
      throw Error(ErrorCode::kInvalid, "there is no table " + Enclosed(only_table, '"'));
    }
    RefuseHiddenTables();
    std::vector<Definition> definitions;
    for (const std::string_view name : tables.Column<std::string_view>(0)) {
      std::string sql = ShowCreate("TABLE", name);
      for (const std::string& rollup : RollupsOf(name)) sql += ShowCreate("ROLLUP", rollup);
      definitions.push_back({Definition::Kind::kTable, std::string(name), std::move(sql)});
    }
    if (only_table.empty()) {
      for (const std::string& name :
           Names("SELECT name FROM quern_macros() WHERE NOT \"temporary\" ORDER BY 1")) {
        definitions.push_back({Definition::Kind::kMacro, name, ShowCreate("MACRO", name)});
      }
      for (const std::string& name :
           Names("SELECT table_name FROM information_schema.tables WHERE "
                 "table_type = 'VIEW' AND table_schema = 'main' ORDER BY 1")) {
        definitions.push_back({Definition::Kind::kView, name, ShowCreate("VIEW", name)});
      }
    }

    // One transaction, so that a dump that was cut off restores nothing.
    Write("BEGIN;\n");
    for (const size_t i : CreationOrder(definitions)) WriteSql(definitions[i].sql);
    for (size_t row = 0; row < tables.row_count(); ++row) {
      WarnOfLostHistory(tables, row);
      DumpRows(tables.Text(row, 0));
    }
    DumpPolicies(only_table);
    Write(only_table.empty() ? "COMMIT" + SourcePositions() + ";\n" : "COMMIT;\n");
  }

 private:
  std::vector<std::string> Names(const std::string& query) {
    const Result result = connection_.Query(query);
    const std::span<const std::string_view> names = result.Column<std::string_view>(0);
    return {names.begin(), names.end()};
  }

  std::vector<std::string> RollupsOf(std::string_view table) {
    return Names("SELECT name FROM quern_rollups() WHERE table_name = " + Enclosed(table, '\'') +
                 " ORDER BY 1");
  }

  std::string ShowCreate(std::string_view kind, std::string_view name) {
    const std::string sql = "SHOW CREATE " + std::string(kind) + " main." + Enclosed(name, '"');
    return Terminated(std::string(connection_.Query(sql).Text(0, 0)));
  }

  // kept_events would read the temporary one.
  void RefuseHiddenTables() {
    const std::vector<std::string> hidden = Names(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = 'temp' AND "
        "lower(table_name) IN (SELECT lower(name) FROM quern_tables())");
    if (hidden.empty()) return;
    throw Error(ErrorCode::kInvalid, "the temporary " + Enclosed(hidden[0], '"') +
                                         " hides a stored table; drop or rename it before .dump");
  }

  void WarnOfLostHistory(const Result& tables, size_t row) {
    const bool keeps_events = tables.Get<bool>(row, 1);
    if (keeps_events && tables.IsNull(row, 2)) return;
    std::string rollups;
    for (const std::string& rollup : RollupsOf(tables.Text(row, 0))) {
      rollups += (rollups.empty() ? "" : ", ") + Enclosed(rollup, '"');
    }
    if (rollups.empty()) return;
    WarnOfOmission("any history of " + Enclosed(tables.Text(row, 0), '"') +
                   (keeps_events ? " before " + std::string(tables.Text(row, 2)) : "") +
                   ", whose events are gone and which only rollups hold (" + rollups +
                   "); BACKUP keeps it");
  }

  static void WarnOfOmission(const std::string& what) {
    const std::string text = Harmless(what);
    Write("-- Not in this dump: " + text + '\n');
    std::fputs(("warning: not in this dump: " + text + '\n').c_str(), stderr);
  }

  void DumpRows(std::string_view table) {
    constexpr size_t kStatementBytes = size_t{64} << 10;
    const std::string opening = "INSERT INTO " + Enclosed(table, '"') + " VALUES";
    std::string values;
    const auto flush = [&] {
      if (!values.empty()) WriteSql(opening + values + ";\n");
      values.clear();
    };
    ResultStream rows = connection_.Stream("FROM kept_events(" + Enclosed(table, '\'') + ")");
    while (const std::optional<Result> piece = rows.Next()) {
      for (size_t r = 0; r < piece->row_count(); ++r) {
        values += values.empty() ? "\n(" : ",\n(";
        for (size_t c = 0; c < piece->column_count(); ++c) {
          values += (c == 0 ? "" : ", ") + Literal(*piece, r, c);
        }
        values += ')';
        if (values.size() >= kStatementBytes) flush();
      }
    }
    flush();
  }

  // A policy may read other tables and views, so they come last.
  void DumpPolicies(std::string_view only_table) {
    const Result policies = connection_.Query(
        "SELECT statement, name, table_name FROM quern_policies() "
        "WHERE $1 = '' OR lower(table_name) = lower($1) ORDER BY table_name, name",
        {only_table});
    for (size_t row = 0; row < policies.row_count(); ++row) {
      if (!policies.IsNull(row, 0)) {
        WriteSql(Terminated(std::string(policies.Text(row, 0))));
        continue;
      }
      WarnOfOmission("the policy " + Enclosed(policies.Text(row, 1), '"') + " of " +
                     Enclosed(policies.Text(row, 2), '"') + ", whose names have changed");
    }
  }

  std::string SourcePositions() {
    const Result sources = connection_.Query(
        "SELECT source, position FROM quern_sources() WHERE position > 0 ORDER BY source");
    std::string out;
    for (size_t i = 0; i < sources.row_count(); ++i) {
      out += (i == 0 ? " WITH\n" : ",\n") + ("(source = " + Literal(sources, i, 0)) +
             ", after = 0, position = " + Literal(sources, i, 1) + ")";
    }
    return out;
  }

  Connection& connection_;
};

}  // namespace

void Dump(Connection& connection, std::string_view table) {
  if (connection.in_transaction()) return Dumper(connection).Run(table);
  // Within a transaction, every query reads the same snapshot.
  connection.Query("BEGIN");
  try {
    Dumper(connection).Run(table);
  } catch (...) {
    connection.Query("ROLLBACK");
    throw;
  }
  connection.Query("ROLLBACK");
}

}  // namespace quern::shell
