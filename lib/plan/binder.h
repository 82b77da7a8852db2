// Gives syntax trees their meaning: resolves names, checks types and makes plans. Mistakes are
// kInvalid. Nothing that is returned points into the syntax tree.
#pragma once

#include "plan/plan.h"
#include "sql/ast.h"

namespace quern::internal {

class ParameterTypes;

struct NamedValue {
  std::string name;  // In lower case.
  Datum value;
};

// The rows of a table function, a file or a system table.
struct TableSource {
  std::string label;  // For EXPLAIN.
  Schema schema;
  std::function<SourcePtr(std::vector<size_t> positions)> open;  // As in SourceNode.
  double rows = 0;                                               // An estimate.
};

// What a name in FROM stands for. One of `table`, `view` and `source` is set.
struct NamedRelation {
  std::shared_ptr<const Table> table;
  const Rollup* rollup = nullptr;   // Set if the name is that of this rollup of `table`.
  std::optional<std::string> view;  // CreateView::sql.
  std::optional<TableSource> source;
};

// All that one run of a statement can see.
class Environment {
 public:
  virtual ~Environment() = default;

  // Also asked for "information_schema.tables" and the like.
  virtual std::optional<NamedRelation> FindRelation(std::string_view name) = 0;
  // Among the connection's temporary tables and views, which hide stored ones.
  virtual std::optional<NamedRelation> FindTemporary(std::string_view /*name*/) {
    return std::nullopt;
  }
  // Its CreateMacro::sql.
  virtual std::optional<std::string> FindMacro(std::string_view /*name*/, bool /*or_temporary*/) {
    return std::nullopt;
  }
  // From now on stored names mean what they did in this named snapshot or, if the name is empty,
  // what they do today. Returns what the last call was given. Use it through ReadingAt.
  virtual std::string ReadAt(std::string snapshot);
  // To suggest one.
  virtual std::vector<std::string> RelationNames() = 0;

  // range(10), read_csv('a.csv', header = false), or a host's. Throws if there is none.
  virtual TableSource CallTableFunction(std::string_view name, std::vector<Datum> args,
                                        std::vector<NamedValue> options) = 0;
  // FROM 'a.csv'.
  virtual TableSource ReadFile(std::string_view path) = 0;
  // A call of the host's scalar function of this name, or null if it has none.
  virtual ExprPtr CallHostFunction(std::string_view name, std::span<const ExprPtr> args) = 0;

  // The binder asks for these two only if the statement uses them, and makes them constants.
  virtual Datum Parameter(size_t index) = 0;
  virtual int64_t Now() = 0;
  // The value of current_tenant(): a VARCHAR, which is NULL unless the connection is a tenant's.
  virtual Datum Tenant() { return Datum::Null(TypeId::kVarchar); }
  // Null unless the statement is being described, with no values for its parameters.
  virtual ParameterTypes* parameter_types() { return nullptr; }

  virtual const PlanOptions& options() = 0;

  // All rows of a query that has just been bound. Only for a subquery where no plan can hold it: in
  // DELETE, UPDATE or a constant.
  virtual std::vector<Batch> Run(Query query) = 0;
};

// While it lives, the environment reads a named snapshot, or the present if the name is empty.
class ReadingAt {
 public:
  ReadingAt(Environment& environment, std::string snapshot)
      : environment_(environment), outer_(environment.ReadAt(std::move(snapshot))) {}
  ReadingAt(const ReadingAt&) = delete;
  ReadingAt& operator=(const ReadingAt&) = delete;
  ~ReadingAt() { environment_.ReadAt(std::move(outer_)); }

