#include "plan/definition/create_statements.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/key_codec.h"
#include "catalog/layouts.h"
#include "plan/binder.h"
#include "plan/definition/rollup_query.h"
#include "plan/row_policy.h"
#include "sql/lexer.h"
#include "sql/parser.h"
#include "sql/token_stream.h"

namespace quern::internal {
namespace {

std::string DefaultClause(const ExprPtr& value) {
  if (value == nullptr) return "";
  const Expr& written = value->Calls("assign_cast") ? *value->args[0] : *value;
  const std::string text = ToSql(written, [](ColumnId) { return "now()"; });
  return written.is_call() ? Concat(" DEFAULT (", text, ")") : Concat(" DEFAULT ", text);
}

std::string OptionsClause(const Layout& layout, bool keep_events,
                          std::span<const std::string> more = {}) {
  std::vector<std::string> options;
  if (layout.retention) options.push_back(Concat("retention = '", *layout.retention, "'"));
  if (!keep_events) options.emplace_back("keep_events = false");
  options.insert(options.end(), more.begin(), more.end());
  return options.empty() ? "" : Concat(" WITH (", Join(options, ", "), ")");
}

std::vector<std::string> KeyOptions(const Table& table) {
  std::vector<std::string> options;
  if (!table.key) return options;
  const PrimaryKey& key = *table.key;
  if (key.on_conflict != OnConflict::kError) {
    options.push_back(Concat("on_conflict = '", NameOf(key.on_conflict), "'"));
  }
  if (key.version) {
    const Datum name = Datum::Varchar(table.columns[PositionOf(table, *key.version)].name);
    options.push_back("version = " + ToSql(*MakeConstant(name), [](ColumnId) { return ""; }));
  }
  if (key.index.retention)
    options.push_back(Concat("key_retention = '", *key.index.retention, "'"));
  return options;
}

std::string_view PartitionUnit(const TimeGrain& grain) {
  for (const std::string_view unit : {"hour", "day", "week", "month"}) {
    if (TimeGrain::Named(unit) == grain) return unit;
  }
  return "year";
}

std::string RollupClusterClause(const Table& table, const Rollup& rollup) {
  if (rollup.layout.cluster_by == InheritedClusterBy(rollup, table)) return "";
  std::vector<std::string> names;
  for (const ColumnId id : rollup.layout.cluster_by) {
    // An inherited key that the rollup does not show has no name to go by.
    const auto shown = std::ranges::find_if(rollup.outputs, [&](const Rollup::Output& output) {
      return output.expr->is_column() && output.expr->column == id;
    });
    if (shown != rollup.outputs.end()) names.push_back(sql::QuoteName(shown->name));
  }
  return Concat(" CLUSTER BY (", Join(names, ", "), ")");
}

// Whether the two store the same rows, and show the same values of them.
bool SameRollupQuery(const Rollup& a, const Rollup& b) {
  const auto same_states = [](const Rollup::StoredState& x, const Rollup::StoredState& y) {
    return SameState(x.state, y.state);
  };
  using std::ranges::equal;
  return SameInput(a, b) && equal(a.states, b.states, same_states) &&
         equal(a.keys, b.keys, SameExpr, &Rollup::Key::expr, &Rollup::Key::expr) &&
         equal(a.outputs, b.outputs, SameExpr, &Rollup::Output::expr, &Rollup::Output::expr);
}

bool MakesRollup(const std::string& statement, bool integer_division, const Table& table,
                 const Rollup& rollup) {
  RollupSource source = {.sql = statement, .integer_division = integer_division};
  for (const TableColumn& column : table.columns) {
    source.columns.push_back({column.stored.id, column.name, column.stored.type});
  }
  try {
    return SameRollupQuery(RebindRollup(source, table), rollup);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid && error.code() != ErrorCode::kSyntax) throw;
    return false;
  }
}

// The name that the word has now, if it stands for the policy's table or one of its columns.
std::optional<std::string_view> NameNow(std::string_view word, bool is_qualifier,
                                        const Table& table, const Policy& policy) {
  if (is_qualifier && SameName(word, policy.table_name)) return table.name;
  for (const auto& [id, name] : policy.columns) {
    if (SameName(word, name)) return table.columns[PositionOf(table, id)].name;
  }
  return std::nullopt;
}

// The condition, with the names that the table and its columns have now.
std::optional<std::string> ConditionNow(const Table& table, const Policy& policy) {
  using sql::operator""_key;
  std::string text;
  const char* copied = policy.condition.data();
  bool has_subquery = false;
  sql::Lexer lexer(policy.condition);
  for (sql::Token token = lexer.Next(); token.kind != sql::Token::Kind::kEnd;
       token = lexer.Next()) {
    has_subquery |= token.key == "SELECT"_key || token.key == "FROM"_key;
    const sql::Key next = sql::Lexer(lexer).Next().key;
    const bool is_quoted = token.kind == sql::Token::Kind::kQuotedName;
    if (!is_quoted && (token.kind != sql::Token::Kind::kWord || next == "("_key)) continue;
    const std::string word =
        is_quoted ? sql::TokenStream(token.text).Name("a name") : std::string(token.text);
    const std::optional<std::string_view> now = NameNow(word, next == "."_key, table, policy);
    if (!now || SameName(*now, word)) continue;
    text.append(copied, token.text.data()).append(sql::QuoteName(*now));
    copied = token.text.data() + token.text.size();
  }
  // In a subquery, the word may have meant a column of another table.
  if (has_subquery && copied != policy.condition.data()) return std::nullopt;
  return text.append(copied, policy.condition.data() + policy.condition.size());
}

}  // namespace

