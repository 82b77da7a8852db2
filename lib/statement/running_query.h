// What a ResultStream holds.
#pragma once

#include <exception>

#include "statement/statement_run.h"

namespace quern::internal {

class RunningQuery {
 public:
  // `text_offset` is where the statement starts in the text that the host gave.
  RunningQuery(std::unique_ptr<StatementRun> run, Outcome outcome, size_t text_offset = 0);

  Result Header() const;
  std::optional<Result> Next();

 private:
  // Released after the last row, so that a finished stream holds no snapshot.
  struct Execution {
    std::unique_ptr<StatementRun> run;
    SourcePtr source;
    std::unique_ptr<Cursor> cursor;
  };

  std::optional<Result> Read();

  const std::shared_ptr<Client> client_;
  const std::string text_;  // A copy, in which to place an error after the host has freed its own.
  const size_t text_offset_;
  const Schema schema_;
  const bool is_write_report_;
  CallGate::Held<Execution> execution_;
  std::exception_ptr failure_;
};

}  // namespace quern::internal
