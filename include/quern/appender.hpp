// The fast way to feed a table from a program.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "quern/error.hpp"
#include "quern/result.hpp"
#include "quern/value.hpp"

struct ArrowArrayStream;  // In quern/arrow_abi.h, and in every Arrow library.

namespace quern {

namespace internal {
class TableAppender;
}  // namespace internal

// How far a commit has read in one source of events, such as a Kafka partition. A new source stands
// at 0; quern_sources() in SQL tells where each stands.
struct SourcePosition {
  std::string source;
  int64_t position = 0;
  // Where the source stood before these events. The default, position - 1, suits numbered batches.
  std::optional<int64_t> after;
};

struct CommitReport {
  bool applied = true;   // False for a repeat, which changed nothing and counts no rows.
  uint64_t rows = 0;     // Appended since the last commit.
  uint64_t expired = 0;  // Those of `rows` that were already past every retention.
  // For a table with a primary key: those of `rows` that were left out because their key was there,
  // and those that replaced another row.
  uint64_t duplicates = 0;
  uint64_t replaced = 0;
};

// Gathers rows, which nobody sees until Commit. They may be more than fits in memory. An appender
// has a transaction of its own, apart from its connection's, and never conflicts with another
// appender. Use it from one thread at a time.
//
// Values convert to their columns' types as in INSERT. An Append that is refused for its arguments
// adds nothing and leaves earlier rows as they are. After any other failure they are lost, and
// every call fails until Rollback. The first row of each commit looks up the names of the table
// and the columns. Columns that were added since the appender was opened get their defaults.
class QUERN_EXPORT Appender {
 public:
  Appender(Appender&& other) noexcept;
  Appender& operator=(Appender&& other) noexcept;
  // Drops what was not committed.
  ~Appender();

  // The columns that it fills, with no rows.
  Result Header() const;

  // One value for each column.
  void AppendRow(ListOf<Value> row);

  // One array for each column, all of one length. Some thousands of rows at a time are fastest.
  void AppendColumns(ListOf<ColumnView> columns);

  // JSON objects, one a line or in one array. Keys are matched to columns as COPY does, and a
  // column that an object leaves out gets its default.
  void AppendJson(std::string_view events);

  // All of an Arrow stream, whose columns are matched in the same way. Quern takes the stream over,
  // even if it throws. A failure after the stream's first rows needs Rollback.
  void AppendArrow(ArrowArrayStream* rows);

  // Makes the rows durable and visible, in the events and every rollup at once, and starts anew,
  // as it does when it throws.
  //
  // With positions, each event counts exactly once however often it is sent. If every source stands
  // at its `after`, the commit is applied. If every one is at or past its `position`, it is a
  // repeat. Anything else is an overlap or a gap, and throws kConflict.
  [[gnu::abi_tag("sized")]] CommitReport Commit(ListOf<SourcePosition> positions = {}) {
    CommitReport report;
    CommitInto(positions, report, sizeof(report));
    return report;
  }

  // Drops what was not committed, and starts anew.
  void Rollback() noexcept;

 private:
  friend class Connection;
  explicit Appender(std::unique_ptr<internal::TableAppender> appender);

  // `size` tells a later library, whose report may have more members, how much to fill.
  void CommitInto(ListOf<SourcePosition> positions, CommitReport& report, size_t size);

  std::unique_ptr<internal::TableAppender> appender_;
};

}  // namespace quern
