// The syntax tree of statements.
#pragma once

#include "sql/query.h"

namespace quern::internal::sql {

// In an option list a bare word (`FORMAT csv`) is text, and a name alone (`HEADER`) is true.
using Options = std::vector<NamedExpr>;

struct ColumnDefinition {
  std::string name;
  Type type;
  bool not_null = false;
  std::optional<Expr> default_value;
  bool is_key = false;  // It says PRIMARY KEY.
};

// What CREATE does if the name is taken: the default, IF NOT EXISTS, or OR REPLACE.
enum class IfTaken { kFail, kKeep, kReplace };

// PARTITION BY unit(column).
struct Partition {
  std::string unit;
  std::string column;
};

struct CreateTable {
  std::string name;
  IfTaken if_taken = IfTaken::kFail;
  std::vector<ColumnDefinition> columns;  // Empty if there is a query.
  std::optional<Partition> partition_by;
  std::vector<std::string> cluster_by;
  Options options;
  QueryPtr query;
  std::vector<std::string> primary_key;
};

struct CreateRollup {
  std::string name;
  IfTaken if_taken = IfTaken::kFail;
  std::optional<std::vector<std::string>> cluster_by;
  Options options;
  QueryPtr query;
  std::string sql;        // The whole statement.
  size_t parameters = 0;  // How many values it needs.
};

struct CreateView {
  std::string name;
  IfTaken if_taken = IfTaken::kFail;
  std::string sql;  // A query, with the view's column names worked in. It is all there is to store.
};

// One overload of a macro.
struct Macro {
  struct Parameter {
    std::string name;
    std::optional<Type> type;
    std::optional<Expr> default_value;
  };
  std::vector<Parameter> parameters;
  // One of the two is set.
  std::optional<Expr> value;
  QueryPtr query;
};

struct CreateMacro {
  std::string name;
  IfTaken if_taken = IfTaken::kFail;
  std::string sql;  // All that follows the name, for ParseMacros. It is all there is to store.
};

struct CreatePolicy {
  std::string name;
  IfTaken if_taken = IfTaken::kFail;
  std::string table;
  std::string condition;  // The SQL of USING.
};

struct DropPolicy {
  std::string name;
  std::string table;
  bool if_exists = false;
};

enum class ObjectKind { kTable, kRollup, kView, kMacro };

struct Drop {
  ObjectKind kind = ObjectKind::kTable;
  std::string name;
  bool if_exists = false;
  bool force = false;
};

// ALTER TABLE. ALTER ROLLUP has only Rename, SetOptions and ClusterBy, and ALTER VIEW only Rename.
struct Alter {
  struct AddColumn {
    ColumnDefinition column;
    bool if_not_exists = false;
  };
  struct DropColumn {
    std::string column;
    bool if_exists = false;
  };
  struct RenameColumn {
    std::string column;
    std::string to;
  };
  struct SetType {
    std::string column;
    Type type;
  };
  struct SetDefault {
    std::string column;
    std::optional<Expr> value;  // None for DROP DEFAULT.
  };
  struct DropNotNull {
    std::string column;
  };
  struct Rename {
    std::string to;
  };
  struct SetOptions {  // SET (retention = '30 days'); RESET (retention) sets it to NULL.
    Options options;
    bool force = false;
  };
  struct ClusterBy {
    std::vector<std::string> columns;
  };
  struct DropEvents {
    Expr before;
  };
  struct AddKey {
    std::vector<std::string> columns;
  };
  struct DropKey {};

