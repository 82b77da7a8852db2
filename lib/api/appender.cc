#include "quern/appender.hpp"

#include <algorithm>
#include <cstring>

#include "session/host/result_data.h"
#include "statement/table_appender.h"

namespace quern {

Appender::Appender(std::unique_ptr<internal::TableAppender> appender)
    : appender_(std::move(appender)) {}
Appender::Appender(Appender&& other) noexcept = default;
Appender& Appender::operator=(Appender&& other) noexcept = default;
Appender::~Appender() = default;

Result Appender::Header() const {
  internal::Schema schema;
  for (const internal::TableColumn& column : appender_->columns()) {
    schema.push_back({column.name, column.stored.type});
  }
  return internal::MakeResult(std::move(schema), {});
}

void Appender::AppendRow(ListOf<Value> row) { appender_->AppendRow(row); }
void Appender::AppendColumns(ListOf<ColumnView> columns) { appender_->AppendColumns(columns); }
void Appender::AppendJson(std::string_view events) { appender_->AppendJson(events); }
void Appender::AppendArrow(ArrowArrayStream* rows) { appender_->AppendArrow(rows); }
void Appender::CommitInto(ListOf<SourcePosition> positions, CommitReport& report, size_t size) {
  const CommitReport own = appender_->Commit(positions);
  std::memcpy(&report, &own, std::min(size, sizeof(own)));
}
void Appender::Rollback() noexcept { appender_->Rollback(); }

}  // namespace quern
