#include "command.h"

#include <algorithm>
#include <charconv>

#include "errors.h"
#include "quern/connection.hpp"
#include "scanner.h"
#include "text.h"

namespace quern::server {
namespace {

bool AcceptAny(Scanner& in, std::initializer_list<std::string_view> choices) {
  return std::ranges::any_of(choices, [&](std::string_view words) { return in.Accept(words); });
}

command::Library ClassifyForLibrary(Scanner in) {
  using enum command::Library::Kind;
  if (AcceptAny(in, {"select", "with", "values", "from", "(", "pivot", "unpivot", "summarize",
                     "describe", "desc", "show"})) {
    return {kQuery, "SELECT"};
  }
  if (in.Accept("explain")) return {kQuery, "EXPLAIN"};
  const bool is_maintenance = in.At("checkpoint") || in.At("compact") || in.At("check") ||
                              in.At("purge") || in.At("backup");
  std::string tag = AsciiUpper(in.Take());
  if (tag == "CREATE" || tag == "DROP" || tag == "ALTER") {
    in.Accept("or replace");
    AcceptAny(in, {"temp", "temporary"});
    tag.append(" ").append(in.Accept("materialized view") ? "MATERIALIZED VIEW"
                                                          : AsciiUpper(in.token()));
  }
  return {is_maintenance ? kMaintenance : kChange, tag == "TRUNCATE" ? "TRUNCATE TABLE" : tag};
}

TransactionModes ReadModes(Scanner& in) {
  TransactionModes modes;
  while (!in.token().empty()) {
    if (in.Accept("isolation level")) {
      std::string level = in.TakeValue();
      if (level != "serializable") level.append(" ").append(in.TakeValue());
      modes.repeatable_read = IsRepeatableRead(level);
    } else if (in.Accept("read only")) {
      modes.read_only = true;
    } else if (in.Accept("read write")) {
      modes.read_only = false;
    } else if (!AcceptAny(in, {",", "deferrable", "not deferrable"})) {
      in.Expected("ISOLATION LEVEL, READ ONLY or READ WRITE");
    }
  }
  return modes;
}

Command ReadCommit(Scanner& in) {
  AcceptAny(in, {"work", "transaction"});
  const bool has_sources = in.Accept("with");
  while (has_sources && !in.token().empty()) in.Take();
  return command::Commit{has_sources};
}

Command ReadSavepoint(Scanner& in, command::Savepoint::Action action) {
  in.Accept("savepoint");
  return command::Savepoint{action, in.TakeValue()};
}

Command ReadRollback(Scanner& in) {
  AcceptAny(in, {"work", "transaction"});
  if (in.Accept("to")) return ReadSavepoint(in, command::Savepoint::Action::kRollBackTo);
  return command::Rollback{};
}

std::string ReadSettingName(Scanner& in) {
  if (in.Accept("time zone")) return "timezone";
  if (in.Accept("transaction isolation level")) return "transaction_isolation";
  if (in.Accept("names")) return "client_encoding";
  if (in.Accept("schema")) return "search_path";
  return AsciiLower(in.TakeValue());
}

Command ReadSet(Scanner& in) {
  if (in.Accept("session characteristics as transaction")) {
    return command::SetModes{ReadModes(in), true};
  }
  command::Set set = {.is_local = !in.Accept("session") && in.Accept("local")};
  if (in.Accept("transaction")) return command::SetModes{ReadModes(in), false};
  set.name = ReadSettingName(in);
  AcceptAny(in, {"to", "="});
  if (in.Accept("default")) return set;
  std::string& value = set.value.emplace();
  do {
    if (in.Accept("-")) value += '-';
    value += in.TakeValue();
    if (in.At(",")) value += ", ";
    if (in.At(".")) value += '.';
  } while (AcceptAny(in, {",", "."}));
  return set;
}

Command ReadDeclare(Scanner& in, std::string_view sql) {
  command::Declare declare = {.cursor = in.TakeValue()};
  while (!in.Accept("cursor")) {
    if (in.At("scroll")) Fail(kFeatureNotSupported, "a cursor only moves forward");
    if (in.Accept("binary")) {
      declare.is_binary = true;
    } else if (!AcceptAny(in, {"no scroll", "insensitive", "asensitive"})) {
      in.Expected("CURSOR");
    }
  }
  declare.with_hold = !in.Accept("without hold") && in.Accept("with hold");
  in.Expect("for");
  declare.query = sql.substr(in.offset());
  if (!IsQuery(ClassifyForLibrary(in))) in.Expected("a query");
  while (!in.token().empty()) in.Take();
  return declare;
}

Command ReadFetch(Scanner& in, bool skips) {
  if (AcceptAny(in, {"prior", "first", "last", "absolute", "relative", "backward", "-"})) {
    Fail(kFeatureNotSupported, "a cursor only moves forward");
  }
  command::Fetch fetch = {.skips = skips};
  AcceptAny(in, {"next", "forward"});
  const char* const end = in.token().data() + in.token().size();
  if (in.Accept("all")) {
    fetch.count = UINT64_MAX;
  } else if (const auto number = std::from_chars(in.token().data(), end, fetch.count);
             number.ptr == end) {
    if (number.ec == std::errc::result_out_of_range) in.Expected("a count that fits 64 bits");
    in.Take();
  }
  AcceptAny(in, {"from", "in"});
  fetch.cursor = in.TakeValue();
  return fetch;
}

std::optional<std::string> ReadNameOrAll(Scanner& in) {
  return in.Accept("all") ? std::nullopt : std::optional(in.TakeValue());
}

// In parentheses, or in the older syntax that psql's users write, as in CSV HEADER NULL AS ''.
std::map<std::string, std::string> ReadCopyOptions(Scanner& in) {
  std::map<std::string, std::string> options;
  in.Accept("with");
  const bool is_list = in.Accept("(");
  while (is_list ? !in.Accept(")") : !in.token().empty()) {
    const std::string name = in.TakeValue();
    AcceptAny(in, {"as", "="});
    if (!is_list && (name == "csv" || name == "binary")) {
      options["format"] = name;
      continue;
    }
    if (name.starts_with("force")) {
      Fail(kFeatureNotSupported, "COPY has no option " + Quoted(name));
    }
    const bool is_flag = is_list ? in.At(",") || in.At(")") : name == "header" || name == "freeze";
    options[name] = is_flag ? "true" : in.TakeValue();
    in.Accept(",");
  }
  return options;
}

// Nothing for a COPY of a file, which the library refuses in its own words.
std::optional<Command> ReadCopy(Scanner& in, std::string_view sql) {
  command::Copy copy;
  if (in.At("(")) {
    copy.query = in.TakeParenthesized();
    if (!IsQuery(ClassifyForLibrary(Scanner(copy.query)))) {
      Fail(kSyntaxError, "COPY takes a table, or a query in parentheses");
    }
  } else {
    const size_t start = in.offset();
    do {
      in.TakeValue();
    } while (in.Accept("."));
    const std::string table(sql.substr(start, in.offset() - start));
    copy.query =
        "SELECT " + std::string(in.At("(") ? in.TakeParenthesized() : "*") + " FROM " + table;
    copy.target = sql.substr(start, in.offset() - start);
    copy.is_from = in.Accept("from stdin");
  }
  if (!copy.is_from && !in.Accept("to stdout")) return std::nullopt;
  copy.options = ReadCopyOptions(in);
  return copy;
}

std::optional<Command> ReadOwnCommand(Scanner& in, std::string_view sql) {
  using enum command::Savepoint::Action;
  if (in.token().empty()) return command::Empty{};
  if (AcceptAny(in, {"begin work", "begin transaction", "begin", "start transaction"})) {
    return command::Begin{ReadModes(in)};
  }
  if (AcceptAny(in, {"commit", "end"})) return ReadCommit(in);
  if (AcceptAny(in, {"rollback", "abort"})) return ReadRollback(in);
  if (in.At("savepoint")) return ReadSavepoint(in, kDefine);
  if (in.Accept("release")) return ReadSavepoint(in, kRelease);
  if (in.Accept("set")) return ReadSet(in);
  if (in.Accept("reset")) return command::Set{in.Accept("all") ? "" : ReadSettingName(in)};
  if (!in.At("show tables") && !in.At("show create") && in.Accept("show")) {
    return command::Show{ReadSettingName(in)};
  }
  if (in.Accept("declare")) return ReadDeclare(in, sql);
  if (in.Accept("fetch")) return ReadFetch(in, /*skips=*/false);
  if (in.Accept("move")) return ReadFetch(in, /*skips=*/true);
  if (in.Accept("close")) return command::CloseCursor{ReadNameOrAll(in)};
  if (AcceptAny(in, {"deallocate prepare", "deallocate"})) {
    return command::Deallocate{ReadNameOrAll(in)};
  }
  if (in.Accept("discard all")) return command::DiscardAll{};
  return in.Accept("copy") ? ReadCopy(in, sql) : std::nullopt;
}

// Up to the first token that is not a semicolon.
size_t EmptyStatementsLength(std::string_view sql) {
  size_t length = 0;
  while (length < sql.size()) {
    const Scanner in(sql.substr(length));
    if (!in.token().empty()) break;
    length += in.offset() + 1;
  }
  return std::min(length, sql.size());
}

}  // namespace

bool IsRepeatableRead(std::string_view level) {
  if (level == "repeatable read") return true;
  if (level == "read committed" || level == "read uncommitted") return false;
  Fail(kFeatureNotSupported, "the isolation level cannot be " + Quoted(level) +
                                 "; there are READ COMMITTED and REPEATABLE READ");
}

bool ParseFlag(const std::string& name, std::string_view value) {
  const std::string word = AsciiLower(value);
  if (word == "on" || word == "true" || word == "yes" || word == "1") return true;
  if (word == "off" || word == "false" || word == "no" || word == "0") return false;
  Fail(kInvalidParameterValue, name + " must be on or off, not " + Quoted(value));
}

Command ParseCommand(std::string_view sql) {
  Scanner in(sql);
  const Scanner start = in;
  std::optional<Command> own = ReadOwnCommand(in, sql);
  if (!own) return ClassifyForLibrary(start);
  in.ExpectEnd();
  return *std::move(own);
}

bool IsQuery(const Command& command) {
  const auto* library = std::get_if<command::Library>(&command);
  return library != nullptr && library->kind == command::Library::Kind::kQuery;
}

bool ChangesRows(const Command& command) {
  constexpr std::string_view kTags[] = {"INSERT", "UPDATE", "DELETE", "MERGE"};
  const auto* library = std::get_if<command::Library>(&command);
  return library != nullptr && std::ranges::count(kTags, library->tag) > 0;
}

std::string_view TakeStatement(std::string_view& sql) {
  sql.remove_prefix(EmptyStatementsLength(sql));
  const size_t length = StatementLength(sql);
  const std::string_view statement = sql.substr(0, length == 0 ? sql.size() : length);
  sql.remove_prefix(statement.size());
  sql.remove_prefix(EmptyStatementsLength(sql));
  return statement;
}

}  // namespace quern::server