  ObjectKind kind = ObjectKind::kTable;
  std::string name;
  bool if_exists = false;
  std::variant<AddColumn, DropColumn, RenameColumn, SetType, SetDefault, DropNotNull, Rename,
               SetOptions, ClusterBy, DropEvents, AddKey, DropKey>
      action;
};

// ON CONFLICT, or INSERT OR IGNORE and INSERT OR REPLACE.
struct ConflictClause {
  std::vector<std::string> columns;  // Empty if it names none.
  bool updates = false;              // DO UPDATE, rather than DO NOTHING.
  // Empty for OR REPLACE, which assigns the columns that are inserted.
  std::vector<NamedExpr> assignments;
  std::optional<Expr> where;
};

struct Insert {
  std::string table;  // Or a rollup.
  std::vector<std::string> columns;
  bool by_name = false;
  QueryPtr query;  // Null for DEFAULT VALUES.
  std::string alias;
  std::optional<ConflictClause> on_conflict;
};

// Also TRUNCATE.
struct Delete {
  std::string table;
  std::string alias;
  std::optional<Expr> where;
  std::unique_ptr<From> using_tables;
};

// UPDATE ... FROM is a Merge.
struct Update {
  std::string table;
  std::string alias;
  std::vector<NamedExpr> assignments;
  std::optional<Expr> where;
};

struct Merge {
  struct Clause {
    enum class When { kMatched, kNotMatched, kNotMatchedBySource };
    enum class Action { kUpdate, kDelete, kInsert, kNothing };
    When when = When::kMatched;
    std::optional<Expr> condition;
    Action action = Action::kNothing;
    // Without columns, values go by position. Without values, the source's columns go by name.
    std::vector<std::string> columns;
    std::vector<Expr> values;
  };
  std::string table;
  std::string alias;
  From source;
  std::optional<Expr> on;
  std::vector<std::string> using_columns;  // In place of `on`.
  std::vector<Clause> clauses;
};

struct CopyFrom {
  std::string table;
  std::vector<std::string> columns;
  Expr path;  // STDIN is '/dev/stdin'.
  Options options;
};

// `COPY table TO` has the query that selects its columns.
struct CopyTo {
  QueryPtr query;
  Expr path;
  Options options;
};

struct Begin {
  bool read_only = false;
};

struct Commit {
  std::vector<Options> sources;  // WITH (source = ..., after = ..., position = ...), ...
};

struct Rollback {};
struct Checkpoint {};
struct CheckDatabase {};
struct ShowTables {};

struct Compact {
  std::string table;  // Empty for all.
};

struct Purge {
  std::string table;  // Empty for all.
};

struct Backup {
  Expr path;
  Options options;
};

struct CreateSnapshot {
  std::string name;
  IfTaken if_taken = IfTaken::kFail;
};

struct DropSnapshot {
  std::string name;
  bool if_exists = false;
};

// RESTORE TABLE table FROM SNAPSHOT snapshot.
struct Restore {
  std::string table;
  std::string snapshot;
};

struct AlterSource {
  Expr source;
  Options options;
};

struct DropSource {
  Expr source;
  bool if_exists = false;
};

struct Set {
  std::string name;           // In lower case.
  std::optional<Expr> value;  // None for RESET. A bare word is text.
};

struct ShowCreate {
  ObjectKind kind = ObjectKind::kTable;
  std::string name;
};

// SHOW setting.
struct Show {
  std::string name;  // In lower case.
};

// One of the two is set.
struct Describe {
  std::string name;
  QueryPtr query;
};

struct Explain {
  bool analyze = false;
  QueryPtr query;
};

struct Statement {
  std::variant<QueryPtr, Explain, Describe, ShowTables, ShowCreate, Show, Set, CreateTable,
               CreateRollup, CreateView, CreateMacro, CreatePolicy, DropPolicy, Drop, Alter, Insert,
               Delete, Update, Merge, CopyFrom, CopyTo, Begin, Commit, Rollback, Checkpoint,
               Compact, Purge, Backup, CheckDatabase, CreateSnapshot, DropSnapshot, Restore,
               AlterSource, DropSource>
      node;
  size_t parameters = 0;  // How many values it needs.
  // Where it lies in the text, without its semicolon.
  size_t offset = 0;
  size_t length = 0;
  // Of each parameter, without its $, in the order of first use. Empty unless they have names.
  std::vector<std::string> parameter_names;
  // What it creates, changes or describes, if that is one object.
  std::optional<TableName> target;
};

}  // namespace quern::internal::sql
