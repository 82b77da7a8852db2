#include "function/lambda.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "base/stack.h"

namespace quern::internal {
namespace {

// Separates a lambda's body from the row around it.
class ClosureBuilder {
 public:
  explicit ClosureBuilder(const Lambda& lambda) : parameters_(lambda.parameters) {
    FindVarying(*lambda.body);
    body_ = Rewrite(lambda.body, [this](const ExprPtr& part) { return Replace(part); });
  }

  ExprPtr Call(std::string_view name, std::vector<ExprPtr> args) const {
    ByteWriter out;
    WriteExpr(*body_, out);
    args.insert(args.begin(),
                MakeConstant(Datum::Of<std::string_view>(TypeId::kBlob, out.bytes())));
    args.insert(args.end(), captures_.begin(), captures_.end());
    return MakeCall(name, std::move(args));
  }

 private:
  // Past the last if it is not a parameter.
  size_t PositionOfParameter(const Expr& part) const {
    if (!part.is_column()) return parameters_.size();
    return std::ranges::find(parameters_, part.column, &Expr::column) - parameters_.begin();
  }

  bool FindVarying(const Expr& part) {
    CheckStack();
    bool varies = PositionOfParameter(part) < parameters_.size();
    for (const ExprPtr& arg : part.args) varies |= FindVarying(*arg);
    if (varies) varying_.insert(&part);
    return varies;
  }

  ExprPtr Replace(const ExprPtr& part) {
    if (part->is_constant()) return part;
    if (const size_t position = PositionOfParameter(*part); position < parameters_.size()) {
      return MakeColumn(position, part->type);
    }
    // What is the same for all elements is computed once for the row, unless it may fail: the list
    // may have no element that needs it.
    if (!varying_.contains(part.get()) && part->deterministic && !part->can_fail) {
      return MakeColumn(parameters_.size() + Capture(part), part->type);
    }
    if (part->is_call() && part->function->from_host) {
      Fail(ErrorCode::kUnsupported, "a lambda cannot call the host's function ",
           part->function->name, "; unnest the list instead");
    }
    return nullptr;
  }

  // Returns its position among the captures. A column is captured once.
  size_t Capture(const ExprPtr& value) {
    if (value->is_column()) {
      const auto [known, is_new] = captured_columns_.emplace(value->column, captures_.size());
      if (!is_new) return known->second;
    }
    captures_.push_back(value);
    return captures_.size() - 1;
  }

  const std::vector<ExprPtr>& parameters_;
  absl::flat_hash_set<const Expr*> varying_;  // The parts that use a parameter.
  absl::flat_hash_map<ColumnId, size_t> captured_columns_;
  std::vector<ExprPtr> captures_;
  ExprPtr body_;
};

}  // namespace

ExprPtr MakeListTransform(ExprPtr list, const Lambda& lambda) {
  return ClosureBuilder(lambda).Call("$list_transform", {std::move(list)});
}

ExprPtr MakeListFilter(ExprPtr list, const Lambda& lambda) {
  return ClosureBuilder(lambda).Call("$list_filter", {std::move(list)});
}

ExprPtr MakeListReduce(ExprPtr list, const Lambda& lambda, ExprPtr initial) {
  const ClosureBuilder closure(lambda);
  if (initial == nullptr) return closure.Call("$list_reduce", {std::move(list)});
  return closure.Call("$list_fold", {std::move(list), std::move(initial)});
}

bool TakesLambda(std::string_view name) {
  return name == "$list_transform" || name == "$list_filter" || name == "$list_reduce" ||
         name == "$list_fold";
}

LambdaCall::LambdaCall(std::string_view name, std::span<const ExprPtr> args)
    : parameters(name == "$list_reduce" || name == "$list_fold" ? 3 : 2),
      list(args[1]),
      initial(name == "$list_fold" ? args[2] : nullptr),
      captures(args.subspan(initial != nullptr ? 3 : 2)) {
  QUERN_CHECK(args[0]->is_constant() && !args[0]->constant.is_null());
  ByteReader in(args[0]->constant.as<std::string_view>(), "a lambda");
  body = ReadExpr(in);
}

}  // namespace quern::internal
