#include "plan/bind/binding.h"

#include "base/stack.h"

namespace quern::internal {

std::string Environment::ReadAt(std::string snapshot) {
  if (!snapshot.empty()) Fail(ErrorCode::kInvalid, "a snapshot cannot be read here");
  return snapshot;
}

}  // namespace quern::internal

namespace quern::internal::bind {

Binding::Binding(Environment& environment, Purpose purpose)
    : environment_(environment), purpose_(purpose) {
  if (purpose == Purpose::kDefault) {
    QUERN_CHECK(AddColumn("now()", TypeId::kTimestamp) == kNowColumn);
  }
}

Computed Binding::Compute(ExprPtr value, std::string_view name) {
  if (name.empty() && value->is_column()) name = field(value->column).name;
  if (name.empty()) name = value->is_call() ? std::string_view(value->function->name) : "constant";
  const ColumnId id = AddColumn(std::string(name), value->type);
  return {id, std::move(value)};
}

ExprPtr Binding::Now() const {
  if (purpose_ == Purpose::kRollup) Invalid("a rollup cannot depend on the time now");
  if (purpose_ == Purpose::kDefault) return Reference(kNowColumn);
  return MakeConstant(Datum::Timestamp(environment_.Now()));
}

ExprPtr Binding::Tenant() const {
  if (purpose_ != Purpose::kRun) Invalid("a rollup or a default cannot depend on the tenant");
  return MakeConstant(environment_.Tenant());
}

Query Binding::Finish(PlanPtr root, std::vector<ColumnId> outputs, Schema schema) {
  return {std::move(columns_), std::move(root), std::move(outputs), std::move(schema)};
}

Query Binding::Detach(PlanPtr root, std::vector<ColumnId> outputs) {
  Schema schema;
  for (const ColumnId id : outputs) schema.push_back(field(id));
  return {columns_, std::move(root), std::move(outputs), std::move(schema)};
}

std::vector<Batch> Binding::Run(PlanPtr root, std::vector<ColumnId> outputs) {
  return environment_.Run(Detach(std::move(root), std::move(outputs)));
}

void Binding::CountSteps(size_t steps) {
  steps_ += steps;
  if (steps_ > kMaxBindingSteps) {
    Fail(ErrorCode::kLimit, "with its views and WITH queries written out, this statement has over ",
         kMaxBindingSteps / 2, " expressions and columns; keep a part of it in a table");
  }
}

Binding::DepthGuard::DepthGuard(Binding& binding, int levels) : binding_(binding), levels_(levels) {
  CheckStack();
  if (binding.depth_ + levels > kMaxBindingDepth) {
    Fail(ErrorCode::kLimit,
         "views, macros and WITH queries nest too deeply here, or one uses itself; keep a part of "
         "the "
         "statement in a table");
  }
  binding.depth_ += levels;
}

}  // namespace quern::internal::bind
