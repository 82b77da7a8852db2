#include "function/evaluate.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/sandbox.h"
#include "base/stack.h"
#include "column/vector_builder.h"
#include "function/sandboxed_call.h"

namespace quern::internal {
namespace {

using RowList = std::vector<uint32_t>;

RowList AllRows(size_t count) {
  RowList rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// Calls visit(row, is_null, value) for each row of a BOOLEAN vector.
template <typename Visit>
void ForEachTruth(const Vector& truth, Visit visit) {
  const size_t size = truth.size();
  if (truth.is_flat() && truth.nulls() == nullptr) {
    const int64_t* values = truth.values<int64_t>();
    for (size_t r = 0; r < size; ++r) visit(r, false, values[r] != 0);
    return;
  }
  const Vector flat = truth.Flatten();
  const int64_t* values = flat.values<int64_t>();
  const uint8_t* nulls = flat.nulls();
  for (size_t r = 0; r < size; ++r) visit(r, nulls != nullptr && nulls[r] != 0, values[r] != 0);
}

// Puts row i of `from` into row rows[i] of `out`.
void ScatterRows(const Vector& from, Rows rows, Vector& out) {
  if (rows.empty()) return;
  const Vector source = from.is_dictionary() ? from.Flatten() : from;
  const size_t mask = source.is_constant() ? 0 : ~size_t{0};
  WithPhysical(out.type(), [&]<typename T>(T) {
    const T* values = source.values<T>();
    T* to = out.mutable_values<T>();
    for (size_t i = 0; i < rows.size(); ++i) to[rows[i]] = values[i & mask];
  });
  if (const uint8_t* nulls = source.nulls(); nulls != nullptr || out.nulls() != nullptr) {
    uint8_t* to = out.mutable_nulls();
    for (size_t i = 0; i < rows.size(); ++i) to[rows[i]] = nulls != nullptr ? nulls[i & mask] : 0;
  }
  if (PhysicalOf(out.type()) == Physical::kBytes) out.Retain(source);
}

Vector RunKernel(const Expr& call, std::span<const Vector> args, size_t rows,
                 const Context& context) {
  return context.sandbox == nullptr ? call.function->kernel(args, rows, context)
                                    : CallInSandbox(call, args, rows, context);
}

// Runs a call once for each entry of its one dictionary. Gives nothing if an entry fails, since it
// may be one that no row has.
std::optional<Vector> CallPerEntry(const Expr& call, std::span<const Vector> args,
                                   const Vector& coded, const Context& context) {
  const Vector& dictionary = *coded.dictionary();
  std::vector<Vector> entries;
  entries.reserve(args.size());
  for (const Vector& arg : args) {
    entries.push_back(arg.is_constant() ? arg.Slice(0, dictionary.size()) : dictionary);
  }
  Vector results;
  try {
    results = RunKernel(call, entries, dictionary.size(), context);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return std::nullopt;
  }
  Vector out = Vector::Dictionary(std::make_shared<const Vector>(results.Flatten()), coded.size());
  std::copy_n(coded.codes(), coded.size(), out.mutable_codes());
  return out;
}

Vector CallKernel(const Expr& call, std::span<Vector> args, size_t rows, const Context& context) {
  if (!call.function->deterministic || rows == 1) return RunKernel(call, args, rows, context);
  const auto varies = [](const Vector& arg) { return !arg.is_constant(); };
  const auto varying = std::ranges::find_if(args, varies);
  if (varying == args.end()) {
    for (Vector& arg : args) arg = arg.Slice(0, 1);
    return RunKernel(call, args, 1, context).Repeat(0, rows);
  }
  if (varying->is_dictionary() && varying->dictionary()->size() <= rows &&
      std::none_of(varying + 1, args.end(), varies) &&
      (context.sandbox == nullptr || IsLeakproofCall(call))) {
    if (std::optional<Vector> result = CallPerEntry(call, args, *varying, context)) {
      return std::move(*result);
    }
  }
  return RunKernel(call, args, rows, context);
}

// Computes expressions for some rows of a batch.
class Evaluator {
 public:
  Evaluator(const Batch& input, const Context& context)
      : input_(input), context_(context), size_(input.rows) {}

  Vector Compute(const Expr& expr) const {
    if (size_ == 0) return Vector::Flat(expr.type, 0);
    if (expr.is_constant()) return Vector::Constant(expr.constant, size_);
    if (expr.is_column()) {
      const Vector& column = input_.columns[expr.column];
      return picked_.empty() ? column : column.Take(picked_);
    }
    CheckStack();
    if (expr.function->kernel) return Call(expr);
    if (expr.Calls("case")) return IsLookup(expr) ? Lookup(expr) : Case(expr);
    if (expr.Calls("coalesce")) return Coalesce(expr);
    if (expr.Calls("$try")) return Try(*expr.args[0]);
    return Connect(expr, /*deciding=*/expr.Calls("or"));
  }

  // For some of this evaluator's rows, in order.
  Vector ComputeAt(const Expr& expr, Rows rows) const {
    if (rows.size() == size_) return Compute(expr);
    Evaluator narrower(input_, context_);
    narrower.size_ = rows.size();
    narrower.picked_ = rows;
    RowList in_batch;
    if (!picked_.empty() && !expr.is_constant()) {
      in_batch.resize(rows.size());
      std::ranges::transform(rows, in_batch.begin(), [this](uint32_t r) { return picked_[r]; });
      narrower.picked_ = in_batch;
    }
    return narrower.Compute(expr);
  }

 private:
  Vector Call(const Expr& call) const {
    const Function& function = *call.function;
    if (function.sole_arg) {
      Vector arg = Compute(*call.args[*function.sole_arg]);
      return CallKernel(call, {&arg, 1}, size_, context_);
    }
    std::vector<Vector> args;
    args.reserve(call.args.size());
    for (const ExprPtr& arg : call.args) args.push_back(Compute(*arg));
    return CallKernel(call, args, size_, context_);
  }

  // AND, which one false decides, or OR, which one true does.
  Vector Connect(const Expr& call, bool deciding) const {
    Vector out = Vector::Flat(TypeId::kBoolean, size_);
    int64_t* values = out.mutable_values<int64_t>();
    std::fill_n(values, size_, deciding);
    RowList open = AllRows(size_);
    std::vector<uint8_t> met_null(size_);
    for (const ExprPtr& arg : call.args) {
      size_t left = 0;
      ForEachTruth(ComputeAt(*arg, open), [&](size_t i, bool is_null, bool value) {
        met_null[open[i]] |= static_cast<uint8_t>(is_null);
        open[left] = open[i];
        left += is_null || value != deciding;
      });
      open.resize(left);
      if (open.empty()) break;
    }
    for (const uint32_t row : open) {
      values[row] = !deciding;
      if (met_null[row] != 0) out.SetNull(row);
    }
    return out;
  }

  // Whether a CASE only picks among a few constants, so that all its conditions may as well be
  // computed for all rows.
  static bool IsLookup(const Expr& call) {
    constexpr size_t kMostArgs = 17;
    if (call.can_fail || call.args.size() > kMostArgs) return false;
    for (size_t i = 1; i < call.args.size(); i += 2) {
      if (!call.args[i]->is_constant()) return false;
    }
    return call.args.back()->is_constant();
  }

  Vector Lookup(const Expr& call) const {
    const auto branches = static_cast<uint32_t>(call.args.size() / 2);
    VectorBuilder results(call.type);
    for (size_t i = 1; i < call.args.size(); i += 2) results.AddDatum(call.args[i]->constant);
    results.AddDatum(call.args.back()->constant);
    Vector out = Vector::Dictionary(std::make_shared<const Vector>(results.View()), size_);
    uint32_t* codes = out.mutable_codes();
    std::fill_n(codes, size_, branches);
    for (uint32_t branch = branches; branch-- > 0;) {
      ForEachTruth(Compute(*call.args[size_t{2} * branch]),
                   [codes, branch](size_t r, bool is_null, bool value) {
                     codes[r] ^= (codes[r] ^ branch) & -static_cast<uint32_t>(value && !is_null);
                   });
    }
    return PhysicalOf(call.type) == Physical::kBytes ? out : out.Flatten();
  }

  Vector Case(const Expr& call) const {
    Vector out = Vector::Flat(call.type, size_);
    RowList open = AllRows(size_);
    RowList taken(size_);
    for (size_t arg = 0; arg + 1 < call.args.size() && !open.empty(); arg += 2) {
      size_t left = 0;
      ForEachTruth(ComputeAt(*call.args[arg], open), [&](size_t i, bool is_null, bool value) {
        taken[i - left] = open[left] = open[i];
        left += is_null || !value;
      });
      const Rows rows(taken.data(), open.size() - left);
      if (rows.size() == size_) return Compute(*call.args[arg + 1]);
      ScatterRows(ComputeAt(*call.args[arg + 1], rows), rows, out);
      open.resize(left);
    }
    ScatterRows(ComputeAt(*call.args.back(), open), open, out);
    return out;
  }

  Vector Coalesce(const Expr& call) const {
    Vector values = Compute(*call.args[0]);
    if (values.nulls() == nullptr) return values;
    Vector out = Vector::Flat(call.type, size_);
    RowList open = AllRows(size_);
    for (size_t next = 1;; ++next) {
      ScatterRows(values, open, out);
      std::erase_if(open, [nulls = out.nulls()](uint32_t row) { return nulls[row] == 0; });
      if (open.empty() || next == call.args.size()) return out;
      values = ComputeAt(*call.args[next], open);
    }
  }

  // NULL for the rows for which `expr` fails, which are found by halving.
  Vector Try(const Expr& expr) const {
    Vector out = Vector::Flat(expr.type, size_);
    const RowList all = AllRows(size_);
    for (std::vector<Rows> open = {all}; !open.empty();) {
      const Rows rows = open.back();
      open.pop_back();
      try {
        ScatterRows(ComputeAt(expr, rows), rows, out);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kLimit) throw;
        if (rows.size() == 1) {
          out.SetNull(rows[0]);
        } else {
          open.insert(open.end(), {rows.first(rows.size() / 2), rows.subspan(rows.size() / 2)});
        }
      }
    }
    return out;
  }

  const Batch& input_;
  const Context& context_;
  size_t size_;
  Rows picked_;  // Empty for all of the batch.
};

}  // namespace

Vector Evaluate(const Expr& expr, const Batch& input, const Context& context) {
  Vector values = Evaluator(input, context).Compute(expr);
  if (context.sandbox != nullptr) CheckCopyFits(values, context);
  return values;
}

std::vector<uint32_t> SelectRows(const Expr& condition, const Batch& input,
                                 const Context& context) {
  const Evaluator evaluator(input, context);
  if (!condition.Calls("and")) return TrueRows(evaluator.Compute(condition));
  RowList rows = TrueRows(evaluator.Compute(*condition.args[0]));
  for (size_t arg = 1; arg < condition.args.size() && !rows.empty(); ++arg) {
    RowList kept = TrueRows(evaluator.ComputeAt(*condition.args[arg], rows));
    for (uint32_t& row : kept) row = rows[row];
    rows = std::move(kept);
  }
  return rows;
}

std::vector<uint32_t> TrueRows(const Vector& truth) {
  RowList rows(truth.size());
  uint32_t* end = rows.data();
  ForEachTruth(truth, [&end](size_t row, bool is_null, bool value) {
    *end = static_cast<uint32_t>(row);
    end += static_cast<size_t>(value) & static_cast<size_t>(!is_null);
  });
  rows.resize(end - rows.data());
  return rows;
}

Datum EvaluateConstant(const Expr& expr) {
  if (expr.is_constant()) return expr.constant;
  const Context context = ContextOfThread();
  Datum value = Evaluate(expr, Batch{.rows = 1}, context).Get(0);
  if (context.sandbox != nullptr) CountConstant(value, *context.sandbox);
  return value;
}

}  // namespace quern::internal
