// FROM: tables, files, table functions, subqueries and joins.
#include "base/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

TableCall ReadTableCall(TokenStream& in) {
  TableCall call = {AsciiLower(in.Name("a function name"))};
  in.Expect("(");
  if (in.Accept(")")) return call;
  do {
    const Key next = in.Ahead().key;
    if (in.At(Token::Kind::kWord) && (next == "="_key || next == ":="_key || next == "=>"_key)) {
      std::string name = AsciiLower(in.AnyName("an option"));
      in.Take();
      call.options.push_back(
          {std::move(name), in.At("ON") ? ReadOptionValue(in) : ReadExpression(in)});
    } else {
      call.args.push_back(ReadExpression(in));
    }
  } while (in.Accept(","));
  in.Expect(")");
  return call;
}

From ReadParenthesizedFrom(TokenStream& in) {
  in.Expect("(");
  From from = AtQuery(in) ? From{ReadQuery(in)} : ReadFrom(in);
  auto* query = std::get_if<QueryPtr>(&from.source);
  if (query != nullptr && from.alias.empty() && ContinuesQuery(in.token())) {
    *query = ReadRestOfQuery(in, std::move(*query));
  }
  in.Expect(")");
  return from;
}

// The words up to and including JOIN; nothing if no join starts here.
std::optional<Join::Kind> ReadJoinKind(TokenStream& in) {
  using enum Join::Kind;
  Join::Kind kind = kInner;
  if (in.Accept("JOIN")) return kind;
  if (in.Accept("LEFT")) {
    kind = kLeft;
  } else if (in.Accept("RIGHT")) {
    kind = kRight;
  } else if (in.Accept("FULL")) {
    kind = kFull;
  } else if (!in.At("INNER") && !in.At("SEMI") && !in.At("ANTI")) {
    return std::nullopt;
  }
  if (kind != kInner) in.Accept("OUTER");
  if (kind == kInner) in.Accept("INNER");
  if (kind <= kLeft && (in.At("SEMI") || in.At("ANTI"))) {
    kind = in.Take().key == "SEMI"_key ? kSemi : kAnti;
  }
  in.Expect("JOIN");
  return kind;
}

From JoinOf(Join join, From left, From right) {
  join.left = std::make_unique<From>(std::move(left));
  join.right = std::make_unique<From>(std::move(right));
  return {std::move(join)};
}

void ReadJoinCondition(TokenStream& in, Join& join) {
  if (in.Accept("ON")) {
    join.on = ReadExpression(in);
  } else if (in.Accept("USING")) {
    join.using_columns = in.NameList();
  } else {
    in.Expected("ON or USING");
  }
}

From ReadJoins(TokenStream& in, TokenStream::Nesting& nesting) {
  From left = ReadFromItem(in);
  while (true) {
    const Token start = in.token();
    Join join = {.natural = in.Accept("NATURAL")};
    join.asof = !join.natural && in.Accept("ASOF");
    const bool cross = !join.natural && !join.asof && in.Accept("CROSS", "JOIN");
    if (!cross) {
      const std::optional<Join::Kind> kind = ReadJoinKind(in);
      if (!kind && (join.natural || join.asof)) in.Expected("JOIN");
      if (!kind) return left;
      if (join.asof && *kind > Join::Kind::kLeft) in.FailAt(start, "an ASOF JOIN is inner or LEFT");
      join.kind = *kind;
    }
    nesting.Wrap();
    From right = ReadFromItem(in);
    if (!cross && !join.natural) ReadJoinCondition(in, join);
    left = JoinOf(std::move(join), std::move(left), std::move(right));
  }
}

// Words that are names elsewhere, but would swallow a clause if they were taken for an alias.
bool StartsClause(const Token& token) {
  switch (token.key) {
    case "SEMI"_key:
    case "ANTI"_key:
    case "ASOF"_key:
    case "POSITIONAL"_key:
    case "PIVOT"_key:
    case "UNPIVOT"_key:
    case "TABLESAMPLE"_key:
    case "COLLATE"_key:
    case "GLOB"_key:
    case "FILL"_key:
    case "SET"_key:
    case "RETURNING"_key:
      return true;
    default:
      return false;
  }
}