std::string SqlOfTable(const Table& table) {
  const auto name_of = [&](ColumnId id) {
    return sql::QuoteName(table.columns[PositionOf(table, id)].name);
  };
  std::vector<std::string> columns;
  for (const TableColumn& column : table.columns) {
    columns.push_back(Concat(sql::QuoteName(column.name), " ", column.stored.type,
                             column.not_null ? " NOT NULL" : "",
                             DefaultClause(column.default_value)));
  }
  if (table.key) {
    std::vector<std::string> key;
    std::ranges::transform(table.key->columns, std::back_inserter(key), name_of);
    columns.push_back(Concat("PRIMARY KEY (", Join(key, ", "), ")"));
  }
  std::string text =
      Concat("CREATE TABLE ", sql::QuoteName(table.name), " (", Join(columns, ", "), ")");
  if (table.time) {
    text += Concat(" PARTITION BY ", PartitionUnit(table.time->grain), "(", name_of(table.time->id),
                   ")");
  }
  std::vector<std::string> order;
  std::ranges::transform(table.events.cluster_by, std::back_inserter(order), name_of);
  if (!order.empty()) text += Concat(" CLUSTER BY (", Join(order, ", "), ")");
  return text + OptionsClause(table.events, table.keep_events, KeyOptions(table));
}

std::string SqlOfMacro(const View& macro) {
  return Concat("CREATE MACRO ", sql::QuoteName(macro.name), macro.sql);
}

std::string SqlOfView(const View& view) {
  return Concat("CREATE VIEW ", sql::QuoteName(view.name), " AS ", view.sql);
}

std::optional<std::string> SqlOfPolicy(const Table& table, const Policy& policy) {
  const std::optional<std::string> condition =
      HasColumnsOf(table, policy) ? ConditionNow(table, policy) : std::nullopt;
  if (!condition) return std::nullopt;
  const std::string text = Concat("CREATE POLICY ", sql::QuoteName(policy.name), " ON ",
                                  sql::QuoteName(table.name), " USING (", *condition, ")");
  return policy.integer_division
             ? Concat("SET integer_division = true; ", text, "; RESET integer_division")
             : text;
}

std::string SqlOfRollup(const Table& table, const Rollup& rollup) {
  const std::string head =
      Concat("CREATE ROLLUP ", sql::QuoteName(rollup.name), RollupClusterClause(table, rollup),
             OptionsClause(rollup.layout, true), " AS ");
  if (rollup.source != nullptr) {
    std::string written = head + WrittenRollupQuery(*rollup.source, table);
    if (MakesRollup(written, false, table, rollup)) return written;
    if (rollup.source->integer_division && MakesRollup(written, true, table, rollup)) {
      return Concat("SET integer_division = true; ", written, "; RESET integer_division");
    }
  }
  std::string derived = head + DerivedRollupQuery(rollup, table);
  if (MakesRollup(derived, false, table, rollup)) return derived;
  Fail(ErrorCode::kUnsupported, "no statement is known to make exactly rollup ",
       Quoted(rollup.name), " of the table as it is now; the nearest is ", derived);
}

}  // namespace quern::internal
