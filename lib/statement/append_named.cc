// Appending rows that name their columns: JSON and Arrow.

#include <numeric>

#include "base/error.h"
#include "column/refused_row.h"
#include "format/arrow/stream.h"
#include "format/column_names.h"
#include "function/evaluate.h"
#include "statement/change_rows.h"
#include "statement/table_appender.h"

namespace quern::internal {
namespace {

// Has the stream convert its columns. Returns each of the target's columns in terms of its batches.
std::vector<ExprPtr> MatchByName(ArrowStream& stream, const std::vector<TargetColumn>& target) {
  const Schema given = stream.schema();
  const ColumnNames names(target, {.is_appended = true});
  std::vector<ExprPtr> values(target.size());
  for (ColumnId i = 0; i < given.size(); ++i) {
    const std::string& name = given[i].name;
    const std::optional<size_t> column = names.Find(name);
    if (!column) Fail(ErrorCode::kInvalid, names.ExplainUnknown(name));
    if (values[*column])
      Fail(ErrorCode::kInvalid, "the rows have the column ", Quoted(name), " twice");
    const TargetColumn& to = target[*column];
    stream.Convert(i, {to.name, to.type, to.not_null});
    values[*column] = MakeColumn(i, to.type);
  }
  for (size_t c = 0; c < target.size(); ++c) {
    if (!values[c]) values[c] = MakeConstant(target[c].absent);
  }
  return values;
}

}  // namespace

TableAppender::NamedTarget TableAppender::Target() const {
  const int64_t now = client_->instance().engine->Now();
  std::vector<const TableColumn*> columns;
  NamedTarget target;
  for (const TableColumn& column : binding_.columns) {
    const ExprPtr value = MakeColumn(static_cast<ColumnId>(columns.size()), column.stored.type);
    columns.push_back(&column);
    target.filled.push_back(
        HasVaryingDefault(column) ? MakeCall("coalesce", {value, DefaultOf(column, now)}) : value);
  }
  target.columns = TargetOfCopy(columns, now);
  return target;
}

Batch TableAppender::Computed(std::span<const ExprPtr> values, const Batch& input) const {
  Batch out{.rows = input.rows};
  for (size_t c = 0; c < values.size(); ++c) {
    out.columns.push_back(NamingColumnIn(
        binding_.columns[c].name, [&] { return Evaluate(*values[c], input, client_->context()); }));
  }
  return out;
}

void TableAppender::AppendJson(std::string_view events) {
  const CallGate::Call call(gate());
  PrepareToAppend();
  const NamedTarget target = Target();
  std::vector<Batch> batches = ParseJsonEvents(events, target.columns);
  for (Batch& batch : batches) batch = Computed(target.filled, batch);
  gathered_.AddBatches(batches);
  if (gathered_.IsFull()) Flush(/*may_be_refused=*/false);
}

void TableAppender::AppendArrow(ArrowArrayStream* rows) {
  ArrowStream stream(rows);
  const CallGate::Call call(gate());
  PrepareToAppend();
  const NamedTarget target = Target();
  const std::vector<ExprPtr> values = MatchByName(stream, target.columns);
  std::vector<size_t> all(stream.schema().size());
  std::iota(all.begin(), all.end(), 0);
  const Context context = client_->context();
  const SourcePtr source = std::move(stream).Read(std::move(all));
  source->Start(context);
  // A stream may be larger than memory, so its rows cannot be taken back if it fails half way.
  for (const auto cursor = source->Open(); const std::optional<Batch> read = cursor->Next();) {
    const Batch batch = Computed(target.filled, Computed(values, *read));
    gathered_.AddBatches({&batch, 1});
    has_lost_rows_ = true;
    if (gathered_.IsFull()) Flush(/*may_be_refused=*/false);
  }
  has_lost_rows_ = false;
}

}  // namespace quern::internal
