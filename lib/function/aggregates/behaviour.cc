// Funnels and sessions, from events in any order.
#include <algorithm>

#include "base/error.h"
#include "column/interval.h"
#include "column/list.h"
#include "function/aggregates/objects.h"
#include "function/funnel.h"

namespace quern::internal {
namespace {

// The events that meet a step, stored as they lie in memory. No rollup keeps them.
class FunnelEvents {
 public:
  void Add(FunnelEvent event) { events_.Fixed(event); }
  void Merge(std::string_view stored) { events_.Raw(stored); }
  void Write(ByteWriter& out) { out.Raw(events_.bytes()); }
  bool empty() const { return events_.size() == 0; }
  size_t Bytes() { return events_.bytes().capacity(); }

 private:
  ByteWriter events_;
};

class FunnelAccumulator final : public ObjectAccumulator<FunnelEvents> {
 public:
  FunnelAccumulator() : ObjectAccumulator(TypeId::kBlob, [] { return FunnelEvents(); }) {}

  void Update(Groups groups, std::span<const Vector> args) override {
    std::vector<uint32_t> steps(groups.rows);
    for (size_t step = 0; step + 1 < args.size(); ++step) {
      const Vector& meets = args[step + 1];
      for (size_t row = 0; row < groups.rows; ++row) {
        steps[row] |= uint32_t{!meets.IsNull(row) && meets.At<int64_t>(row) != 0} << step;
      }
    }
    for (size_t row = 0; row < groups.rows; ++row) {
      if (steps[row] == 0 || args[0].IsNull(row)) continue;
      const FunnelEvent event = {args[0].At<int64_t>(row), steps[row]};
      Change(groups[row], [event](FunnelEvents& events) { events.Add(event); });
    }
  }
};

// Stored as a list of [first, last]. Merging joins the sessions that reach each other.
class Sessions {
 public:
  explicit Sessions(int64_t gap) : gap_(gap) {}

  bool AddInPlace(int64_t time) {
    if (spans_.empty() || time < spans_.back().first || !Reaches(spans_.back(), time)) return false;
    spans_.back().last = std::max(spans_.back().last, time);
    return true;
  }
  void Add(int64_t time) { AddSpan({time, time}); }

  void Merge(std::string_view stored) {
    for (ListReader sessions(stored, TypeId::kList); sessions.Next();) {
      Expect(!sessions.is_null());
      ListReader ends(sessions.Get<std::string_view>(), TypeId::kBigInt);
      const auto next = [&ends] {
        Expect(ends.Next() && !ends.is_null());
        return ends.Get<int64_t>();
      };
      AddSpan({next(), next()});
    }
  }

  void Write(ByteWriter& out) {
    Settle();
    ListWriter sessions;
    ListWriter ends;
    for (const Span& span : spans_) {
      ends.Clear();
      ends.Add(span.first);
      ends.Add(span.last);
      sessions.Add(ends.bytes());
    }
    out.Raw(sessions.bytes());
  }

  bool empty() const { return spans_.empty(); }
  size_t Bytes() const { return spans_.capacity() * sizeof(Span); }

 private:
  struct Span {
    int64_t first;
    int64_t last;
  };

  static void Expect(bool holds) {
    if (!holds) Fail(ErrorCode::kCorrupt, "a stored list of sessions is damaged");
  }

  bool Reaches(const Span& span, int64_t time) const { return Int128{time} - span.last <= gap_; }

  void AddSpan(Span span) {
    if (spans_.size() == spans_.capacity() && spans_.size() >= 16) {
      Settle();
      spans_.reserve(2 * spans_.size());
    }
    spans_.push_back(span);
  }

  void Settle() {
    std::sort(spans_.begin(), spans_.end(), [](Span a, Span b) { return a.first < b.first; });
    size_t kept = 0;
    for (const Span span : spans_) {
      if (kept > 0 && Reaches(spans_[kept - 1], span.first)) {
        spans_[kept - 1].last = std::max(spans_[kept - 1].last, span.last);
      } else {
        spans_[kept++] = span;
      }
    }
    spans_.resize(kept);
  }

