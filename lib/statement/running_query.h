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
  // Let go of at the end, so that a stream that is merely kept holds no snapshot.
  struct Reading {
    std::unique_ptr<StatementRun> run;
    SourcePtr source;
    std::unique_ptr<Cursor> cursor;
  };

  std::optional<Result> Read();

  const std::shared_ptr<Client> client_;
  const Schema schema_;
  const bool is_write_report_;
  CallGate::Held<Reading> reading_;
  std::exception_ptr failure_;
};

}  // namespace quern::internal
