// Spreading a query or a load over processes. Quern makes and takes bytes; moving them, and running
// again what failed, is the host's to do. Only the same version of Quern can read them, and they
// should come only from processes that may use the database anyway.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "quern/connection.hpp"

namespace quern {

namespace internal {
struct HeldSplit;
}  // namespace internal

// A query, cut into tasks that all read the snapshot that it was split on. In a folder, keeping it
// keeps that snapshot's files; on S3 they last for the grace period. Each call is a use of its
// connection, which it keeps open.
class QUERN_EXPORT SplitQuery {
 public:
  // Makes at least one task, and no more than `most_tasks` or than there are segments to read.
  // Throws kUnsupported, with the reason, unless `sql` is one query that reads tables of the
  // database, and otherwise only VALUES and ranges.
  SplitQuery(Connection& connection, std::string_view sql, ListOf<Value> parameters,
             size_t most_tasks);
  SplitQuery(SplitQuery&& other) noexcept;
  SplitQuery& operator=(SplitQuery&& other) noexcept;
  ~SplitQuery();

  size_t task_count() const;
  // For RunTask.
  std::string Task(size_t number) const;

  // Takes what RunTask gave for each task, in any order, and gives what Connection::Query would.
  Result Merge(ListOf<std::string_view> partials);

 private:
  std::unique_ptr<internal::HeldSplit> split_;
};

// Runs a task, on a connection to the same database in any process, which needs the same host
// functions. It changes nothing, so it may be run again.
QUERN_EXPORT std::string RunTask(Connection& connection, std::string_view task);

// Runs one INSERT or COPY FROM as far as writing its segments, rollups included, and commits
// nothing. The database must be on S3. What is not appended within the grace period is removed.
QUERN_EXPORT std::string Stage(Connection& connection, std::string_view sql,
                               ListOf<Value> parameters = {});

// Appends what Stage gave in any processes, as one statement, and gives its write report. Between
// BEGIN and COMMIT WITH it can be repeated safely. Throws kConflict if a table has been dropped or
// has gained a rollup meanwhile.
QUERN_EXPORT Result AppendStaged(Connection& connection, ListOf<std::string_view> staged);

}  // namespace quern
