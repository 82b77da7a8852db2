#include "function/sandboxed_call.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/sandbox.h"
#include "column/vector_builder.h"

namespace quern::internal {
namespace {

// The slowest functions take some tens of milliseconds for this much.
constexpr size_t kMostBytesOfCall = 1 << 20;
// Shorter values are as little trouble as numbers, which are not counted either.
constexpr size_t kLongValueBytes = 256;

// Functions of text or lists that are quick, and make nothing much longer than their arguments.
constexpr auto kLeakproofNames = std::to_array<std::string_view>({"=",
                                                                  "<>",
                                                                  "<",
                                                                  "<=",
                                                                  ">",
                                                                  ">=",
                                                                  "is_distinct",
                                                                  "in",
                                                                  "is_null",
                                                                  "case",
                                                                  "coalesce",
                                                                  "like",
                                                                  "ilike",
                                                                  "starts_with",
                                                                  "ends_with",
                                                                  "contains",
                                                                  "length",
                                                                  "lower",
                                                                  "upper",
                                                                  "left",
                                                                  "right",
                                                                  "substring",
                                                                  "split_part",
                                                                  "list_contains",
                                                                  "json_extract_string"});

// Tests that a join makes of its keys.
constexpr auto kKeyFilterNames = std::to_array<std::string_view>({"in_bits", "may_be_key"});

bool HoldsBytes(Type type) { return PhysicalOf(type) == Physical::kBytes; }

bool IsLong(const Datum& value) {
  return !value.is_null() && HoldsBytes(value.type()) &&
         value.as<std::string_view>().size() > kLongValueBytes;
}

bool IsLongConstant(const ExprPtr& arg) { return arg->is_constant() && IsLong(arg->constant); }

// `calls_left` also bounds the recursion.
bool IsLeakproofWithin(const Expr& expr, int& calls_left) {
  if (!expr.is_call()) return true;
  return --calls_left >= 0 && IsLeakproofCall(expr) &&
         std::ranges::all_of(
             expr.args, [&](const ExprPtr& arg) { return IsLeakproofWithin(*arg, calls_left); });
}

size_t StringBytesOfAll(std::span<const Vector> columns) {
  size_t bytes = 0;
  for (const Vector& column : columns) bytes += StringBytes(column);
  return bytes;
}

// The same values, which count against the sandbox for as long as anything holds them.
Vector Counted(Vector values, Sandbox& sandbox) {
  if (!values.is_flat() || !HoldsBytes(values.type())) return values;
  const size_t bytes = StringBytes(values);
  if (bytes <= kLongValueBytes * values.size()) return values;
  // The arena of `values` may be that of an argument, which other threads share.
  Vector counted = Vector::Flat(values.type(), values.size());
  std::copy_n(values.values<std::string_view>(), values.size(),
              counted.mutable_values<std::string_view>());
  if (values.nulls() != nullptr)
    std::copy_n(values.nulls(), values.size(), counted.mutable_nulls());
  counted.Retain(values);
  counted.arena().Retain(sandbox.Reserve(bytes));
  return counted;
}

// Calls a kernel on pieces of a batch.
class PiecewiseCall {
 public:
  PiecewiseCall(const Expr& call, const Context& context)
      : function_(*call.function), context_(context) {
    if (!function_.sole_arg) return;
    for (const ExprPtr& arg : call.args) {
      if (IsLongConstant(arg)) built_in_bytes_ += arg->constant.as<std::string_view>().size();
    }
  }

  bool IsOnePiece(std::span<const Vector> args, size_t rows) const {
    return rows == 1 || StringBytesOfAll(args) + rows * built_in_bytes_ <= kMostBytesOfCall;
  }

  Vector CallOnce(std::span<const Vector> args, size_t rows) const {
    context_.CheckCancelled();
    return Counted(function_.kernel(args, rows, context_), *context_.sandbox);
  }

  // Halves the rows until they are few enough.
  void AddResults(const Batch& args, VectorBuilder& results) const {
    if (IsOnePiece(args.columns, args.rows)) {
      std::vector<uint32_t> all(args.rows);
      std::iota(all.begin(), all.end(), 0);
      return results.Borrow(CallOnce(args.columns, args.rows), all);
    }
    const size_t half = args.rows / 2;
    AddResults(args.Slice(0, half), results);
    AddResults(args.Slice(half, args.rows - half), results);
  }

 private:
  const Function& function_;
  const Context& context_;
  size_t built_in_bytes_ = 0;  // Of constants, such as a format, that it goes through for each row.
};

// At least StringBytes, and much quicker for a few values that many rows share.
size_t BoundOfStringBytes(const Vector& values) {
  if (!values.is_dictionary() || values.dictionary()->size() > values.size()) return SIZE_MAX;
  return StringBytes(*values.dictionary()) * values.size();
}

}  // namespace

bool IsLeakproof(const Expr& expr) {
  int calls_left = 32;
  return IsLeakproofWithin(expr, calls_left);
}

bool IsLeakproofCall(const Expr& call) {
  const std::string& name = call.function->name;
  if (call.function->from_host) {
    // The host's own functions can all fail.
    return !call.function->can_fail && std::ranges::count(kKeyFilterNames, name) > 0;
  }
  const auto is_varying_text = [](const ExprPtr& arg) {
    return HoldsBytes(arg->type) && !arg->is_constant();
  };
  if (std::ranges::any_of(call.args, IsLongConstant)) return false;
  const bool is_of_numbers =
      !HoldsBytes(call.type) && std::ranges::none_of(call.args, is_varying_text);
  return is_of_numbers || std::ranges::count(kLeakproofNames, name) > 0;
}

Vector CallInSandbox(const Expr& call, std::span<const Vector> args, size_t rows,
                     const Context& context) {
  const SandboxScope scope(context);
  const PiecewiseCall piecewise(call, context);
  if (piecewise.IsOnePiece(args, rows)) return piecewise.CallOnce(args, rows);
  VectorBuilder results(call.type);
  results.Reserve(rows);
  piecewise.AddResults({{args.begin(), args.end()}, rows}, results);
  return results.Finish();
}

void CheckCopyFits(const Vector& values, const Context& context) {
  const size_t limit = context.memory->limit();
  if (!HoldsBytes(values.type()) || BoundOfStringBytes(values) <= limit) return;
  if (const size_t bytes = StringBytes(values); bytes > limit) context.sandbox->CheckRoom(bytes);
}

void CountConstant(const Datum& value, Sandbox& sandbox) {
  if (IsLong(value)) sandbox.Take(value.as<std::string_view>().size());
}

size_t StringBytes(const Vector& values) {
  if (!HoldsBytes(values.type()) || values.size() == 0) return 0;
  if (values.is_constant()) return values.size() * values.At<std::string_view>(0).size();
  const auto* strings = values.values<std::string_view>();
  size_t bytes = 0;
  for (size_t row = 0; row < values.size(); ++row) bytes += strings[values.Index(row)].size();
  return bytes;
}

size_t StringBytes(const Batch& batch) { return StringBytesOfAll(batch.columns); }

}  // namespace quern::internal
