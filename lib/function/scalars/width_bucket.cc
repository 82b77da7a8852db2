// width_bucket: which bar of a histogram a value is in.
#include <algorithm>

#include "column/list.h"
#include "function/call.h"
#include "function/scalars/exact.h"
#include "function/scalars/families.h"

namespace quern::internal {
namespace {

// How many whole buckets lie between `from` and a value that is less than `to`.
int64_t BucketsBefore(double value, double from, double to, int64_t count) {
  // Halves do not overflow. Multiplying first is exact more often.
  const double part = value / 2 - from / 2;
  const double whole = to / 2 - from / 2;
  const auto buckets = static_cast<double>(count);
  const double before =
      std::isfinite(part * buckets) ? part * buckets / whole : part / whole * buckets;
  return before < buckets ? static_cast<int64_t>(before) : count - 1;
}

int64_t BucketsBefore(Int128 value, Int128 from, Int128 to, int64_t count) {
  Int128 whole = 0;
  Int128 scaled = 0;
  if (__builtin_sub_overflow(to, from, &whole) ||
      __builtin_mul_overflow(value - from, count, &scaled)) {
    Fail(ErrorCode::kData,
         "overflow: width_bucket's bounds are too far apart; cast them to DOUBLE");
  }
  return static_cast<int64_t>(scaled / whole);
}

// 0 before `from`, and count + 1 from `to` on. The bounds may descend.
template <typename T>
int64_t WidthBucket(T value, T from, T to, int64_t count) {
  if (count <= 0 || count == INT64_MAX)
    Fail(ErrorCode::kData, "width_bucket cannot make ", count, " buckets");
  if constexpr (std::is_same_v<T, double>) {
    if (std::isnan(value) || !std::isfinite(from) || !std::isfinite(to)) {
      Fail(ErrorCode::kData, "width_bucket takes finite bounds, and no NaN");
    }
  }
  if (from == to) Fail(ErrorCode::kData, "width_bucket takes two bounds that differ");
  if (from > to) return WidthBucket(-value, -from, -to, count);
  if (value < from) return 0;
  return value < to ? BucketsBefore(value, from, to, count) + 1 : count + 1;
}

ExprPtr FitExactWidthBucket(ScalarCall& call) {
  const int scale = std::max({call.type(0).scale(), call.type(1).scale(), call.type(2).scale()});
  for (ExprPtr& arg : std::span(call.args).first(3))
    arg = MakeCast(arg, Type::Decimal(kMaxDecimalDigits, scale));
  return call.Partial(TypeId::kBigInt, RowKernel(TypeId::kBigInt, [](Int128 value, Int128 from,
                                                                     Int128 to, int64_t count) {
                        return WidthBucket(value, from, to, count);
                      }));
}

// How many of the thresholds the value has reached.
ExprPtr FitThresholdBucket(ScalarCall& call) {
  const ExprPtr value = call.args[0];
  ExprPtr lists[] = {MakeCall("list_value", {value}), call.args[1]};
  CompareAsReals(lists);
  Unify(lists, call.name);
  return MakeCall("case", {MakeCall("is_null", {value}), MakeNull(TypeId::kBigInt),
                           MakeCall("$thresholds_reached", {lists[0], lists[1]})});
}

// The value is a list of one, and so compares with the elements as they are encoded.
ExprPtr FitThresholdsReached(ScalarCall& call) {
  const auto count = [element = call.type(1).element()](std::string_view value,
                                                        std::string_view thresholds) {
    int64_t reached = 0;
    for (ListReader each(thresholds, element); each.Next();) reached += each.encoded() <= value;
    return reached;
  };
  return call.Total(TypeId::kBigInt, RowKernel(TypeId::kBigInt, count));
}

}  // namespace

Scalars WidthBucketScalars() {
  using namespace sql_types;
  return {
      Scalar("width_bucket", {kAnyExact, kAnyExact, kAnyExact, kBigInt}, FitExactWidthBucket),
      Partial("width_bucket", {kDouble, kDouble, kDouble, kBigInt}, kBigInt,
              [](double value, double from, double to, int64_t count) {
                return WidthBucket(value, from, to, count);
              }),
      Scalar("width_bucket", {kAny, kAnyList}, FitThresholdBucket),
      Scalar("$thresholds_reached", {kAnyList, kAnyList}, FitThresholdsReached),
  };
}

}  // namespace quern::internal
