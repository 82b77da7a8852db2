// Aggregates of counters and gauges. All three finish one state, which function/series.h describes.
#include "base/text.h"
#include "function/aggregates/objects.h"
#include "function/series.h"

namespace quern::internal {
namespace {

class SeriesAccumulator final : public ObjectAccumulator<Series> {
 public:
  SeriesAccumulator() : ObjectAccumulator(TypeId::kBlob, [] { return Series(); }) {}

  void Update(Groups groups, std::span<const Vector> args) override {
    const Vector times = args[0].Flatten();
    const Vector values = args[1].Flatten();
    AddEach(groups, Readings{times.values<int64_t>(), values.values<double>()});
  }

 private:
  struct Readings {
    SeriesReading operator[](size_t row) const { return {times[row], values[row]}; }

    const int64_t* times;
    const double* values;
  };
};

StateKind FitSeries(std::span<const Type> /*args*/, std::span<const Datum> /*options*/) {
  return {.type = TypeId::kBlob,
          .make = [](const Context&) { return std::make_unique<SeriesAccumulator>(); },
          .ignores_repeats = true};
}

ExprPtr BindSeriesTotal(const AggregateBinder& call) {
  const Type time = call.arg(0)->type;
  const Type value = call.arg(1)->type;
  if ((!IsTime(time) && time != TypeId::kNull) || (!IsNumber(value) && value != TypeId::kNull)) {
    call.Refuse("a TIMESTAMP or DATE, and a number");
  }
  ExprPtr series = call.Need(kSeriesState, {MakeCast(call.arg(0), TypeId::kTimestamp),
                                            MakeCast(call.arg(1), TypeId::kDouble)});
  return MakeCall(Concat("$", AsciiLower(call.call().name)), {std::move(series)});
}

}  // namespace

AggregateFamily TimeSeriesAggregates() {
  static constexpr StateEntry kStates[] = {{kSeriesState, 2, 2, FitSeries}};
  static constexpr AggregateEntry kAggregates[] = {
      {"counter_increase", 2, 2, BindSeriesTotal},
      {"time_integral", 2, 2, BindSeriesTotal},
      {"time_weighted_avg", 2, 2, BindSeriesTotal},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
