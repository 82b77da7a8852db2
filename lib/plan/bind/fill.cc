// Each group looks ahead to the next in its series, and is repeated for the buckets in between.
#include "plan/bind/fill.h"

#include "column/list.h"

namespace quern::internal::bind {
namespace {

constexpr size_t kMaxBucketsInGap = 1'000'000;

TimeGrain GrainToFill(const Expr& bucket) {
  if (bucket.is_call() && bucket.function->is_bucket && bucket.function->grain)
    return *bucket.function->grain;
  if (bucket.type == TypeId::kDate) return {.micros = kMicrosPerDay};
  Invalid("FILL needs a bucket of time, such as date_trunc('hour', ts), or a DATE");
}

// Lists all the buckets that a row stands for, given the first of them, its own, and the next
// row's. `last` is the end for a row that has no next row.
Kernel ListBuckets(TimeGrain grain, std::optional<int64_t> last) {
  return [grain = std::move(grain), last](std::span<const Vector> args, size_t rows,
                                          const Context& context) {
    VectorBuilder lists(Type::List(TypeId::kTimestamp));
    ListWriter list;
    for (size_t row = 0; row < rows; ++row) {
      context.CheckCancelled();
      list.Clear();
      if (args[0].IsNull(row)) {
        list.AddNull();
      } else {
        const auto first = args[0].At<int64_t>(row);
        const int64_t end = args[2].IsNull(row) ? last.value_or(args[1].At<int64_t>(row) + 1)
                                                : args[2].At<int64_t>(row);
        size_t count = 0;
        for (int64_t time = first; time < end; time = grain.Next(time)) {
          if (++count > kMaxBucketsInGap) {
            Fail(ErrorCode::kLimit, "FILL adds at most ", kMaxBucketsInGap, " buckets after ",
                 Datum::Timestamp(first), "; use wider buckets, or a shorter time");
          }
          list.Add(time);
        }
      }
      lists.Add(list.bytes());
    }
    return lists.Finish();
  };
}

}  // namespace

std::vector<ExprPtr> FillGaps(Binding& binding, Relation& groups, const FillSpec& spec) {
  const TimeGrain grain = GrainToFill(*spec.bucket.expr);
  const TimeSpan span = {grain.Floor(spec.span.from), spec.span.to};
  const bool has_start = span.from != kStartOfTime;
  const bool has_end = span.to != kEndOfTime;
  const auto time_of = [](int64_t time) { return MakeConstant(Datum::Timestamp(time)); };

  std::vector<ExprPtr> columns;
  for (const FillSpec::Value& value : spec.values) columns.push_back(value.expr);
  columns.insert(columns.end(), spec.series.begin(), spec.series.end());
  columns.push_back(BooleanConstant(true));
  columns.push_back(MakeCast(binding.Reference(spec.bucket.id), TypeId::kTimestamp));
  std::vector<ExprPtr> within;
  if (has_start) within.push_back(MakeCall(">=", {columns.back(), time_of(span.from)}));
  if (has_end) within.push_back(MakeCall("<", {columns.back(), time_of(span.to)}));
  groups.Filter(std::move(within));
  groups.Project(binding, columns, std::vector<std::string>(columns.size()));

  if (has_start && spec.series.empty()) {
    // A row without values at the start, so that even no groups at all are filled.
    for (ExprPtr& column : columns) column = NullConstant(column->type);
    columns.back() = time_of(span.from);
    std::vector<Relation> inputs;
    inputs.push_back(std::move(groups));
    inputs.push_back(OneRow());
    inputs.back().Project(binding, columns, std::vector<std::string>(columns.size()));
    groups = UnionOf(binding, std::move(inputs));
  }

  columns = groups.Values(binding);
  const ExprPtr own = columns.back();
  const ExprPtr is_group = columns[columns.size() - 2];
  columns.resize(columns.size() - 2);
  const std::vector<ExprPtr> series(columns.end() - std::ssize(spec.series), columns.end());
  const ColumnId before = binding.AddColumn("bucket before", TypeId::kTimestamp);
  const ColumnId next = binding.AddColumn("next bucket", TypeId::kTimestamp);
  groups.Push(WindowNode{series,
                         {{own}, {.expr = is_group, .nulls_first = true}},
                         {{before, "lag", {own}}, {next, "lead", {own}}}});

  // The first row of a series stands for the buckets before it as well.
  const ExprPtr first = has_start
                            ? MakeCall("case", {MakeCall("is_null", {binding.Reference(before)}),
                                                time_of(span.from), own})
                            : own;
  const ColumnId bucket = binding.AddColumn("bucket", TypeId::kTimestamp);
  groups.Push(UnnestNode{
      {{bucket,
        MakeHostCall(
            {"buckets", ListBuckets(grain, has_end ? std::optional(span.to) : std::nullopt)},
            Type::List(TypeId::kTimestamp), {first, own, binding.Reference(next)})}}});

  const ExprPtr time = binding.Reference(bucket);
  const ExprPtr is_gap =
      MakeCall("or", {MakeCall("is_null", {is_group}), MakeCall("is_distinct", {time, own})});
  for (size_t i = 0; i < spec.values.size(); ++i) {
    const ExprPtr& in_gaps = spec.values[i].in_gaps;
    columns[i] = in_gaps != nullptr
                     ? MakeCall("case", {is_gap, in_gaps, columns[i]})
                     : MakeCall("case", {MakeCall("<", {time, own}), NullConstant(columns[i]->type),
                                         columns[i]});
  }
  columns.push_back(MakeCast(time, spec.bucket.expr->type));
  groups.Project(binding, columns, std::vector<std::string>(columns.size()));
  return groups.Values(binding);
}

}  // namespace quern::internal::bind
