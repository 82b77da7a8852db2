#include "exec/window.h"

#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "column/list.h"
#include "exec/project.h"
#include "exec/random_rows.h"
#include "exec/sort/sort.h"
#include "exec/stream.h"
#include "exec/window/large_partition.h"

namespace quern::internal::operator_tests {
namespace {

using Edge = WindowFrame::Edge;
using Unit = WindowFrame::Unit;

// Rows are a partition key, an order key, a value and the row's number. Each call's meaning is
// written out here as the SQL standard gives it.
class NaiveWindow {
 public:
  NaiveWindow(RowList rows, const SortKey& order) : rows_(std::move(rows)), order_(order) {
    std::stable_sort(rows_.begin(), rows_.end(), [&](const Row& a, const Row& b) {
      return a[0] != b[0] ? a[0].CompareTo(b[0]) < 0 : Place(a) < Place(b);
    });
    for (size_t r = 0; r < rows_.size(); ++r) {
      const bool continues = r > 0 && rows_[r - 1][0] == rows_[r][0];
      partitions_.push_back(continues ? partitions_.back() : r);
      groups_.push_back(
          r == 0 ? 0 : groups_.back() + (continues && rows_[r - 1][1] == rows_[r][1] ? 0 : 1));
      places_.push_back(Place(rows_[r]));
    }
  }

  RowList Of(const WindowCall& call) const {
    RowList out;
    for (size_t r = 0; r < rows_.size(); ++r) {
      std::vector<Datum> values;
      for (size_t o = partitions_[r]; o < rows_.size() && partitions_[o] == partitions_[r]; ++o) {
        const bool skipped = (call.ignore_nulls || call.state) && rows_[o][2].is_null();
        if (!skipped && IsInFrame(call.frame, r, o)) values.push_back(rows_[o][2]);
      }
      out.push_back({rows_[r][3], Reduce(call, values)});
    }
    return out;
  }

 private:
  int64_t Place(const Row& row) const {
    constexpr int64_t kFar = 1'000'000;
    if (row[1].is_null()) return order_.nulls_first ? -kFar : kFar;
    return order_.descending ? -row[1].as<int64_t>() : row[1].as<int64_t>();
  }

  bool IsInFrame(const WindowFrame& frame, size_t row, size_t other) const {
    const int64_t distance = frame.unit == Unit::kRows     ? static_cast<int64_t>(other - row)
                             : frame.unit == Unit::kGroups ? groups_[other] - groups_[row]
                                                           : places_[other] - places_[row];
    const auto reach = [&](const WindowFrame::Bound& bound) -> int64_t {
      if (bound.edge == Edge::kUnboundedPreceding) return INT64_MIN;
      if (bound.edge == Edge::kUnboundedFollowing) return INT64_MAX;
      if (bound.edge == Edge::kCurrentRow) return 0;
      if (frame.unit == Unit::kRange && rows_[row][1].is_null()) return 0;
      return bound.offset.as<int64_t>() * (bound.edge == Edge::kPreceding ? -1 : 1);
    };
    return reach(frame.start) <= distance && distance <= reach(frame.end);
  }

  static Datum Reduce(const WindowCall& call, const std::vector<Datum>& values) {
    if (values.empty()) return {};
    if (call.function == "first_value") return values.front();
    if (call.function == "last_value") return values.back();
    if (call.function == "nth_value") return values.size() < 3 ? Datum() : values[2];
    std::multiset<int64_t> all;
    for (const Datum& value : values) {
      if (!call.state->distinct || !all.contains(value.as<int64_t>()))
        all.insert(value.as<int64_t>());
    }
    return Datum::BigInt(call.state->name == "max" ? *all.rbegin()
                                                   : std::accumulate(all.begin(), all.end(), 0L));
  }

