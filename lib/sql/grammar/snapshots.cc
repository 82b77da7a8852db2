// Snapshots, RESTORE, sources and BACKUP.
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

// A name or, as in AT (SNAPSHOT => ...), a string.
std::string ReadSnapshotName(TokenStream& in) {
  constexpr size_t kLongestName = 255;
  const Token first = in.token();
  std::string name = in.At(Token::Kind::kString) ? in.String() : in.Name("the snapshot's name");
  if (name.empty() || name.size() > kLongestName) {
    in.FailAt(first, Concat("a snapshot's name has 1 to ", kLongestName, " bytes"),
              ErrorCode::kInvalid);
  }
  return name;
}

CreateSnapshot ReadCreateSnapshot(TokenStream& in, IfTaken if_taken) {
  if (if_taken == IfTaken::kFail && in.Accept("IF", "NOT")) {
    in.Expect("EXISTS");
    if_taken = IfTaken::kKeep;
  }
  return {ReadSnapshotName(in), if_taken};
}

Restore ReadRestore(TokenStream& in) {
  in.Expect("TABLE");
  std::string table = ReadTableName(in);
  in.Expect("FROM");
  in.Expect("SNAPSHOT");
  return {std::move(table), ReadSnapshotName(in)};
}

}  // namespace

std::optional<StatementNode> ReadSnapshotStatement(TokenStream& in) {
  if (in.Accept("CREATE", "SNAPSHOT")) return ReadCreateSnapshot(in, IfTaken::kFail);
  if (in.At("CREATE", "OR") && in.Ahead(3).key == "SNAPSHOT"_key) {
    in.Accept("CREATE", "OR");
    in.Expect("REPLACE");
    in.Take();
    return ReadCreateSnapshot(in, IfTaken::kReplace);
  }
  if (in.Accept("DROP", "SNAPSHOT")) {
    const bool if_exists = in.Accept("IF", "EXISTS");
    return DropSnapshot{ReadSnapshotName(in), if_exists};
  }
  if (in.Accept("RESTORE")) return ReadRestore(in);
  if (in.Accept("ALTER", "SOURCE")) {
    Expr source = ReadOptionValue(in);
    in.Expect("SET");
    return AlterSource{std::move(source), ReadOptions(in)};
  }
  if (in.Accept("DROP", "SOURCE")) {
    const bool if_exists = in.Accept("IF", "EXISTS");
    return DropSource{ReadOptionValue(in), if_exists};
  }
  if (!in.Accept("BACKUP")) return std::nullopt;
  in.Expect("TO");
  Expr path = ReadExpression(in);
  return Backup{std::move(path), in.At("(") ? ReadOptions(in) : Options()};
}

void ReadAtClause(TokenStream& in, From& from) {
  // Without the arrow, these words are an alias and its columns.
  if (!in.At("AT", "(") || in.Ahead(3).key != "=>"_key || from.snapshot != nullptr) return;
  if (!std::holds_alternative<TableName>(from.source) &&
      !std::holds_alternative<TableCall>(from.source)) {
    in.FailAt(in.token(), "AT follows a table, a rollup, a view or a table function");
  }
  in.Accept("AT", "(");
  if (!in.Accept("SNAPSHOT", "=>")) {
    in.FailAt(in.token(), "history is kept only by CREATE SNAPSHOT; write AT (SNAPSHOT => 'name')",
              ErrorCode::kUnsupported);
  }
  from.snapshot = std::make_unique<Expr>(ReadExpression(in));
  in.Expect(")");
}

}  // namespace quern::internal::sql
