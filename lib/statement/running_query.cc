#include "statement/running_query.h"

#include "function/sandboxed_call.h"
#include "session/host/result_data.h"
#include "sql/error_offset.h"

namespace quern::internal {

RunningQuery::RunningQuery(std::unique_ptr<StatementRun> run, Outcome outcome, size_t text_offset)
    : client_(run->session().client),
      text_(run->sql()),
      text_offset_(text_offset),
      schema_(std::move(outcome.schema)),
      is_write_report_(outcome.is_write_report),
      execution_(client_->instance().gate) {
  *execution_ = std::make_unique<Execution>(Execution{std::move(run), std::move(outcome.rows)});
}

Result RunningQuery::Header() const { return MakeResult(schema_, {}, is_write_report_); }

std::optional<Result> RunningQuery::Next() {
  const CallGate::Call call(client_->instance().gate);
  if (failure_) std::rethrow_exception(failure_);
  if (!execution_) return std::nullopt;
  try {
    if (std::optional<Result> rows = Read()) return rows;
  } catch (std::exception& error) {
    if (auto* own = dynamic_cast<Error*>(&error)) {
      const std::optional<size_t> subject = sql::FindSubject(*own, text_);
      own->set_offset(subject ? std::optional(text_offset_ + *subject) : std::nullopt);
    }
    execution_->run->log().SetError(error.what());
    failure_ = std::current_exception();
    *execution_ = nullptr;
    throw;
  }
  *execution_ = nullptr;
  return std::nullopt;
}

std::optional<Result> RunningQuery::Read() {
  StatementRun& run = *execution_->run;
  run.context().CheckCancelled();
  if (execution_->cursor == nullptr) {
    execution_->source->Start(run.context());
    execution_->cursor = execution_->source->Open();
  }
  std::optional<Batch> batch = execution_->cursor->Next();
  if (!batch) return std::nullopt;
  if (const Sandbox* sandbox = run.context().sandbox) sandbox->CheckRoom(StringBytes(*batch));
  run.log().CountRows(batch->rows);
  return MakeResult(schema_, {&*batch, 1}, is_write_report_);
}

}  // namespace quern::internal
