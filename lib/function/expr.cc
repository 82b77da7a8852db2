#include "function/expr.h"

#include <algorithm>

#include "base/error.h"
#include "base/stack.h"
#include "function/call.h"
#include "function/evaluate.h"
#include "function/lambda.h"

namespace quern::internal {
namespace {

struct CallNode final : Expr {
  explicit CallNode(Expr call) : Expr(std::move(call)) {}
  ~CallNode() { DestroyIfStackIsFull(args); }
};

void CollectColumns(const Expr& expr, std::vector<ColumnId>& columns) {
  if (expr.is_column()) return columns.push_back(expr.column);
  CheckStack();
  for (const ExprPtr& arg : expr.args) CollectColumns(*arg, columns);
}

ExprPtr WithArgs(const Expr& call, std::vector<ExprPtr> args) {
  // A function is specialized for its argument types, which do not change, and for its constants,
  // which may.
  bool refit = call.Calls("and") || call.Calls("or");
  for (size_t i = 0; i < args.size(); ++i) {
    refit |= args[i] != call.args[i] && (args[i]->is_constant() || call.args[i]->is_constant());
  }
  if (refit && !call.function->from_host) {
    return RemakeCall(call.function->name, call.type, std::move(args));
  }
  return MakeFittedCall(call.function, call.type, std::move(args));
}

}  // namespace

ExprPtr MakeColumn(ColumnId column, Type type) {
  // Plans and operators renumber their columns several times. The commonest references are
  // therefore made once for all, and given out without an allocation or a count of their users.
  constexpr ColumnId kSharedColumns = 24;
  constexpr size_t kTypeIds = static_cast<size_t>(TypeId::kTime) + 1;
  static const auto& kShared = *new auto([] {
    std::vector<Expr> shared(kTypeIds * kSharedColumns, {.kind = Expr::Kind::kColumn});
    for (size_t i = 0; i < shared.size(); ++i) {
      shared[i].type = static_cast<TypeId>(i / kSharedColumns);
      shared[i].column = i % kSharedColumns;
    }
    return shared;
  }());
  const size_t position = static_cast<size_t>(type.id()) * kSharedColumns + column;
  if (column < kSharedColumns && position < kShared.size() && kShared[position].type == type) {
    return {ExprPtr(), &kShared[position]};
  }
  return std::make_shared<const Expr>(
      Expr{.kind = Expr::Kind::kColumn, .type = type, .column = column});
}

ExprPtr MakeConstant(Datum value) {
  const Type type = value.type();
  return std::make_shared<const Expr>(
      Expr{.kind = Expr::Kind::kConstant, .type = type, .constant = std::move(value)});
}

ExprPtr MakeFittedCall(std::shared_ptr<const Function> function, Type type,
                       std::vector<ExprPtr> args) {
  Expr call{.kind = Expr::Kind::kCall,
            .type = type,
            .deterministic = function->deterministic,
            .can_fail = function->can_fail};
  // Lambdas may run for any length of time, and folding cannot always be cancelled.
  bool folds = function->deterministic && !function->from_host && !TakesLambda(function->name);
  for (const ExprPtr& arg : args) {
    call.depth = std::max(call.depth, arg->depth + 1);
    call.nodes += arg->nodes;
    call.deterministic &= arg->deterministic;
    call.can_fail |= arg->can_fail;
    folds &= arg->is_constant();
    if (call.nodes > kMaxExprNodes) {
      Fail(ErrorCode::kLimit, "an expression has more than ", kMaxExprNodes, " parts");
    }
  }
  if (function->name == "$try") call.can_fail = false;
  if (call.depth > kMaxExprDepth) {
    Fail(ErrorCode::kLimit, "an expression nests more than ", kMaxExprDepth, " deep");
  }
  call.function = std::move(function);
  call.args = std::move(args);
  if (folds) {
    try {
      return MakeConstant(EvaluateConstant(call));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      // Left unfolded: the failure is an error only if some row evaluates the call.
      call.can_fail = true;
    }
  }
  return std::make_shared<CallNode>(std::move(call));
}

ExprPtr MakeHostCall(Function function, Type type, std::vector<ExprPtr> args) {
  function.from_host = true;
  return MakeFittedCall(std::make_shared<const Function>(std::move(function)), type,
                        std::move(args));
}

ExprPtr RemakeCall(std::string_view name, Type type, std::vector<ExprPtr> args) {
  const std::optional<CastMode> mode = ModeOfCast(name);
  if (mode && args.size() == 1) return MakeCast(std::move(args[0]), type, *mode);
  return MakeCast(MakeCall(name, std::move(args)), type);
}

std::vector<ExprPtr> Conjuncts(const ExprPtr& condition) {
  if (condition == nullptr) return {};
  if (condition->Calls("and")) return condition->args;
  return {condition};
}

ExprPtr MakeConjunction(std::vector<ExprPtr> conjuncts) {
  std::erase(conjuncts, nullptr);
  if (conjuncts.empty()) return nullptr;
  if (conjuncts.size() == 1) return conjuncts[0];
  return MakeCall("and", std::move(conjuncts));
}

bool SameExpr(const ExprPtr& a, const ExprPtr& b) {
  if (a == b) return true;
  if (a == nullptr || b == nullptr) return false;
  if (a->kind != b->kind || a->type != b->type || a->nodes != b->nodes) return false;
  if (a->is_column()) return a->column == b->column;
  if (a->is_constant()) return a->constant == b->constant;
  CheckStack();
  return a->function->name == b->function->name && std::ranges::equal(a->args, b->args, SameExpr);
}

bool IsDeterministic(const Expr& expr) { return expr.deterministic; }
bool CanFail(const Expr& expr) { return expr.can_fail; }

std::vector<ColumnId> ColumnsOf(const Expr& expr) {
  std::vector<ColumnId> columns;
  CollectColumns(expr, columns);
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

ExprPtr Rewrite(const ExprPtr& expr, absl::FunctionRef<ExprPtr(const ExprPtr&)> replace) {
  if (expr == nullptr) return nullptr;
  if (expr->is_call()) CheckStack();
  if (ExprPtr replacement = replace(expr)) return replacement;
  std::vector<ExprPtr> args;
  for (size_t i = 0; i < expr->args.size(); ++i) {
    ExprPtr arg = Rewrite(expr->args[i], replace);
    if (arg == expr->args[i]) continue;
    if (args.empty()) args = expr->args;
    args[i] = std::move(arg);
  }
  return args.empty() ? expr : WithArgs(*expr, std::move(args));
}

ExprPtr RenumberColumns(const ExprPtr& expr, absl::FunctionRef<ColumnId(ColumnId)> renumber) {
  return Rewrite(expr, [renumber](const ExprPtr& part) -> ExprPtr {
    if (!part->is_column()) return nullptr;
    const ColumnId column = renumber(part->column);
    return column == part->column ? part : MakeColumn(column, part->type);
  });
}

}  // namespace quern::internal