void ReadAliases(TokenStream& in, From& from) {
  if (std::string alias = ReadAlias(in); !alias.empty()) {
    from.alias = std::move(alias);
    if (in.At("(")) from.column_aliases = in.NameList();
  }
}

}  // namespace

TableName ReadQualifiedName(TokenStream& in) {
  // information_schema names the database too, and tools repeat it: quern.main.t.
  const std::string_view first = in.token().text;
  if ((SameName(first, "quern") || first == "\"quern\"") && in.Ahead().key == "."_key &&
      in.Ahead(3).key == "."_key) {
    in.Take();
    in.Take();
  }
  std::string name = in.Name("a table name");
  if (!in.Accept(".")) return {std::move(name)};
  std::string table = in.AnyName("a table name");
  if (SameName(name, "main") || SameName(name, "public"))
    return {std::move(table), SchemaName::kMain};
  if (SameName(name, "temp") || SameName(name, "pg_temp"))
    return {std::move(table), SchemaName::kTemp};
  return {Concat(name, ".", table)};
}

std::string ReadTableName(TokenStream& in) {
  if (in.At("TEMP", ".") || in.At("PG_TEMP", "."))
    in.FailAt(in.token(), "this is only for stored tables", ErrorCode::kUnsupported);
  return ReadQualifiedName(in).name;
}

std::string ReadTarget(TokenStream& in) { return in.target().emplace(ReadQualifiedName(in)).name; }

std::string ReadAlias(TokenStream& in) {
  if (in.At("ANY", "JOIN") || in.At("ANY", "LEFT") || in.At("ANY", "INNER") ||
      in.At("ANY", "RIGHT")) {
    in.FailAt(in.token(),
              "there is no ANY JOIN; use SEMI JOIN, or keep one row for each key with DISTINCT ON",
              ErrorCode::kUnsupported);
  }
  if (in.Accept("AS") || (in.AtName() && !StartsClause(in.token()))) return in.AnyName("an alias");
  return "";
}

From ReadFromItem(TokenStream& in) {
  in.Accept("LATERAL");
  SkipSchemaOfCall(in);
  From from = {.offset = in.NodeOffset()};
  if (in.At("(")) {
    from = ReadParenthesizedFrom(in);
  } else if (in.At(Token::Kind::kString)) {
    from.source = TableFile{in.String()};
  } else if (in.AtName() && in.Ahead().key == "("_key) {
    TableCall call = ReadTableCall(in);
    call.with_ordinality = in.Accept("WITH", "ORDINALITY");
    from.source = std::move(call);
  } else {
    from.source = ReadQualifiedName(in);
  }
  ReadAtClause(in, from);
  ReadAliases(in, from);
  ReadAtClause(in, from);
  if (!in.At("PIVOT") && !in.At("UNPIVOT") && !in.At("TABLESAMPLE")) return from;
  TokenStream::Nesting nesting(in, /*wraps_previous=*/true);
  while (in.At("PIVOT") || in.At("UNPIVOT") || in.At("TABLESAMPLE")) {
    nesting.Wrap();
    from = in.Accept("TABLESAMPLE") ? ReadSample(in, std::move(from))
                                    : ReadPivotOrUnpivotClause(in, std::move(from));
    ReadAliases(in, from);
  }
  return from;
}

From ReadFrom(TokenStream& in) {
  TokenStream::Nesting nesting(in);
  From from = ReadJoins(in, nesting);
  while (in.Accept(",")) {
    nesting.Wrap();
    from = JoinOf({}, std::move(from), ReadJoins(in, nesting));
  }
  return from;
}

}  // namespace quern::internal::sql
