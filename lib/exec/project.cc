#include "exec/project.h"

#include "exec/stream.h"
#include "function/evaluate.h"

namespace quern::internal {

SourcePtr MakeFilter(SourcePtr input, ExprPtr condition) {
  return MakeTransform(std::move(input),
                       [condition = std::move(condition)](Batch batch, const Context& context) {
                         const std::vector<uint32_t> rows = SelectRows(*condition, batch, context);
                         return rows.size() == batch.rows ? std::move(batch) : batch.Take(rows);
                       });
}

SourcePtr MakeProject(SourcePtr input, std::vector<ExprPtr> outputs) {
  return MakeTransform(std::move(input),
                       [outputs = std::move(outputs)](const Batch& batch, const Context& context) {
                         return Project(outputs, batch, context);
                       });
}

SourcePtr PickColumns(SourcePtr input, std::vector<size_t> positions) {
  return MakeTransform(std::move(input),
                       [positions = std::move(positions)](const Batch& batch, const Context&) {
                         Batch out{.rows = batch.rows};
                         out.columns.reserve(positions.size());
                         for (const size_t position : positions)
                           out.columns.push_back(batch.columns[position]);
                         return out;
                       });
}

Batch Project(std::span<const ExprPtr> outputs, const Batch& input, const Context& context) {
  Batch out{.rows = input.rows, .piece = input.piece};
  out.columns.reserve(outputs.size());
  for (const ExprPtr& output : outputs) out.columns.push_back(Evaluate(*output, input, context));
  return out;
}

}  // namespace quern::internal
