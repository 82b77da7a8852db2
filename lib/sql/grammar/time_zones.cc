// AT TIME ZONE. PostgreSQL has two types of timestamp, and the operator does opposite things to
// them: of an instant it gives the wall clock in the zone, and of a wall-clock time the instant.
// Quern has one type, so only the text can show which is meant.
#include <algorithm>

#include "base/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

enum class TimestampKind { kUnknown, kInstant, kWallClock };

bool IsIntervalAsWritten(const Expr& expr) {
  const auto* cast = expr.As<Cast>();
  if (cast != nullptr) return cast->type == TypeId::kInterval;
  const auto* call = expr.As<Call>();
  return call != nullptr && call->name == "*" &&
         std::ranges::any_of(call->args, IsIntervalAsWritten);
}

// The type that PostgreSQL would give it.
TimestampKind KindOfTimestamp(const Expr& expr) {
  using enum TimestampKind;
  CheckStack();
  if (const auto* cast = expr.As<Cast>(); cast != nullptr && cast->type == TypeId::kTimestamp) {
    return cast->with_time_zone ? kInstant : kWallClock;
  }
  if (expr.As<Literal>() != nullptr) return kInstant;
  const auto* call = expr.As<Call>();
  if (call == nullptr) return kUnknown;
  const std::string& name = call->name;
  const std::vector<Expr>& args = call->args;
  if (name == "now" || name == "to_timestamp" || name == "from_local") return kInstant;
  if (name == "to_local" || name == "make_timestamp") return kWallClock;
  if ((name == "min" || name == "max") && args.size() == 1) return KindOfTimestamp(args[0]);
  if (args.size() < 2) return kUnknown;
  if (name == "date_trunc" || name == "date_bin" || name == "time_bucket") {
    return KindOfTimestamp(args[1]);
  }
  if (name == "+" || name == "-")
    return KindOfTimestamp(args[IsIntervalAsWritten(args[0]) ? 1 : 0]);
  return kUnknown;
}

bool IsUtcAsWritten(const Expr& zone) {
  const auto* literal = zone.As<Literal>();
  if (literal == nullptr || literal->value.type() != TypeId::kVarchar) return false;
  const auto name = literal->value.as<std::string_view>();
  return SameName(name, "UTC") || name == "Etc/UTC" || name == "GMT";
}

}  // namespace

Expr AtTimeZone(const TokenStream& in, const Token& place, Expr time, Expr zone) {
  const TimestampKind kind = KindOfTimestamp(time);
  if (kind != TimestampKind::kUnknown) {
    return CallOf(kind == TimestampKind::kInstant ? "to_local" : "from_local", std::move(time),
                  std::move(zone));
  }
  // In UTC both meanings give the same value. A further AT TIME ZONE takes it as an instant, which
  // is why people write this one.
  if (IsUtcAsWritten(zone))
    return CastOf(std::move(time), TypeId::kTimestamp, false, /*with_time_zone=*/true);
  in.FailAt(
      place,
      "AT TIME ZONE is ambiguous here; write ts::TIMESTAMPTZ or to_local(ts, zone) for the wall "
      "clock in a zone, and ts::TIMESTAMP or from_local(ts, zone) for the instant of a "
      "wall-clock time there",
      ErrorCode::kUnsupported);
}

}  // namespace quern::internal::sql
