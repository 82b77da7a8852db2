// Calls with OVER.
#include <algorithm>
#include <array>

#include "function/evaluate.h"
#include "function/foreign_names.h"
#include "function/scalars/time_call.h"
#include "plan/bind/expression.h"
#include "plan/bind/queries.h"

namespace quern::internal::bind {
namespace {

struct WindowFunction {
  std::string_view name;
  size_t least_args;
  size_t most_args;
  std::optional<size_t> count_arg;  // The argument that is a number of rows.
  std::optional<Type> type;         // If it is not that of the first argument.
};

constexpr std::array<WindowFunction, 11> kWindowFunctions = {{
    {"row_number", 0, 0, {}, TypeId::kBigInt},
    {"rank", 0, 0, {}, TypeId::kBigInt},
    {"dense_rank", 0, 0, {}, TypeId::kBigInt},
    {"percent_rank", 0, 0, {}, TypeId::kDouble},
    {"cume_dist", 0, 0, {}, TypeId::kDouble},
    {"ntile", 1, 1, 0, TypeId::kBigInt},
    {"lag", 1, 3, 1},
    {"lead", 1, 3, 1},
    {"first_value", 1, 1},
    {"last_value", 1, 1},
    {"nth_value", 2, 2, 1},
}};

const WindowFunction* FindWindowFunction(std::string_view name) {
  const auto* found = std::ranges::find(kWindowFunctions, name, &WindowFunction::name);
  return found == kWindowFunctions.end() ? nullptr : found;
}

// Converts the arguments, and returns the type of the call.
Type FitWindowArguments(const WindowFunction& function, std::vector<ExprPtr>& args) {
  if (args.size() < function.least_args || args.size() > function.most_args) {
    Invalid(function.name, " takes ", function.least_args,
            function.most_args > function.least_args ? Concat(" to ", function.most_args) : "",
            function.most_args == 1 ? " argument" : " arguments", ", not ", args.size());
  }
  if (function.count_arg && *function.count_arg < args.size()) {
    ExprPtr& count = args[*function.count_arg];
    const Type given = count->type;
    count = MakeImplicitCast(count, TypeId::kBigInt);
    if (count == nullptr) Invalid(function.name, " counts with an integer, not ", given);
  }
  if (args.size() == 3) {
    std::array values = {args[0], args[2]};
    Unify(values, function.name);
    args[0] = values[0];
    args[2] = values[1];
  }
  return function.type ? *function.type : args[0]->type;
}

// Gives the offsets of a RANGE the type that goes with its key, which may have to widen.
void FitRangeOffsets(std::vector<OrderKey>& order_by, std::span<ExprPtr> offsets) {
  if (order_by.size() != 1) Invalid("RANGE with an offset needs one key in its ORDER BY");
  ExprPtr& key = order_by[0].expr;
  if (key->type == TypeId::kTime) key = TimeOfDayAsTimestamp(key);
  if (IsTime(key->type)) {
    key = MakeCast(key, TypeId::kTimestamp);
    for (ExprPtr& offset : offsets) offset = MakeImplicitCast(offset, TypeId::kInterval);
    if (std::ranges::count(offsets, nullptr) > 0) {
      Invalid("RANGE over a time takes an offset such as INTERVAL '1 day'");
    }
    return;
  }
  if (!IsNumber(key->type))
    Invalid("RANGE with an offset orders by a number or a time, not ", key->type);
  std::vector<ExprPtr> all(offsets.begin(), offsets.end());
  all.push_back(key);
  Unify(all, "RANGE");
  std::copy(all.begin(), all.end() - 1, offsets.begin());
  key = all.back();
}

bool IsNegative(const Datum& value) {
  return WithPhysical(value.type(), [&]<typename T>(T zero) { return Less(value.as<T>(), zero); });
}

WindowFrame BindFrame(Binding& binding, const sql::Frame& syntax, const Scope& scope,
                      std::vector<OrderKey>& order_by) {
  WindowFrame frame = {static_cast<WindowFrame::Unit>(syntax.unit),
                       {static_cast<WindowFrame::Edge>(syntax.start.edge)},
                       {static_cast<WindowFrame::Edge>(syntax.end.edge)},
                       static_cast<WindowFrame::Exclusion>(syntax.exclusion)};
  const bool is_range = frame.unit == WindowFrame::Unit::kRange;
  std::vector<ExprPtr> offsets;
  for (const sql::Frame::Bound* bound : {&syntax.start, &syntax.end}) {
    if (!bound->offset) continue;
    const ExprPtr offset =
        MakeConstant(BindValue(binding, *bound->offset, "the offset of a frame", scope));
    offsets.push_back(is_range ? offset : MakeCast(offset, TypeId::kBigInt, CastMode::kAssign));
  }
  if (offsets.empty()) return frame;
  if (is_range) FitRangeOffsets(order_by, offsets);
  const auto checked = [](const ExprPtr& offset) {
    Datum value = EvaluateConstant(*offset);
    if (value.is_null() || IsNegative(value))
      Invalid("the offset of a frame is zero or more, not ", value);
    return value;
  };
  if (syntax.start.offset) frame.start.offset = checked(offsets.front());
  if (syntax.end.offset) frame.end.offset = checked(offsets.back());
  return frame;
}

}  // namespace

bool IsWindowFunction(std::string_view name) { return FindWindowFunction(name) != nullptr; }

std::vector<std::string> BinderFunctionNames() {
  std::vector<std::string> names = {"now", "today", "current_tenant", "unnest", "grouping"};
  for (const WindowFunction& function : kWindowFunctions) names.emplace_back(function.name);
  return names;
}

// Returns its frame, if it has one.
const sql::Frame* ExpressionBinder::BindWindow(const sql::Window& window,
                                               std::span<const sql::NamedWindow> known,
                                               WindowNode& node) {
  const Binding::DepthGuard depth_guard(binding_, 1);
  const sql::Frame* frame = nullptr;
  if (!window.base.empty()) {
    const auto base = std::ranges::find_if(
        known, [&](const auto& named) { return SameName(named.name, window.base); });
    if (base == known.end())
      Invalid("there is no window ", Quoted(window.base), "; name one in a WINDOW clause");
    frame = BindWindow(base->window, {known.begin(), base}, node);
    if (!window.partition_by.empty() || (!window.order_by.empty() && !node.order_by.empty())) {
      Invalid("a window that adds to ", Quoted(window.base),
              " cannot change its PARTITION BY or ORDER BY");
    }
  }
  for (const sql::Expr& key : window.partition_by) node.partition_by.push_back(Bind(key));
  for (const sql::OrderItem& item : window.order_by) {
    RefuseOrderByLiteral(item.expr);
    node.order_by.push_back({Bind(item.expr), item.descending, item.nulls_first});
  }
  return window.frame ? &*window.frame : frame;
}

ExprPtr ExpressionBinder::BindWindowCall(const sql::Call& call) {
  Use(kWindows, Concat(call.name, " with OVER"));
  const Within within(*this, {"the arguments of a window", kAggregates});
  WindowNode window;
  const sql::Frame* frame = BindWindow(*call.clauses->over, named_windows_, window);
  window.calls.push_back({.ignore_nulls = call.clauses->ignore_nulls});
  if (frame != nullptr)
    window.calls[0].frame = BindFrame(binding_, *frame, names(), window.order_by);

  const bool in_frame_order =
      (call.name == "first" || call.name == "last") && call.clauses->order_by.empty();
  if (const WindowFunction* function =
          FindWindowFunction(in_frame_order ? call.name + "_value" : call.name)) {
    if (call.clauses->distinct || call.clauses->filter || !call.clauses->order_by.empty()) {
      Invalid(call.name, " is not an aggregate, so it takes no DISTINCT, ORDER BY or FILTER");
    }
    window.calls[0].function = function->name;
    window.calls[0].args = BindEach(call.args);
    const Type type = FitWindowArguments(*function, window.calls[0].args);
    return deferred_.NeedWindow(binding_, std::move(window), type);
  }
  if (!IsAggregate(call.name)) {
    std::vector<std::string> known = AggregateNames();
    for (const WindowFunction& function : kWindowFunctions) known.emplace_back(function.name);
    Fail(kUndefinedFunction, "there is no window function or aggregate ", Quoted(call.name),
         FunctionSuggestion(call.name, known));
  }
  return BindAggregate(BindAggregateArguments(call), [&](State state) {
    WindowNode of_state = window;
    const Type type = of_state.calls[0].state.emplace(std::move(state)).type();
    return deferred_.NeedWindow(binding_, std::move(of_state), type);
  });
}

}  // namespace quern::internal::bind
