#include "plan/bind/lookup.h"

#include "column/key_index.h"
#include "column/vector_builder.h"

namespace quern::internal::bind {

ExprPtr MakeLookup(std::vector<ExprPtr> keys, Type type, std::span<const Batch> rows) {
  VectorBuilder answers(type);
  for (const Batch& batch : rows) answers.Append(batch.columns.back());
  answers.AddNull();  // For keys that are not found.
  if (keys.empty()) return MakeConstant(answers.View().Get(0));

  std::vector<Vector> key_columns;
  for (size_t c = 0; c < keys.size(); ++c) {
    VectorBuilder column(keys[c]->type);
    for (const Batch& batch : rows) column.Append(batch.columns[c]);
    key_columns.push_back(column.Finish());
  }
  const auto kernel = [index = std::make_shared<const KeyIndex>(std::move(key_columns)),
                       answers = answers.Finish()](std::span<const Vector> wanted, size_t /*rows*/,
                                                   const Context& /*context*/) {
    return answers.Take(index->Find(wanted));
  };
  return MakeHostCall({.name = "lookup", .kernel = kernel, .can_fail = false}, type,
                      std::move(keys));
}

}  // namespace quern::internal::bind