 private:
  Environment& environment_;
  std::string outer_;
};

Query BindQuery(const sql::Query& query, Environment& environment);

// An expression without columns; converted as for a column of `type`, if that is given.
Datum BindConstant(const sql::Expr& expr, Environment& environment,
                   std::optional<Type> type = std::nullopt);
std::vector<NamedValue> BindOptions(const sql::Options& options, Environment& environment);

// Throws if the macro has a built-in function's name, or its body has a name that means nothing.
// `names_table_function` says whether the environment has a built-in table function of its name.
void CheckMacro(const sql::CreateMacro& statement, bool names_table_function,
                Environment& environment);
// Throws if the query of a view is wrong. That of a stored view cannot name temporary objects.
void CheckView(const sql::CreateView& statement, bool is_temporary, Environment& environment);

// Throws, suggesting the nearest name, if there is no such column.
const TableColumn& ResolveColumn(const Table& table, std::string_view name);

// Changing rows. In expressions of a table, columns are stored ids. NOT NULL is the writer's to
// check.

// The condition of the rows to delete; null for all.
ExprPtr BindDelete(const sql::Delete& statement, const Table& table, Environment& environment);

struct BoundUpdate {
  ExprPtr where;                // Null for all rows.
  std::vector<ExprPtr> values;  // For each of the table's columns: itself, unless it is assigned.
};
BoundUpdate BindUpdate(const sql::Update& statement, const Table& table, Environment& environment);

// The rows to add, with all of the table's columns in order.
Query BindInsert(const sql::Insert& statement, const Table& table, Environment& environment);

struct BoundMerge {
  // The positions of the outputs of `changes`. The first two are booleans, both true for an update.
  static constexpr size_t kDeletes = 0;
  static constexpr size_t kAppends = 1;
  static constexpr size_t kFirstKey = 2;

  // The table's columns that the conditions read. Rows that agree in these have the same fate.
  std::vector<ExprPtr> keys;
  // A row for each change: the two flags, the old row's keys, and all columns of the new row.
  Query changes;
};
BoundMerge BindMerge(const sql::Merge& statement, const Table& table, Environment& environment);

// Like BindInsert, for rows from elsewhere: `names` says which column each output of `rows` goes
// to.
Query FitToTable(Query rows, std::span<const std::string> names, const Table& table,
                 Environment& environment);
// A query of all that `source` has.
Query QueryOf(TableSource source);

// Defining tables. Ids of tables and rollups are left at 0 for the catalog to give.

// Columns get the stored ids 0, 1, 2 and so on. For CREATE TABLE AS, pass the schema of its query,
// and then the query to FitToTable.
Table BindCreateTable(const sql::CreateTable& statement, Environment& environment,
                      const Schema& query_schema = {});
// For ADD COLUMN: `stored.absent` is the default's value now.
TableColumn BindColumn(const sql::ColumnDefinition& definition, ColumnId id,
                       Environment& environment);
// For TableColumn::default_value. It may hold the column kNowColumn, which stands for now().
ExprPtr BindDefault(const sql::Expr& value, Type type, Environment& environment);
inline constexpr ColumnId kNowColumn = 0;
// What a row that leaves out `column` gets, as an expression without columns. Never null.
ExprPtr DefaultOf(const TableColumn& column, int64_t now);

struct BoundRollup {
  std::shared_ptr<const Table> table;
  Rollup rollup;  // Its keys and then its states have the ids 0, 1, 2 and so on.
};
BoundRollup BindCreateRollup(const sql::CreateRollup& statement, Environment& environment);
// The same without the statement's name, CLUSTER BY and options, which ALTER ROLLUP can change.
BoundRollup BindRollupQuery(const sql::CreateRollup& statement, Environment& environment);
// BindRollupQuery of a stored statement, for the types that the table's columns have now.
Rollup RebindRollup(const RollupSource& source, const Table& table);

// For CREATE and ALTER. An option that is not named stays as it is.
void ApplyTableOptions(const sql::Options& options, Table& table, Environment& environment);
void ApplyRollupOptions(const sql::Options& options, Rollup& rollup, Environment& environment);
std::vector<ColumnId> BindClusterBy(std::span<const std::string> names, const Table& table);
std::vector<ColumnId> BindClusterBy(std::span<const std::string> names, const Rollup& rollup);
// The order of a rollup that names none: those of the table's cluster columns that are keys.
std::vector<ColumnId> InheritedClusterBy(const Rollup& rollup, const Table& table);

}  // namespace quern::internal
