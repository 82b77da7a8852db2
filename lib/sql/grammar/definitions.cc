// CREATE, DROP and ALTER.
#include "base/text.h"
#include "sql/grammar/grammar.h"
#include "sql/parser.h"

namespace quern::internal::sql {
namespace {

ObjectKind ReadObjectKind(TokenStream& in) {
  if (in.Accept("TABLE")) return ObjectKind::kTable;
  if (in.Accept("VIEW")) return ObjectKind::kView;
  if (in.Accept("ROLLUP") || in.Accept("MATERIALIZED", "VIEW")) return ObjectKind::kRollup;
  if (in.Accept("MACRO") || in.Accept("FUNCTION")) return ObjectKind::kMacro;
  if (in.At("INDEX") || in.At("UNIQUE")) {
    in.FailAt(in.token(), "indexes are automatic; CLUSTER BY sets the order of a table's rows",
              ErrorCode::kUnsupported);
  }
  in.Expected("TABLE, ROLLUP, VIEW or MACRO");
}

bool AcceptIfNotExists(TokenStream& in) {
  if (!in.Accept("IF", "NOT")) return false;
  in.Expect("EXISTS");
  return true;
}

std::string ReadNewName(TokenStream& in) {
  if (in.At("MAIN", ".") || in.At("PUBLIC", ".")) return ReadTableName(in);
  std::string name = in.Name("a name");
  if (in.At("."))
    in.FailAt(in.token(), "main and temp are the only schemas", ErrorCode::kUnsupported);
  return name;
}

[[noreturn]] void RefuseConstraint(const TokenStream& in) {
  in.FailAt(in.token(), "NOT NULL and PRIMARY KEY are the only constraints",
            ErrorCode::kUnsupported);
}

// [CONSTRAINT name] PRIMARY KEY. The name is not kept.
bool AcceptPrimaryKey(TokenStream& in) {
  const bool is_named = in.Accept("CONSTRAINT");
  if (is_named) in.Name("a name");
  if (in.Accept("PRIMARY", "KEY")) return true;
  if (is_named) RefuseConstraint(in);
  return false;
}

ColumnDefinition ReadColumnDefinition(TokenStream& in) {
  if (in.At("FOREIGN", "KEY") || in.At("UNIQUE", "(") || in.At("CHECK", "(")) RefuseConstraint(in);
  ColumnDefinition column = {in.Name("a column name"), ReadType(in)};
  while (true) {
    if (in.Accept("NOT")) {
      in.Expect("NULL");
      column.not_null = true;
    } else if (!column.default_value && in.Accept("DEFAULT")) {
      column.default_value = ReadArithmetic(in);
    } else if (!column.is_key && AcceptPrimaryKey(in)) {
      column.is_key = true;
    } else if (in.At("UNIQUE") || in.At("CHECK") || in.At("REFERENCES")) {
      RefuseConstraint(in);
    } else if (!in.Accept("NULL")) {
      return column;
    }
  }
}

Partition ReadPartition(TokenStream& in) {
  in.Expect("BY");
  if (in.Ahead().key != "("_key) in.Expected("a unit and the time column, such as day(ts)");
  Partition partition = {AsciiLower(in.Name("a unit of time"))};
  in.Expect("(");
  partition.column = in.Name("the time column");
  in.Expect(")");
  return partition;
}

std::vector<std::string> ReadClusterBy(TokenStream& in) {
  in.Expect("BY");
  if (in.Accept("(", ")")) return {};
  return in.At("(") ? in.NameList() : std::vector{in.Name("a column name")};
}

CreateTable ReadCreateTable(TokenStream& in, CreateTable table) {
  if (in.Accept("(")) {
    do {
      const Token first = in.token();
      std::vector<std::string> key;
      if (AcceptPrimaryKey(in)) {
        key = in.NameList();
      } else if (table.columns.emplace_back(ReadColumnDefinition(in)).is_key) {
        key = {table.columns.back().name};
      }
      if (key.empty()) continue;
      if (!table.primary_key.empty()) {
        in.FailAt(first,
                  "a table has one primary key; for several columns, write PRIMARY KEY (a, b)",
                  ErrorCode::kInvalid);
      }
      table.primary_key = std::move(key);
    } while (in.Accept(",") && !in.At(")"));
    if (table.columns.empty()) in.Expected("a column");
    in.Expect(")");
  }
  while (true) {
    if (!table.partition_by && in.Accept("PARTITION")) {
      table.partition_by = ReadPartition(in);
    } else if (table.cluster_by.empty() && in.Accept("CLUSTER")) {
      table.cluster_by = ReadClusterBy(in);
    } else if (table.options.empty() && in.Accept("WITH")) {
      table.options = ReadOptions(in);
    } else {
      break;
    }
  }
  if (table.columns.empty()) {
    if (!in.Accept("AS")) in.Expected("columns in parentheses, or AS and a query");
    table.query = ReadQuery(in);
  }
  return table;
}

CreateRollup ReadCreateRollup(TokenStream& in, const Token& first, CreateRollup rollup) {
  while (true) {
    if (!rollup.cluster_by && in.Accept("CLUSTER")) {
      rollup.cluster_by = ReadClusterBy(in);
    } else if (rollup.options.empty() && in.Accept("WITH")) {
      rollup.options = ReadOptions(in);
    } else {
      break;
    }
  }
  in.Expect("AS");
  rollup.query = ReadQuery(in);
  rollup.sql = in.TextFrom(first);
  rollup.parameters = in.parameters();
  return rollup;
}

CreateView ReadCreateView(TokenStream& in, CreateView view) {
  std::vector<std::string> columns;
  if (in.At("(")) columns = in.NameList();
  in.Expect("AS");
  const Token first = in.token();
  ReadQuery(in);
  if (in.parameters() > 0) in.FailAt(first, "a view cannot have parameters", ErrorCode::kInvalid);
  view.sql = in.TextFrom(first);
  if (columns.empty()) return view;
  for (std::string& column : columns) column = QuoteName(column);
  view.sql = Concat("SELECT * FROM (", view.sql, ") AS ", QuoteName(view.name), "(",
                    internal::Join(columns, ", "), ")");
  return view;
}

using AlterAction = decltype(Alter::action);

AlterAction ReadAlterColumn(TokenStream& in) {
  in.Accept("COLUMN");
  std::string column = in.Name("a column name");
  if (in.Accept("SET", "DEFAULT")) return Alter::SetDefault{std::move(column), ReadExpression(in)};
  if (in.Accept("DROP", "DEFAULT")) return Alter::SetDefault{std::move(column)};
  if (in.Accept("DROP", "NOT")) {
    in.Expect("NULL");
    return Alter::DropNotNull{std::move(column)};
  }
  in.Accept("SET", "DATA");
  if (!in.Accept("TYPE")) in.Expected("TYPE, SET DEFAULT, DROP DEFAULT or DROP NOT NULL");
  return Alter::SetType{std::move(column), ReadType(in)};
}

AlterAction ReadAlterOfTable(TokenStream& in) {
  if (in.Accept("ALTER")) return ReadAlterColumn(in);
  if (in.Accept("ADD")) {
    if (AcceptPrimaryKey(in)) return Alter::AddKey{in.NameList()};
    in.Accept("COLUMN");
    const bool if_not_exists = AcceptIfNotExists(in);
    const Token first = in.token();
    ColumnDefinition column = ReadColumnDefinition(in);
    if (column.is_key) {
      in.FailAt(first, "add the column first, fill it, and then ADD PRIMARY KEY",
                ErrorCode::kUnsupported);
    }
    return Alter::AddColumn{std::move(column), if_not_exists};
  }
  if (in.Accept("RENAME")) {
    in.Accept("COLUMN");
    std::string column = in.Name("a column name");
    in.Expect("TO");
    return Alter::RenameColumn{std::move(column), in.Name("a column name")};
  }
  if (!in.Accept("DROP")) in.Expected("ADD, ALTER, DROP, RENAME, SET, RESET or CLUSTER BY");
  if (in.Accept("PRIMARY", "KEY")) return Alter::DropKey{};
  if (in.Accept("EVENTS")) {
    in.Expect("BEFORE");
    return Alter::DropEvents{ReadExpression(in)};
  }
  in.Accept("COLUMN");
  const bool if_exists = in.Accept("IF", "EXISTS");
  return Alter::DropColumn{in.Name("a column name"), if_exists};
}

AlterAction ReadAlterAction(TokenStream& in, ObjectKind kind) {
  if (in.Accept("RENAME", "TO")) return Alter::Rename{ReadNewName(in)};
  if (kind == ObjectKind::kView) in.Expected("RENAME TO");
  if (in.Accept("SET")) {
    return Alter::SetOptions{ReadOptions(in), kind == ObjectKind::kRollup && in.Accept("FORCE")};
  }
  if (in.Accept("CLUSTER")) return Alter::ClusterBy{ReadClusterBy(in)};
  if (in.Accept("RESET")) {
    Options nulls;
    for (const std::string& name : in.NameList())
      nulls.push_back({AsciiLower(name), LiteralOf(Datum())});
    return Alter::SetOptions{std::move(nulls)};
  }
  if (kind == ObjectKind::kRollup) in.Expected("RENAME TO, SET, RESET or CLUSTER BY");
  return ReadAlterOfTable(in);
}

}  // namespace

StatementNode ReadCreate(TokenStream& in) {
  const Token first = in.token();
  in.Expect("CREATE");
  IfTaken if_taken = in.Accept("OR", "REPLACE") ? IfTaken::kReplace : IfTaken::kFail;
  if (in.Accept("POLICY")) return ReadCreatePolicy(in, if_taken);
  const Token lifetime = in.token();
  bool is_temporary = in.Accept("TEMP") || in.Accept("TEMPORARY") || in.Accept("LOCAL", "TEMP") ||
                      in.Accept("LOCAL", "TEMPORARY");
  const ObjectKind kind = ReadObjectKind(in);
  if (if_taken == IfTaken::kFail && AcceptIfNotExists(in)) if_taken = IfTaken::kKeep;
  if (in.Accept("TEMP", ".") || in.Accept("PG_TEMP", ".")) is_temporary = true;
  std::string name = ReadNewName(in);
  in.target() = {name, is_temporary ? SchemaName::kTemp : SchemaName::kMain};
  if (kind == ObjectKind::kRollup && is_temporary) {
    in.FailAt(lifetime, "a rollup cannot be temporary", ErrorCode::kUnsupported);
  }
  if (kind == ObjectKind::kMacro) {
    const Token definition = in.token();
    ReadMacros(in);
    return CreateMacro{std::move(name), if_taken, std::string(in.TextFrom(definition))};
  }
  if (kind == ObjectKind::kTable) return ReadCreateTable(in, {std::move(name), if_taken});
  if (kind == ObjectKind::kRollup) return ReadCreateRollup(in, first, {std::move(name), if_taken});
  return ReadCreateView(in, {std::move(name), if_taken});
}

ShowCreate ReadShowCreate(TokenStream& in) { return {ReadObjectKind(in), ReadTarget(in)}; }

Drop ReadDrop(TokenStream& in) {
  in.Expect("DROP");
  Drop drop = {ReadObjectKind(in)};
  if (drop.kind == ObjectKind::kMacro) in.Accept("TABLE");
  drop.if_exists = in.Accept("IF", "EXISTS");
  drop.name = ReadTarget(in);
  drop.force = drop.kind == ObjectKind::kRollup && in.Accept("FORCE");
  return drop;
}

Alter ReadAlter(TokenStream& in) {
  in.Expect("ALTER");
  if (in.At("MACRO") || in.At("FUNCTION")) {
    in.FailAt(in.token(), "change a macro with CREATE OR REPLACE MACRO", ErrorCode::kUnsupported);
  }
  const ObjectKind kind = ReadObjectKind(in);
  const bool if_exists = in.Accept("IF", "EXISTS");
  return {kind, ReadTarget(in), if_exists, ReadAlterAction(in, kind)};
}

}  // namespace quern::internal::sql
