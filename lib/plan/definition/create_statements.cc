#include "plan/definition/create_statements.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"
#include "plan/binder.h"
#include "plan/definition/rollup_query.h"
#include "sql/parser.h"

namespace quern::internal {
namespace {

std::string DefaultClause(const ExprPtr& value) {
  if (value == nullptr) return "";
  const Expr& written = value->Calls("assign_cast") ? *value->args[0] : *value;
  const std::string text = ToSql(written, [](ColumnId) { return "now()"; });
  return written.is_call() ? Concat(" DEFAULT (", text, ")") : Concat(" DEFAULT ", text);
}

std::string OptionsClause(const Layout& layout, bool keep_events) {
  std::vector<std::string> options;
  if (layout.retention) options.push_back(Concat("retention = '", *layout.retention, "'"));
  if (!keep_events) options.emplace_back("keep_events = false");
  return options.empty() ? "" : Concat(" WITH (", Join(options, ", "), ")");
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
  std::string text =
      Concat("CREATE TABLE ", sql::QuoteName(table.name), " (", Join(columns, ", "), ")");
  if (table.time) {
    text += Concat(" PARTITION BY ", PartitionUnit(table.time->grain), "(", name_of(table.time->id),
                   ")");
  }
  std::vector<std::string> order;
  std::ranges::transform(table.events.cluster_by, std::back_inserter(order), name_of);
  if (!order.empty()) text += Concat(" CLUSTER BY (", Join(order, ", "), ")");
  return text + OptionsClause(table.events, table.keep_events);
}

std::string SqlOfMacro(const View& macro) {
  return Concat("CREATE MACRO ", sql::QuoteName(macro.name), macro.sql);
}

std::string SqlOfView(const View& view) {
  return Concat("CREATE VIEW ", sql::QuoteName(view.name), " AS ", view.sql);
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