  int64_t gap_;
  std::vector<Span> spans_;
};

StateKind FitFunnel(std::span<const Type> /*args*/, std::span<const Datum> /*options*/) {
  return {.type = TypeId::kBlob,
          .make = [](const Context&) { return std::make_unique<FunnelAccumulator>(); },
          .ignores_repeats = true,
          .fits_rollups = false,
          .sees_nulls = true};
}

// An event that is there twice can meet two steps.
StateKind FitStrictFunnel(std::span<const Type> args, std::span<const Datum> options) {
  StateKind kind = FitFunnel(args, options);
  kind.ignores_repeats = false;
  return kind;
}

StateKind FitSessions(std::span<const Type> args, std::span<const Datum> options) {
  QUERN_CHECK(options.size() == 1);
  const Type type = Type::List(Type::List(args[0]));
  const auto make = [type, gap = options[0].as<int64_t>()](const Context&) {
    return std::make_unique<ValueAccumulator<Sessions, int64_t>>(type,
                                                                 [gap] { return Sessions(gap); });
  };
  return {.type = type, .make = make, .ignores_repeats = true};
}

// Events are placed by a TIMESTAMP, with distances as an INTERVAL, or by an integer, with integers.
struct EventAxis {
  ExprPtr time;
  Datum distance;
};

EventAxis BindEventAxis(const AggregateBinder& call, size_t time_arg, size_t distance_arg,
                        std::string_view usage) {
  const Type type = call.arg(time_arg)->type;
  const Type given = call.arg(distance_arg)->type;
  EventAxis axis;
  if (IsInteger(type) && IsInteger(given)) {
    axis = {call.arg(time_arg), call.Option(distance_arg, TypeId::kBigInt)};
  } else if (IsTime(type) && (given == TypeId::kInterval || given == TypeId::kVarchar)) {
    const auto interval = call.Option(distance_arg, TypeId::kInterval).as<Int128>();
    if (UnpackInterval(interval).months != 0) {
      Fail(ErrorCode::kInvalid, "months differ in length; give ", call.call().name,
           " its interval in days");
    }
    axis = {MakeCast(call.arg(time_arg), TypeId::kTimestamp),
            Datum::BigInt(IntervalLength(interval))};
  } else {
    call.Refuse(usage);
  }
  if (axis.distance.as<int64_t>() < 0) {
    Fail(ErrorCode::kInvalid, "the interval of ", call.call().name, " must not be negative");
  }
  return axis;
}

ExprPtr BindWindowFunnel(const AggregateBinder& call) {
  constexpr std::string_view kUsage =
      "an INTERVAL, perhaps 'strict', a time, and a condition for each of up to 32 steps";
  const bool is_strict = call.arg(1)->is_constant() && call.arg(1)->type == TypeId::kVarchar;
  if (is_strict) {
    const std::string mode = call.Option(1, TypeId::kVarchar).ToString();
    if (!SameName(mode, "strict")) {
      Fail(ErrorCode::kInvalid, "the only mode of window_funnel is 'strict', not ", Quoted(mode));
    }
  }
  const size_t first_step = is_strict ? 3 : 2;
  if (call.size() == first_step || call.size() > first_step + kMostFunnelSteps) call.Refuse(kUsage);
  const EventAxis axis = BindEventAxis(call, first_step - 1, 0, kUsage);
  std::vector<ExprPtr> args = {axis.time};
  for (size_t i = first_step; i < call.size(); ++i) {
    args.push_back(MakeImplicitCast(call.arg(i), TypeId::kBoolean));
    if (args.back() == nullptr) call.Refuse(kUsage);
  }
  const std::string_view state = is_strict ? "strict_funnel" : "funnel";
  ExprPtr reached = MakeCall(Concat("$", state),
                             {call.Need(state, std::move(args)), MakeConstant(axis.distance)});
  return MakeCall("coalesce", {std::move(reached), MakeConstant(Datum::BigInt(0))});
}

ExprPtr BindSessions(const AggregateBinder& call) {
  const EventAxis axis = BindEventAxis(call, 0, 1, "a time and an INTERVAL");
  return call.Need("sessions", {axis.time}, {axis.distance});
}

ExprPtr BindSessionCount(const AggregateBinder& call) {
  return MakeCall("coalesce",
                  {MakeCall("len", {BindSessions(call)}), MakeConstant(Datum::BigInt(0))});
}

}  // namespace

AggregateFamily BehaviourAggregates() {
  static constexpr StateEntry kStates[] = {
      {"funnel", 2, 1 + kMostFunnelSteps, FitFunnel},
      {"strict_funnel", 2, 1 + kMostFunnelSteps, FitStrictFunnel},
      {"sessions", 1, 1, FitSessions},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"window_funnel", 3, 3 + kMostFunnelSteps, BindWindowFunnel},
      {"sessions", 2, 2, BindSessions},
      {"session_count", 2, 2, BindSessionCount},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
