#include "exec/project.h"

#include "exec/stream.h"
#include "function/evaluate.h"

namespace quern::internal {

SourcePtr MakeFilter(SourcePtr input, ExprPtr condition) {
  auto filter = [condition = std::move(condition)](Batch batch, const Context& context) {
    const std::vector<uint32_t> rows = SelectRows(*condition, batch, context);
    return rows.size() == batch.rows ? std::move(batch) : batch.Take(rows);
  };
  return MakeTransform(std::move(input), std::move(filter), [](size_t column) { return column; });
}

SourcePtr MakeProject(SourcePtr input, std::vector<ExprPtr> outputs) {
  // `origin` points into the vector that `project` owns. Moving it does not move its elements, and
  // the transform holds both functions.
  const auto origin = [exprs = outputs.data()](size_t i) -> std::optional<size_t> {
    return exprs[i]->is_column() ? std::optional(exprs[i]->column) : std::nullopt;
  };
  auto project = [outputs = std::move(outputs)](const Batch& batch, const Context& context) {
    return Project(outputs, batch, context);
  };
  return MakeTransform(std::move(input), std::move(project), origin);
}

SourcePtr PickColumns(SourcePtr input, std::vector<size_t> positions) {
  const auto origin = [positions = positions.data()](size_t i) { return positions[i]; };
  auto pick = [positions = std::move(positions)](const Batch& batch, const Context&) {
    Batch out{.rows = batch.rows};
    out.columns.reserve(positions.size());
    for (const size_t position : positions) out.columns.push_back(batch.columns[position]);
    return out;
  };
  return MakeTransform(std::move(input), std::move(pick), origin);
}

Batch Project(std::span<const ExprPtr> outputs, const Batch& input, const Context& context) {
  Batch out{.rows = input.rows, .piece = input.piece};
  out.columns.reserve(outputs.size());
  for (const ExprPtr& output : outputs) out.columns.push_back(Evaluate(*output, input, context));
  return out;
}

}  // namespace quern::internal
