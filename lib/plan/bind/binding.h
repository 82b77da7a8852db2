// What is shared by all that is bound for one statement.
#pragma once

#include <absl/cleanup/cleanup.h>

#include <map>

#include "base/error.h"
#include "plan/binder.h"

namespace quern::internal::bind {

// These count views and WITH queries each time that they are used.
inline constexpr int kMaxBindingDepth = 1000;
inline constexpr size_t kMaxBindingSteps = 8'000'000;  // An expression takes two.
inline constexpr size_t kStepsOfQuery = 256;
inline constexpr int kMaxPlanHeight = 1000;
inline constexpr size_t kMaxColumns = 10'000;

template <typename... Parts>
[[noreturn]] void Invalid(const Parts&... parts) {
  Fail(ErrorCode::kInvalid, parts...);
}

// A column, table or function that does not exist, as opposed to one that is used wrongly.
struct UnknownName final : Error {
  template <typename... Parts>
  explicit UnknownName(Cause cause, const Parts&... parts)
      : Error(cause.code, Concat(parts...), cause.sqlstate) {}
};

class LateConditions;

class Binding {
 public:
  enum class Purpose { kRun, kRollup, kDefault };

  explicit Binding(Environment& environment, Purpose purpose = Purpose::kRun);

  Environment& environment() const { return environment_; }
  Purpose purpose() const { return purpose_; }
  // Whether only types are wanted, so that no part of the statement need run.
  bool only_describes() const { return environment_.parameter_types() != nullptr; }

  ColumnId AddColumn(std::string name, Type type) {
    CountSteps(1);
    return columns_.Add(std::move(name), type);
  }
  // Without `name`, EXPLAIN calls it after the column or function that `value` is.
  Computed Compute(ExprPtr value, std::string_view name = {});
  size_t column_count() const { return columns_.size(); }
  const Field& field(ColumnId id) const { return columns_[id]; }
  ExprPtr Reference(ColumnId id) const { return columns_.Reference(id); }

  ExprPtr Now() const;
  ExprPtr Tenant() const;
  // Whether the statement is a tenant's, from whom errors must hide what it may not see.
  bool is_for_tenant() const { return environment_.options().policies != nullptr; }

  // Names in what is stored, such as a view or a rollup, never mean temporary objects.
  bool sees_temporary() const { return purpose_ == Purpose::kRun && stored_views_ == 0; }
  // Returns what `bind` does, having run it as a part of a stored view.
  template <typename Bind>
  auto InStoredView(Bind bind) {
    ++stored_views_;
    const absl::Cleanup leave = [this] { --stored_views_; };
    return bind();
  }

  // Its overloads, or null if there is no such macro.
  const std::vector<sql::Macro>* FindMacro(std::string_view name);
  // The name and text of each that has been found.
  std::vector<std::pair<std::string, std::string>> UsedMacros() const;

  // Hands the columns over, so nothing more can be bound.
  Query Finish(PlanPtr root, std::vector<ColumnId> outputs, Schema schema);
  // A part of the statement as a query of its own.
  Query Detach(PlanPtr root, std::vector<ColumnId> outputs);
  // Runs a part of the statement now. Each batch has these columns.
  std::vector<Batch> Run(PlanPtr root, std::vector<ColumnId> outputs);

  // Counts work, since a few lines of views can stand for any amount of it.
  void CountSteps(size_t steps);
  size_t steps() const { return steps_; }

  // Held during a recursion. A query takes more of the stack than an expression.
  class DepthGuard {
   public:
    DepthGuard(Binding& binding, int levels);
    DepthGuard(const DepthGuard&) = delete;
    DepthGuard& operator=(const DepthGuard&) = delete;
    ~DepthGuard() { binding_.depth_ -= levels_; }

   private:
    Binding& binding_;
    int levels_;
  };

  // The rows of WITH queries that would differ each time that they ran.
  struct FixedRows {
    const sql::Query* query;
    TableSource source;
  };
  std::vector<FixedRows>& fixed_rows() { return fixed_rows_; }
  // Keeps a view's tree for as long as anything may point into it.
  const sql::Query& Keep(sql::QueryPtr view) { return *views_.emplace_back(std::move(view)); }
  std::vector<sql::QueryPtr> TakeViews() { return std::move(views_); }

  // For a plan that is to be cached: conditions with parameters are left to `tests`.
  void BindLate(LateConditions& tests) { late_conditions_ = &tests; }
  LateConditions* late_conditions() const { return late_conditions_; }

 private:
  Environment& environment_;
  const Purpose purpose_;
  PlanColumns columns_;
  size_t steps_ = 0;
  int depth_ = 0;
  int stored_views_ = 0;  // How many are being bound, one within another.
  std::map<std::pair<std::string, std::string>, std::vector<sql::Macro>>
      macros_;  // By name and text.
  std::vector<FixedRows> fixed_rows_;
  std::vector<sql::QueryPtr> views_;
  LateConditions* late_conditions_ = nullptr;
};

}  // namespace quern::internal::bind
