#include "statement/running_query.h"

#include "session/host/result_data.h"

namespace quern::internal {

RunningQuery::RunningQuery(std::unique_ptr<StatementRun> run, Outcome outcome)
    : client_(run->session().client),
      schema_(std::move(outcome.schema)),
      is_write_report_(outcome.is_write_report),
      reading_(client_->instance().gate) {
  *reading_ = std::make_unique<Reading>(Reading{std::move(run), std::move(outcome.rows)});
}

Result RunningQuery::Header() const { return MakeResult(schema_, {}, is_write_report_); }

std::optional<Result> RunningQuery::Next() {
  const CallGate::Call call(client_->instance().gate);
  if (failure_) std::rethrow_exception(failure_);
  if (!reading_) return std::nullopt;
  try {
    if (std::optional<Result> rows = Read()) return rows;
  } catch (const std::exception& error) {
    reading_->run->log().SetError(error.what());
    failure_ = std::current_exception();
    *reading_ = nullptr;
    throw;
  }
  *reading_ = nullptr;
  return std::nullopt;
}

std::optional<Result> RunningQuery::Read() {
  StatementRun& run = *reading_->run;
  run.context().CheckCancelled();
  if (reading_->cursor == nullptr) {
    reading_->source->Start(run.context());
    reading_->cursor = reading_->source->Open();
  }
  std::optional<Batch> batch = reading_->cursor->Next();
  if (!batch) return std::nullopt;
  run.log().CountRows(batch->rows);
  return MakeResult(schema_, {&*batch, 1}, is_write_report_);
}

}  // namespace quern::internal
