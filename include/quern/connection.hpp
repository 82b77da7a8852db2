// Running SQL.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "quern/appender.hpp"
#include "quern/definition.hpp"
#include "quern/result.hpp"
#include "quern/value.hpp"

namespace quern {

namespace internal {
struct Session;
class SessionUse;
struct Prepared;
}  // namespace internal

// The value for $name. Names match in any letter case.
struct NamedParameter {
  std::string_view name;  // Without the $.
  Value value;
};

// What a statement takes and gives.
struct Description {
  // The type of each parameter: as declared, or else as its use suggests. It is NULL where any type
  // would do, as in `SELECT ?`.
  std::vector<Type> parameter_types;
  // The result's columns, with no rows, for values of those types.
  Result header;
};

// One statement, parsed once. Its parameters are written ?, or $1, or $name. It sees the tables
// as they are on each run. Running it is a use of its connection, which it keeps open.
class QUERN_EXPORT Statement {
 public:
  Statement(Statement&& other) noexcept;
  Statement& operator=(Statement&& other) noexcept;
  ~Statement();

  size_t parameter_count() const;
  // Without its $, and empty unless the parameter has a name. Named parameters are counted from 0
  // in the order of their first use, which is the order of the values that Query and Stream take.
  std::string_view parameter_name(size_t index) const;

  // From now on, values are converted to these types as in INSERT, so text can be given for a
  // DECIMAL or a list. A parameter whose type is NULL, or is past the last, is taken as it comes.
  void DeclareParameters(ListOf<Type> types);

  // Looks up the statement's names and checks its types, as a run would now, but does not run it.
  // It reads only what the columns depend on: the start of a file, or the values of a PIVOT.
  Description Describe();

  // As the Connection's functions of the same names.
  Result Query(ListOf<Value> parameters = {});
  ResultStream Stream(ListOf<Value> parameters = {});
  Result QueryNamed(ListOf<NamedParameter> parameters);
  ResultStream StreamNamed(ListOf<NamedParameter> parameters);

 private:
  friend class Connection;
  explicit Statement(std::unique_ptr<internal::Prepared> prepared);

  std::unique_ptr<internal::Prepared> prepared_;
};

// Is told how many rows of its tables and files a statement has read, and how many it expects to.
// The second number is an estimate, and may grow. What it throws ends the statement.
using ProgressCallback = std::function<void(uint64_t rows_read, uint64_t rows_expected)>;

// Fills `out` with a new stream of the same columns each time. It is called on the thread that runs
// the statement.
using ArrowOpener = std::function<void(ArrowArrayStream* out)>;

// Holds settings and at most one transaction. Use it from one thread at a time, except for Cancel.
// Connections are cheap, so give each thread its own.
//
// Outside BEGIN and COMMIT each statement is a transaction. Inside, any failed statement other than
// a query makes the transaction void: later statements fail until ROLLBACK, and COMMIT rolls back
// and fails. Destroying the connection rolls back.
class QUERN_EXPORT Connection {
 public:
  Connection(Connection&& other) noexcept;
  Connection& operator=(Connection&& other) noexcept;
  ~Connection();

  // Runs the statements in `sql`, stopping at the first that fails, and returns the whole result of
  // the last. A write gives one row: `rows`, and how many of those were `expired` on arrival. With
  // parameters there must be just one statement.
  Result Query(std::string_view sql, ListOf<Value> parameters = {});

  // Runs one statement, with one value for each $name: QueryNamed("SELECT $n + 1", {{"n", 2}}).
  Result QueryNamed(std::string_view sql, ListOf<NamedParameter> parameters);

  // Starts one statement, whose result is computed as it is read.
  ResultStream Stream(std::string_view sql, ListOf<Value> parameters = {});

  Statement Prepare(std::string_view sql);

  // Runs one COPY ... FROM STDIN, with `input` as the file. It needs no file_access.
  Result CopyFrom(std::string_view sql, std::string_view input);

  // For the named columns, in that order, or else for all. The others get their defaults.
  Appender OpenAppender(std::string_view table, ListOf<std::string> columns = {});

  // CREATE TABLE and CREATE ROLLUP, from values. Names are taken as they are, never as SQL.
  // Leave `size` alone: it tells a later library which members this program's struct has.
  void CreateTable(const TableDefinition& table, size_t size = sizeof(TableDefinition));
  void CreateRollup(const RollupDefinition& rollup, size_t size = sizeof(RollupDefinition));

  // Lets this connection's queries read an Arrow stream as the table `name`, in place of any that
  // it had registered so. Quern takes the stream over, even if it throws, and may call it from any
  // thread, one at a time. A stream can be read once; an opener, any number of times.
  void RegisterArrow(std::string_view name, ArrowArrayStream* rows);
  void RegisterArrow(std::string_view name, ArrowOpener open);
  void UnregisterArrow(std::string_view name);

  // Whether BEGIN has run, and neither COMMIT nor ROLLBACK since.
  bool in_transaction() const;

  // Makes the statement that is running, or the stream that is being read, fail with kCancelled.
  // Later statements are not affected. It may be called from any thread, or from a signal handler.
  void Cancel() noexcept;

  // While a statement reads, `callback` is called about ten times a second, on the thread that
  // started it. It may not use the connection, except to Cancel. Null turns it off.
  void OnProgress(ProgressCallback callback);

 private:
  friend class Database;
  friend class internal::SessionUse;
  explicit Connection(std::shared_ptr<internal::Session> session);

  std::shared_ptr<internal::Session> session_;
};

// For those who read SQL in pieces, as a shell does: the length of the first statement of `sql`
// with its semicolon, or 0 if no semicolon ends it yet.
QUERN_EXPORT size_t StatementLength(std::string_view sql);

}  // namespace quern
