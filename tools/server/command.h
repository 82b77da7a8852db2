// What a statement asks for. Most go to the library as they are. Those about the session, its
// transaction, its cursors and its stream of bytes are PostgreSQL's, and the server runs them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace quern::server {

// What is not said stays as it is.
struct TransactionModes {
  std::optional<bool> read_only;
  std::optional<bool> repeatable_read;  // Otherwise read committed.
};

// From words such as "repeatable read". Throws for a level that Quern cannot give.
bool IsRepeatableRead(std::string_view level);

// From on, off, true, false and the like. `name` is for the error.
bool ParseFlag(const std::string& name, std::string_view value);

// The string_views here point into the statement's text.
namespace command {

struct Empty {};

struct Library {
  enum class Kind {
    kQuery,        // It changes nothing, and gives rows.
    kChange,       // It is part of a transaction.
    kMaintenance,  // It is part of none, unless the client has said BEGIN.
  };
  Kind kind;
  std::string tag;  // For CommandComplete, without the count.
};

struct Begin {
  TransactionModes modes;
};

struct Commit {
  bool has_sources = false;  // COMMIT WITH (source = ...)
};

struct Rollback {};

struct Savepoint {
  enum class Action { kDefine, kRelease, kRollBackTo };
  Action action;
  std::string name;
};

// SET TRANSACTION, or SET SESSION CHARACTERISTICS AS TRANSACTION.
struct SetModes {
  TransactionModes modes;
  bool for_session = false;
};

// Also RESET, which has no value. The name of RESET ALL is empty.
struct Set {
  std::string name;
  std::optional<std::string> value;
  bool is_local = false;
};

struct Show {
  std::string name;
};

struct Declare {
  std::string cursor;
  bool is_binary = false;
  bool with_hold = false;
  std::string_view query;
};

// Also MOVE.
struct Fetch {
  std::string cursor;
  uint64_t count = 1;
  bool skips = false;
};

// Without a name, these two are for all.
struct CloseCursor {
  std::optional<std::string> name;
};
struct Deallocate {
  std::optional<std::string> name;
};

struct DiscardAll {};

// COPY FROM STDIN or TO STDOUT.
struct Copy {
  bool is_from = false;
  std::string_view target;  // The table with its list of columns, unless a query is copied.
  std::string query;        // Selects those columns, or is that query.
  std::map<std::string, std::string> options;
};

}  // namespace command

using Command = std::variant<command::Empty, command::Library, command::Begin, command::Commit,
                             command::Rollback, command::Savepoint, command::SetModes, command::Set,
                             command::Show, command::Declare, command::Fetch, command::CloseCursor,
                             command::Deallocate, command::DiscardAll, command::Copy>;

// `sql` is one statement.
Command ParseCommand(std::string_view sql);

bool IsQuery(const Command& command);
// Whether it is an INSERT, UPDATE, DELETE or MERGE, whose only result is its tag.
bool ChangesRows(const Command& command);

// Takes the first statement from `sql`, and drops any empty ones around it. It gives an empty text
// if there is no statement.
std::string_view TakeStatement(std::string_view& sql);

}  // namespace quern::server
