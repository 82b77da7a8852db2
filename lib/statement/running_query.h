// What a ResultStream holds.
#pragma once

#include <exception>

#include "statement/statement_run.h"

namespace quern::internal {

class RunningQuery {
 public:
  RunningQuery(std::unique_ptr<StatementRun> run, Outcome outcome);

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
  const Schema schema_;
  const bool is_write_report_;
  CallGate::Held<Execution> execution_;
  std::exception_ptr failure_;
};

}  // namespace quern::internal
