#include "api/running_query.h"

#include "api/result_data.h"

namespace quern {
namespace internal {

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

}  // namespace internal

ResultStream::ResultStream(std::unique_ptr<internal::RunningQuery> query)
    : query_(std::move(query)) {}
ResultStream::ResultStream(ResultStream&& other) noexcept = default;
ResultStream& ResultStream::operator=(ResultStream&& other) noexcept = default;
ResultStream::~ResultStream() = default;

Result ResultStream::Header() const { return query_->Header(); }
std::optional<Result> ResultStream::Next() { return query_->Next(); }

}  // namespace quern
