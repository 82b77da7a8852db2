// Typed expressions.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/time_grain.h"
#include "column/batch.h"

namespace quern::internal {

// What a column's number means depends on who holds the expression. In the catalog it is a stored
// column's id, in a plan a number that is unique in the query, and in an operator a position in the
// batch.
using ColumnId = uint32_t;

// Arguments come in any form, each with `rows` rows. Called from several threads at once.
using Kernel = std::function<Vector(std::span<const Vector> args, size_t rows, const Context&)>;

// A function that has been fitted to one call: specialized for its argument types and constants.
// Other systems call this binding a function.
struct Function {
  std::string name;
  // Empty for "and", "or", "case", "coalesce" and "$try", which choose the rows of their arguments.
  Kernel kernel;
  bool deterministic = true;
  bool can_fail = true;  // Whether some value of its arguments makes it throw.

  // What planners may know of a function whose only argument that is not constant is a time:
  std::optional<TimeGrain> grain;  // It has one value throughout each of these buckets.
  bool is_bucket = false;          // That value is the bucket's start, as a TIMESTAMP or DATE.
  bool monotone = false;           // It never goes down as time goes on, and is never NULL.

  // If set, the kernel is given only this argument. The others are constants that it has built in.
  std::optional<uint32_t> sole_arg;
  bool from_host = false;  // MakeCall cannot make it by name.
};

// Making an expression that nests deeper, or has more nodes, throws kLimit.
inline constexpr uint32_t kMaxExprDepth = 1000;
inline constexpr uint32_t kMaxExprNodes = 4'000'000;

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

// Immutable. Everything but columns and constants is a call, with a name that MakeCall takes:
//
//   = <> < <= > >= is_distinct    two arguments of one physical type and scale; a constant is last
//   and or                        two or more, flattened
//   not is_null                   IS NOT NULL is not(is_null(x)); BETWEEN is two comparisons
//   in                            the value, then the candidates
//   case                          condition, result, condition, result, ..., otherwise
//   cast try_cast assign_cast     to the call's type, one for each CastMode; MakeCast makes them
//   + - * / // % negate || like ilike, and functions by their own names
struct Expr {
  // These numbers are stored: add to the end only.
  enum class Kind : uint8_t { kColumn, kConstant, kCall };

  Kind kind;
  Type type;
  ColumnId column = 0;
  Datum constant;
  std::shared_ptr<const Function> function;
  std::vector<ExprPtr> args;

  // Of the whole tree. A shared subtree counts each time it is used.
  uint32_t depth = 1;
  uint32_t nodes = 1;
  bool deterministic = true;
  bool can_fail = false;

  bool is_column() const { return kind == Kind::kColumn; }
  bool is_constant() const { return kind == Kind::kConstant; }
  bool is_call() const { return kind == Kind::kCall; }
  bool Calls(std::string_view name) const { return is_call() && function->name == name; }
};

ExprPtr MakeColumn(ColumnId column, Type type);
ExprPtr MakeConstant(Datum value);

// Calls a built-in function: picks the overload, casts the arguments (a text constant converts to
// whatever is needed), turns aliases into one name, and folds constants unless that fails. Giving
// it a call's name and arguments again makes the same call. Throws kInvalid if there is no match.
ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> args);

// Calls a host's function, whose kernel returns `type`. The arguments already have the types that
// it needs. It is never folded, and WriteExpr refuses it.
ExprPtr MakeHostCall(Function function, Type type, std::vector<ExprPtr> args);

enum class CastMode {
  kExplicit,  // CAST: may round.
  kTry,       // TRY_CAST: NULL instead of an error.
  kAssign,    // Into a column: what would lose or change data silently is an error.
};
// Returns `value` itself if it has the type.
ExprPtr MakeCast(ExprPtr value, Type to, CastMode mode = CastMode::kExplicit);

// The type that both convert to without being asked, as in UNION or CASE.
std::optional<Type> CommonType(Type a, Type b);
// The same for values, where NULLs and text constants take the others' type. Casts them all to it,
// or throws kInvalid, saying that `what` mixes types.
Type Unify(std::span<ExprPtr> values, std::string_view what);
// Converts `value` as an argument for a parameter of this type; null if that needs a CAST.
ExprPtr MakeImplicitCast(const ExprPtr& value, Type to);

// Split a condition at its ANDs, and join conditions with AND. In both, null means no condition.
std::vector<ExprPtr> Conjuncts(const ExprPtr& condition);
ExprPtr MakeConjunction(std::vector<ExprPtr> conjuncts);

// The same tree. Null equals null.
bool SameExpr(const ExprPtr& a, const ExprPtr& b);
// These two look at the whole tree.
bool IsDeterministic(const Expr& expr);
bool CanFail(const Expr& expr);
// Sorted, without repeats.
std::vector<ColumnId> ColumnsOf(const Expr& expr);

// Walks down from the root. Where `replace` returns an expression (of the same type), that takes
// the subtree's place; where it returns null, the walk goes on. Unchanged subtrees are shared.
ExprPtr Rewrite(const ExprPtr& expr, absl::FunctionRef<ExprPtr(const ExprPtr&)> replace);
ExprPtr RenumberColumns(const ExprPtr& expr, absl::FunctionRef<ColumnId(ColumnId)> renumber);

// As SQL, for EXPLAIN and messages.
using ColumnNamer = absl::FunctionRef<std::string(ColumnId)>;
std::string ToSql(const Expr& expr, ColumnNamer name_of);

// For the catalog. Calls are stored by name and made again on reading.
void WriteExpr(const Expr& expr, ByteWriter& out);
ExprPtr ReadExpr(ByteReader& in);

}  // namespace quern::internal