  RowList rows_;
  SortKey order_;
  std::vector<size_t> partitions_;  // For each row, the first of its partition,
  std::vector<int64_t> groups_;     // the number of its peers,
  std::vector<int64_t> places_;     // and its order key as a number that goes up.
};

WindowCall RandomWindowCall(RandomRows& random) {
  const auto bound = [&](Edge first) {
    return WindowFrame::Bound{static_cast<Edge>(static_cast<size_t>(first) + random.Below(4)),
                              Datum::BigInt(random.OneOf(std::array{0, 1, 3, 40}))};
  };
  const ExprPtr value = MakeColumn(2, TypeId::kInteger);
  WindowCall call = {.frame = {static_cast<Unit>(random.Below(3)), bound(Edge::kUnboundedPreceding),
                               bound(Edge::kPreceding)}};
  if (random.Below(3) > 0) {
    call.state = MakeState(random.OneOf(std::array{"sum", "sum", "max"}), {value});
    call.state->distinct = random.Below(3) == 0;
    return call;
  }
  call.function = random.OneOf(std::array{"first_value", "last_value", "nth_value"});
  call.args = {value};
  if (call.function == "nth_value") call.args.push_back(MakeConstant(Datum::BigInt(3)));
  call.ignore_nulls = random.Below(2) == 0;
  return call;
}

TEST(Window, FramesAgreeWithTheirDefinition) {
  const std::vector<Type> types(3, TypeId::kInteger);
  for (uint64_t seed = 0; seed < 200; ++seed) {
    RandomRows random(seed);
    const size_t count = seed == 7 ? 4500 : random.Below(110);
    RowList rows = random.Table(types, count, random.OneOf(std::array{8, 60}));
    for (Row& row : rows) row[0] = random.Value(TypeId::kInteger, 1 + count / 40);
    if (count > kBatchRows) {
      for (Row& row : rows) row[0] = Datum::Of(TypeId::kInteger, row[3].as<int64_t>() % 100);
    }
    const SortKey order = {1, random.Below(2) == 0, random.Below(2) == 0};
    const WindowCall call = RandomWindowCall(random);
    SourcePtr window = MakeWindow(random.SourceOf(rows), {{{0}}, {order}, {call}});
    ASSERT_EQ(Machine(1 + seed % 3).Run(PickColumns(std::move(window), {3, 4})),
              TextOf(NaiveWindow(rows, order).Of(call)))
        << "seed " << seed;
  }
}

// Any call at all: a ranking, a neighbour, or one over a frame that may have holes.
WindowCall AnyWindowCall(RandomRows& random) {
  if (random.Below(2) == 0) {
    WindowCall call = RandomWindowCall(random);
    call.frame.exclusion = static_cast<WindowFrame::Exclusion>(random.Below(2) * random.Below(4));
    return call;
  }
  WindowCall call = {random.OneOf(std::array{"row_number", "rank", "dense_rank", "percent_rank",
                                             "cume_dist", "ntile", "lag", "lead", "lag", "lead"})};
  const ExprPtr count = MakeConstant(Datum::BigInt(random.OneOf(std::array{1, 2, 30})));
  if (call.function == "ntile") call.args = {count};
  if (call.function[0] == 'l') call.args = {MakeColumn(2, TypeId::kInteger), count};
  call.ignore_nulls = random.Below(2) == 0;
  return call;
}

TEST(Window, APartitionOnDiskGivesWhatItGivesInMemory) {
  const std::vector<Type> types(3, TypeId::kInteger);
  for (uint64_t seed = 0; seed < 150; ++seed) {
    RandomRows random(seed);
    const RowList rows =
        random.Table(types, 1 + random.Below(200), random.OneOf(std::array{12, 300}));
    WindowSpec spec = {
        {}, {{1, random.Below(2) == 0, random.Below(2) == 0}}, {AnyWindowCall(random)}};
    if (spec.calls[0].frame.unit == Unit::kRows && random.Below(4) == 0) spec.order_by.clear();

    Machine machine(1);
    auto on_disk = std::make_unique<LargePartition>(spec, machine.context);
    for (const Batch& batch :
         Collect(*MakeSort(random.SourceOf(rows), spec.order_by), machine.context)) {
      for (size_t first = 0; first < batch.rows; first += 3) {
        on_disk->Add(batch.Slice(first, std::min<size_t>(3, batch.rows - first)));
      }
    }
    ASSERT_EQ(machine.Run(MakeSerialSource(std::move(on_disk))),
              machine.Run(MakeWindow(random.SourceOf(rows), spec)))
        << "seed " << seed;
  }
}

TEST(Window, APartitionOnDiskMakesLongListsAFewAtATime) {
  constexpr size_t kRows = 1024;
  Vector numbers = Vector::Flat(TypeId::kBigInt, kRows);
  std::iota(numbers.mutable_values<int64_t>(), numbers.mutable_values<int64_t>() + kRows, 0);
  const WindowSpec spec = {
      {}, {{0}}, {{.state = MakeState("values", {MakeColumn(0, TypeId::kBigInt)})}}};
  Machine machine(1);
  LargePartition on_disk(spec, machine.context);
  on_disk.Add({{numbers}, kRows});

  size_t rows = 0;
  while (const std::optional<Batch> batch = on_disk.Next()) {
    EXPECT_LT(batch->rows, kRows);
    for (size_t row = 0; row < batch->rows; ++row) {
      size_t length = 0;
      const auto list = batch->columns[1].At<std::string_view>(row);
      for (ListReader each(list, TypeId::kBigInt); each.Next();) ++length;
      ASSERT_EQ(length, ++rows);
    }
  }
  EXPECT_EQ(rows, kRows);
}

TEST(Window, SpillsPartitionsOfAnySize) {
  RandomRows random(1);
  RowList rows = random.Table(std::vector<Type>(3, TypeId::kInteger), 24000, 1000);
  for (size_t r = 0; r < rows.size(); ++r) {
    if (r % 8 > 0) rows[r][0] = Datum::Of(TypeId::kInteger, int64_t{500});
  }
  const ExprPtr value = MakeColumn(2, TypeId::kInteger);
  const WindowSpec spec = {{{0}}, {{1}}, {{"lag", {value}}, {.state = MakeState("sum", {value})}}};
  EXPECT_EQ(Sorted(Machine(2, /*bytes=*/4 << 20).Run(MakeWindow(random.SourceOf(rows), spec))),
            Sorted(Machine(1).Run(MakeWindow(random.SourceOf(rows), spec))));
}

}  // namespace
}  // namespace quern::internal::operator_tests
