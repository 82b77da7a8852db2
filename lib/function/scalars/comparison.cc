// Comparisons and IN. A constant is converted to the type of what it is compared with, exactly, so
// that a column stays bare and can be pruned by.
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/calendar.h"
#include "column/text.h"
#include "column/vector_builder.h"
#include "function/call.h"
#include "function/scalars/exact.h"
#include "function/scalars/families.h"

namespace quern::internal {
namespace {

struct ComparisonOperator {
  std::string_view name;
  std::string_view mirrored;
  // It is this relation, of its operands in order or swapped.
  simd::Relation relation;
  bool swapped;
};

constexpr ComparisonOperator kComparisonOperators[] = {
    {"=", "=", {.less = false, .negated = false}, false},
    {"<>", "<>", {.less = false, .negated = true}, false},
    {"<", ">", {.less = true, .negated = false}, false},
    {">=", "<=", {.less = true, .negated = true}, false},
    {">", "<", {.less = true, .negated = false}, true},
    {"<=", ">=", {.less = true, .negated = true}, true},
};

// Where a constant falls among the physical values of a type: those in [first, past) equal it.
// Either may be one more than the type's greatest.
struct Bracket {
  ExactRange range;
  Int128 first;
  Int128 past;

  bool is_one_value() const { return past == first + 1; }
};

template <typename Predicate>
Int128 FirstValueWhere(ExactRange range, Predicate holds) {
  Int128 low = range.least;
  for (Int128 high = range.most + 1; low < high;) {
    const Int128 middle = (low & high) + ((low ^ high) >> 1);
    holds(middle) ? high = middle : low = middle + 1;
  }
  return low;
}

Bracket BracketOfQuotient(ExactRange range, Int128 value, Int128 divisor) {
  const Int128 floor = divisor == 1 ? value : FloorDiv(value, divisor);
  const auto clamp = [range](Int128 v) { return std::clamp(v, range.least, range.most + 1); };
  return {range, clamp(floor + (floor * divisor != value)), clamp(floor + 1)};
}

// Returns nothing unless `type` is discrete, and the constant, which is not NULL, is of the same
// kind of quantity.
std::optional<Bracket> BracketOf(const Datum& constant, Type type) {
  if (type == TypeId::kDate && constant.type() == TypeId::kTimestamp) {
    return BracketOfQuotient({1 - kDayLimit, kDayLimit - 1}, constant.as<int64_t>(), kMicrosPerDay);
  }
  if (!IsExactNumber(type) || !IsNumber(constant.type())) return std::nullopt;
  // An integer's width plays no part, since a rollup may keep the comparison while it is widened.
  const ExactRange range = RangeOf(IsInteger(type) ? TypeId::kBigInt : type);
  if (IsFloat(constant.type())) {
    const auto order = [&](Int128 value) {
      return Compare(ExactToDouble(value, type.scale()), constant.as<double>());
    };
    return Bracket{range, FirstValueWhere(range, [&](Int128 v) { return order(v) >= 0; }),
                   FirstValueWhere(range, [&](Int128 v) { return order(v) > 0; })};
  }
  const Int128 value = ExactValueOf(constant);
  const int extra_places = constant.type().scale() - type.scale();
  if (extra_places >= 0) return BracketOfQuotient(range, value, kPowersOfTen[extra_places]);
  const Int128 too_large = kPowersOfTen[kMaxDecimalDigits + extra_places];
  return BracketOfQuotient(
      range, std::clamp(value, -too_large, too_large) * kPowersOfTen[-extra_places], 1);
}

// Makes a constant of one of a Bracket's values: of `type`, or a BIGINT if it does not fit in that.
ExprPtr BracketConstant(Type type, Int128 value) {
  const bool is_beyond = IsInteger(type) && !RangeOf(type).Holds(value);
  return MakeConstant(ExactDatum(is_beyond ? TypeId::kBigInt : type, value));
}

bool IsBracketConstant(const Expr& constant, Type type) {
  return constant.type == type || (constant.type == TypeId::kBigInt && IsInteger(type) &&
                                   !RangeOf(type).Holds(constant.constant.as<int64_t>()));
}

// Reads a constant as whoever wrote it beside a value of `type` meant it.
ExprPtr ReadConstantBeside(const ExprPtr& constant, Type type) {
  if (type == TypeId::kReal && IsExactNumber(constant->type)) return MakeCast(constant, type);
  if (type == TypeId::kDate && IsTextConstant(*constant) && !constant->constant.is_null()) {
    const auto written = ParseWallClock(TrimSpaces(constant->constant.as<std::string_view>()));
    if (written) {
      return MakeConstant(Datum::Timestamp(written->day * kMicrosPerDay + written->time_of_day));
    }
  }
  if (!IsTextConstant(*constant) || type == TypeId::kNull) return constant;
  return MakeImplicitCast(constant, type == TypeId::kDate ? TypeId::kTimestamp : type);
}

// CAST(r AS DOUBLE) > 5e0 is r > 5. One form for both lets a rollup with either answer the other.
void DropNeedlessWidening(std::span<ExprPtr> values) {
  const bool is_widened = values[0]->Calls("cast") && values[0]->type == TypeId::kDouble;
  const ExprPtr real = is_widened ? values[0]->args[0] : values[0];
  const auto is_exact_in_real = [](const ExprPtr& value) {
    if (!value->is_constant() || !IsFloat(value->type)) return false;
    const ExprPtr narrow = MakeCast(value, TypeId::kReal, CastMode::kTry);
    return SameExpr(MakeCast(narrow, value->type), value);
  };
  const std::span<ExprPtr> others = values.subspan(1);
  if (real->type != TypeId::kReal || !std::ranges::all_of(others, is_exact_in_real)) return;
  values[0] = real;
  for (ExprPtr& other : others) other = MakeCast(other, TypeId::kReal);
}

// JSON beside a number or a boolean is read as one, so that doc.clicks > 2 works.
void ReadJsonBesideScalars(std::span<ExprPtr> values) {
  const auto is_json = [](const ExprPtr& value) { return value->type == TypeId::kJson; };
  if (std::ranges::none_of(values, is_json)) return;
  Type type;
  for (const ExprPtr& value : values) {
    if (!is_json(value)) type = CommonType(type, value->type).value_or(type);
  }
  if (IsNumber(type)) {
    // A DOUBLE would take two large ids for one.
    const bool is_long =
        !IsFloat(type) && AsDecimal(type).precision() > std::numeric_limits<double>::digits10;
    type = is_long ? Type::Decimal(kMaxDecimalDigits, std::max(type.scale(), 18)) : TypeId::kDouble;
  } else if (type != TypeId::kBoolean) {
    return;
  }
  for (ExprPtr& value : values) {
    if (is_json(value)) value = MakeCast(value, type);
  }
}

// Gives all the values one physical type and scale.
void MakeComparable(std::span<ExprPtr> values, std::string_view what) {
  ReadJsonBesideScalars(values);
  CompareAsReals(values);
  const Type first = values[0]->type;
  const bool alike = std::ranges::all_of(values, [first](const ExprPtr& value) {
    const Type type = value->type;
    return type == first || (IsNumber(type) && IsNumber(first) && type.scale() == first.scale() &&
                             PhysicalOf(type) == PhysicalOf(first));
  });
  if (!alike) Unify(values, what);
  DropNeedlessWidening(values);
}

// '1 day' and '24 hours' are distinct values, but neither is less than the other.
void CompareIntervalsByLength(std::span<ExprPtr> values) {
  if (values[0]->type != TypeId::kInterval) return;
  for (ExprPtr& value : values) value = MakeCall("epoch_us", {value});
}

// Not a constant, since a NULL value still gives NULL.
ExprPtr AlwaysUnlessNull(bool truth, const ExprPtr& value, ExactRange range) {
  return MakeCall(truth ? ">=" : "<", {value, BracketConstant(value->type, range.least)});
}

// Null if the comparison cannot be put as one with a constant of the value's type.
ExprPtr CompareWithBracket(const ComparisonOperator& op, const ExprPtr& value, Bracket bracket) {
  const auto compare = [&](std::string_view name, Int128 bound) {
    return MakeCall(name, {value, BracketConstant(value->type, bound)});
  };
  if (bracket.is_one_value()) return compare(op.name, bracket.first);
  if (!op.relation.less) {
    if (bracket.first != bracket.past) return nullptr;
    return AlwaysUnlessNull(op.relation.negated, value, bracket.range);
  }
  const Int128 bound = op.swapped ? bracket.past : bracket.first;
  const bool below = op.swapped == op.relation.negated;
  if (bound > bracket.range.most) return AlwaysUnlessNull(below, value, bracket.range);
  return compare(below ? "<" : ">=", bound);
}

Vector CompareVectors(const ComparisonOperator& op, std::span<const Vector> args, size_t rows,
                      const Context& context) {
  RowMapping mapping(TypeId::kBoolean, args, rows);
  const Vector& left = mapping.args[op.swapped ? 1 : 0];
  const Vector& right = mapping.args[op.swapped ? 0 : 1];
  int64_t* out = mapping.result.mutable_values<int64_t>();
  const simd::Relation relation = op.relation;
  WithPhysical(left.type(), [&]<typename T>(T) {
    if constexpr (std::is_same_v<T, int64_t>) {
      ElementwiseFor(context).compare_integers(relation, OperandsOf<T>(left, right), out);
    } else if constexpr (std::is_same_v<T, double>) {
      ElementwiseFor(context).compare_floats(relation, OperandsOf<T>(left, right), out);
    } else {
      const auto are_equal = [](T a, T b) {
        // Most strings that differ do so in their first byte, which spares a call of memcmp.
        if constexpr (std::is_same_v<T, std::string_view>) {
          if (!a.empty() && !b.empty() && a[0] != b[0]) return false;
        }
        return a == b;
      };
      mapping.Fill(
          [=](T a, T b) { return (relation.less ? a < b : are_equal(a, b)) != relation.negated; },
          Operand<T>(left), Operand<T>(right));
    }
  });
  return std::move(mapping.result);
}

ExprPtr FitComparison(ScalarCall& call) {
  const ComparisonOperator& op =
      *std::ranges::find(kComparisonOperators, call.name, &ComparisonOperator::name);
  ExprPtr& left = call.args[0];
  ExprPtr& right = call.args[1];
  if (left->is_constant() &&
      (!right->is_constant() || (IsTextConstant(*left) && !IsTextConstant(*right)))) {
    return MakeCall(op.mirrored, {right, left});
  }
  ReadJsonBesideScalars(call.args);
  CompareAsReals(call.args);
  if (right->is_constant() && right->type != left->type && !right->constant.is_null()) {
    right = ReadConstantBeside(right, left->type);
    if (right->is_constant() && !IsBracketConstant(*right, left->type)) {
      const std::optional<Bracket> bracket = BracketOf(right->constant, left->type);
      if (ExprPtr exact = bracket ? CompareWithBracket(op, left, *bracket) : nullptr) return exact;
    }
  }
  MakeComparable(call.args, "a comparison");
  CompareIntervalsByLength(call.args);
  if (call.HasNullConstant()) return MakeNull(TypeId::kBoolean);
  return call.Total(TypeId::kBoolean,
                    [&op](std::span<const Vector> args, size_t rows, const Context& context) {
                      return CompareVectors(op, args, rows, context);
                    });
}

// The constant as a value of `type`: null if no value equals it, and unchanged if several may.
ExprPtr EqualConstantOfType(const ExprPtr& given, Type type) {
  if (given->type == type) return given;
  if (given->constant.is_null()) return CommonType(given->type, type) ? MakeNull(type) : given;
  ExprPtr constant = ReadConstantBeside(given, type);
  if (!constant->is_constant() || constant->type == type) return constant;
  const std::optional<Bracket> bracket = BracketOf(constant->constant, type);
  if (bracket && bracket->is_one_value()) return BracketConstant(type, bracket->first);
  return bracket && bracket->first == bracket->past ? nullptr : constant;
}

Vector FindDistinct(std::span<const Vector> args, size_t rows, const Context&) {
  Vector out = Vector::Flat(TypeId::kBoolean, rows);
  for (size_t r = 0; r < rows; ++r) {
    out.mutable_values<int64_t>()[r] = CompareRows(args[0], r, args[1], r) != 0;
  }
  return out;
}

ExprPtr FitIsDistinct(ScalarCall& call) {
  if (call.args[0]->is_constant() && !call.args[1]->is_constant()) {
    std::swap(call.args[0], call.args[1]);
  }
  if (IsNullConstant(*call.args[1])) return MakeCall("not", {MakeCall("is_null", {call.args[0]})});
  CompareAsReals(call.args);
  if (call.args[1]->is_constant() && !IsTextConstant(*call.args[0])) {
    call.args[1] = EqualConstantOfType(call.args[1], call.type(0));
    if (call.args[1] == nullptr) return MakeConstant(Datum::Boolean(true));
  }
  MakeComparable(call.args, "IS DISTINCT FROM");
  return call.Total(TypeId::kBoolean, FindDistinct);
}

Vector FindAmongVectors(std::span<const Vector> args, size_t rows, const Context&) {
  Vector out = Vector::Flat(TypeId::kBoolean, rows);
  for (size_t r = 0; r < rows; ++r) {
    bool found = false;
    bool unknown = args[0].IsNull(r);
    for (size_t i = 1; i < args.size() && !found && !args[0].IsNull(r); ++i) {
      unknown |= args[i].IsNull(r);
      found = CompareRows(args[0], r, args[i], r) == 0;
    }
    out.mutable_values<int64_t>()[r] = found;
    if (unknown && !found) out.SetNull(r);
  }
  return out;
}

// Doubles are looked up by their bits, and wide numbers by their bytes.
int64_t MemberKey(int64_t value) { return value; }
int64_t MemberKey(double value) { return OrderedBits(value + 0.0); }
std::string_view MemberKey(std::string_view value) { return value; }
std::string_view MemberKey(const Int128& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

struct MemberHash {
  size_t operator()(auto key) const { return Hash(key); }
};

template <typename T>
Kernel MembershipKernel(Type type, std::span<const ExprPtr> candidates) {
  using Key = decltype(MemberKey(T{}));
  struct Members {
    Vector values;
    absl::flat_hash_set<Key, MemberHash, std::equal_to<>> keys;
    std::optional<bool> if_absent = false;
  };
  auto members = std::make_shared<Members>();
  VectorBuilder values(type);
  for (const ExprPtr& candidate : candidates) {
    if (candidate->constant.is_null()) {
      members->if_absent.reset();
    } else {
      values.Add(candidate->constant.as<T>());
    }
  }
  members->values = values.Finish();
  // Sized up front, because Abseil's tables are left broken if an allocation fails while they grow.
  members->keys = decltype(members->keys)(2 * candidates.size());
  for (const T& value : std::span(members->values.template values<T>(), members->values.size())) {
    members->keys.insert(MemberKey(value));
  }
  return RowKernel(TypeId::kBoolean, [members](T value) {
    return members->keys.contains(MemberKey(value)) ? std::optional(true) : members->if_absent;
  });
}

ExprPtr FitIn(ScalarCall& call) {
  CompareAsReals(call.args);
  const ExprPtr value = call.args[0];
  const ExprPtr first_candidate = call.args[1];
  if (!IsTextConstant(*value)) {
    for (ExprPtr& candidate : std::span(call.args).subspan(1)) {
      if (candidate->is_constant()) candidate = EqualConstantOfType(candidate, value->type);
    }
    std::erase(call.args, nullptr);
  }
  if (call.args.size() == 1) return MakeCall("=", {value, first_candidate});
  if (call.args.size() == 2) return MakeCall("=", std::move(call.args));
  MakeComparable(call.args, "IN");
  CompareIntervalsByLength(call.args);

  const auto candidates = std::span<const ExprPtr>(call.args).subspan(1);
  if (!std::ranges::all_of(candidates, &Expr::is_constant)) {
    return call.Total(TypeId::kBoolean, FindAmongVectors);
  }
  Kernel kernel = WithPhysical(
      call.type(0), [&]<typename T>(T) { return MembershipKernel<T>(call.type(0), candidates); });
  return call.Finish(TypeId::kBoolean,
                     {.kernel = std::move(kernel), .can_fail = false, .sole_arg = 0});
}

}  // namespace

Scalars ComparisonScalars() {
  using namespace sql_types;
  Scalars scalars = {
      Scalar("is_distinct", {kAny, kAny}, FitIsDistinct),
      Scalar("in", {kAny, kAny, kAny}, FitIn).Variadic(),
  };
  for (const ComparisonOperator& op : kComparisonOperators) {
    scalars.push_back(Scalar(op.name, {kAny, kAny}, FitComparison));
  }
  return scalars;
}

}  // namespace quern::internal
