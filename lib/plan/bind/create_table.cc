// CREATE TABLE, and the columns and options that ALTER shares with it.
#include <algorithm>
#include <set>

#include "catalog/key_codec.h"
#include "column/interval.h"
#include "function/evaluate.h"
#include "plan/bind/assignment.h"
#include "plan/key_binder.h"
#include "sql/token.h"

namespace quern::internal {
namespace {

using bind::Invalid;

Datum OptionAs(const NamedValue& option, Type type, std::string_view example) {
  const ExprPtr value = MakeImplicitCast(MakeConstant(option.value), type);
  if (value == nullptr || !value->is_constant())
    Invalid(option.name, " is a value such as ", example, ", not ",
            Quoted(option.value.ToString()));
  return value->constant;
}

bool HasUnitM(std::string_view interval) {
  const auto is_letter = [&](size_t i) {
    return i < interval.size() && sql::IsLetter(interval[i]);
  };
  for (size_t i = 1; i < interval.size(); ++i) {
    if ((interval[i] == 'm' || interval[i] == 'M') && !is_letter(i - 1) && !is_letter(i + 1))
      return true;
  }
  return false;
}

// In an interval, `m` is minutes. As a retention, that would erase what was meant to stay for
// months. The unit is lost once text is cast, so each part of the value is looked at by itself.
void RefuseUnitM(const sql::Expr& value, Environment& environment, bool is_cast = true) {
  if (is_cast || value.As<sql::Literal>() != nullptr || value.As<sql::Parameter>() != nullptr) {
    const Datum part = BindConstant(value, environment);
    if (part.type() == TypeId::kVarchar && !part.is_null() &&
        HasUnitM(part.as<std::string_view>())) {
      Invalid("in the retention ", Quoted(part.ToString()),
              ", m could mean minutes or months; write the unit out");
    }
  }
  if (const auto* cast = value.As<sql::Cast>()) RefuseUnitM(*cast->value, environment);
  if (const auto* call = value.As<sql::Call>()) {
    for (const sql::Expr& arg : call->args) RefuseUnitM(arg, environment, /*is_cast=*/false);
  }
}

std::vector<NamedValue> BindLayoutOptions(const sql::Options& options, Environment& environment) {
  for (const sql::NamedExpr& option : options) {
    if (option.name.ends_with("retention")) RefuseUnitM(option.value, environment);
  }
  return BindOptions(options, environment);
}

std::optional<Datum> RetentionOf(const NamedValue& option, bool has_time) {
  const Datum length = OptionAs(option, TypeId::kInterval, "'7 days'");
  if (length.is_null()) return std::nullopt;
  if (!has_time)
    Invalid(option.name, " needs a time column; name it with PARTITION BY, as in day(ts)");
  const Interval parts = UnpackInterval(length.as<Int128>());
  if (length.as<Int128>() == 0 || parts.months < 0 || parts.days < 0 || parts.micros < 0) {
    Invalid(option.name, " is longer than zero, not ", length);
  }
  return length;
}

[[noreturn]] void FailToFindOption(const NamedValue& option, std::string_view owner,
                                   const std::vector<std::string>& known) {
  const std::string others = Join(std::span(known).first(known.size() - 1), ", ");
  Invalid(owner, " has no option ", Quoted(option.name), ", only ", others,
          others.empty() ? "" : " and ", known.back());
}

OnConflict OnConflictOf(const NamedValue& option) {
  const std::string name = option.value.is_null() ? "error" : AsciiLower(option.value.ToString());
  for (const OnConflict each : {OnConflict::kError, OnConflict::kIgnore, OnConflict::kReplace}) {
    if (name == NameOf(each)) return each;
  }
  Invalid("on_conflict is 'error', 'ignore' or 'replace', not ", Quoted(name));
}

std::optional<ColumnId> VersionColumnOf(const NamedValue& option, const Table& table) {
  if (option.value.is_null()) return std::nullopt;
  const TableColumn& column = ResolveColumn(table, option.value.ToString());
  const auto refuse = [&](const auto&... why) {
    Invalid("the version column ", Quoted(column.name), why...);
  };
  if (IsKeyColumn(table, column.stored.id)) refuse(" cannot be in the primary key");
  if (!CanBeVersion(column.stored.type)) {
    refuse(" must be a time, or a number of up to 64 bits, not ", column.stored.type);
  }
  if (!column.not_null) refuse(" must be NOT NULL");
  return column.stored.id;
}

void ApplyKeyOption(const NamedValue& option, Table& table) {
  if (!table.key) {
    if (option.value.is_null()) return;
    Invalid(option.name, " needs a primary key, and ", Quoted(table.name), " has none");
  }
  if (option.name == "on_conflict") {
    table.key->on_conflict = OnConflictOf(option);
  } else if (option.name == "version") {
    table.key->version = VersionColumnOf(option, table);
  } else {
    table.key->index.retention = RetentionOf(option, table.time.has_value());
  }
}

TimeColumn BindPartition(const sql::Partition& partition, Table& table) {
  const std::vector<std::string> units = {"hour", "day", "week", "month", "year"};
  const std::optional<TimeGrain> grain = TimeGrain::Named(partition.unit);
  if (!grain || std::ranges::find(units, partition.unit) == units.end()) {
    Invalid("PARTITION BY takes one of ", Join(units, ", "), "; not ", Quoted(partition.unit));
  }
  const StoredColumn& column = ResolveColumn(table, partition.column).stored;
  if (!IsTime(column.type)) {
    Invalid("the time column ", Quoted(partition.column), " must be a TIMESTAMP or a DATE, not ",
            column.type);
  }
  table.columns[column.id].not_null = true;
  return {column.id, *grain};
}

// A column of bare NULLs has no type to store.
Type StorableType(Type type) {
  if (type.id() == TypeId::kList) return Type::List(StorableType(type.element()));
  return type == TypeId::kNull ? TypeId::kInteger : type;
}

}  // namespace

TableColumn BindColumn(const sql::ColumnDefinition& definition, ColumnId id,
                       Environment& environment) {
  TableColumn column = {
      {id, definition.type, Datum::Null(definition.type)}, definition.name, definition.not_null};
  if (definition.default_value) {
    column.default_value = BindDefault(*definition.default_value, definition.type, environment);
    column.stored.absent = EvaluateConstant(*bind::DefaultFor(column, environment));
  }
  return column;
}

Table BindCreateTable(const sql::CreateTable& statement, Environment& environment,
                      const Schema& query_schema) {
  if (statement.columns.size() > bind::kMaxColumns) {
    Fail(ErrorCode::kLimit, "a table has at most ", bind::kMaxColumns, " columns");
  }
  Table table = {.name = statement.name};
  std::set<std::string> names;
  const auto add = [&](const sql::ColumnDefinition& definition) {
    if (!names.insert(AsciiLower(definition.name)).second) {
      Invalid(Quoted(table.name), " would have two columns named ", Quoted(definition.name),
              "; rename one");
    }
    table.columns.push_back(BindColumn(definition, table.next_column_id++, environment));
  };
  for (const sql::ColumnDefinition& definition : statement.columns) add(definition);
  for (const Field& field : query_schema) add({field.name, StorableType(field.type)});
  if (statement.partition_by) table.time = BindPartition(*statement.partition_by, table);
  table.events.cluster_by = BindClusterBy(statement.cluster_by, table);
  if (!statement.primary_key.empty()) {
    table.key = PrimaryKey{BindKeyColumns(statement.primary_key, table)};
    for (const ColumnId id : table.key->columns) table.columns[id].not_null = true;
  }
  ApplyTableOptions(statement.options, table, environment);
  return table;
}

void ApplyTableOptions(const sql::Options& options, Table& table, Environment& environment) {
  for (const NamedValue& option : BindLayoutOptions(options, environment)) {
    if (option.name == "retention") {
      table.events.retention = RetentionOf(option, table.time.has_value());
    } else if (option.name == "keep_events") {
      const Datum keep = OptionAs(option, TypeId::kBoolean, "false");
      table.keep_events = keep.is_null() || keep.as<int64_t>() != 0;
    } else if (option.name == "on_conflict" || option.name == "version" ||
               option.name == "key_retention") {
      ApplyKeyOption(option, table);
    } else {
      FailToFindOption(option, "a table",
                       {"retention", "keep_events", "on_conflict", "version", "key_retention"});
    }
  }
  if (table.key && table.key->on_conflict == OnConflict::kReplace && !table.keep_events) {
    Invalid(
        "on_conflict = 'replace' needs keep_events, since a rollup cannot give back the event to "
        "replace");
  }
}

void ApplyRollupOptions(const sql::Options& options, Rollup& rollup, Environment& environment) {
  for (const NamedValue& option : BindLayoutOptions(options, environment)) {
    if (option.name != "retention") FailToFindOption(option, "a rollup", {"retention"});
    rollup.layout.retention = RetentionOf(option, rollup.time.has_value());
  }
}

std::vector<ColumnId> BindClusterBy(std::span<const std::string> names, const Table& table) {
  std::vector<ColumnId> ids;
  if (names.empty()) return ids;
  for (const TableColumn* column : bind::ResolveTargets(table, names))
    ids.push_back(column->stored.id);
  return ids;
}

}  // namespace quern::internal
