#include <gtest/gtest.h>

#include "exec/aggregation.h"
#include "exec/aggregation/exact_quantiles.h"
#include "exec/aggregation/radix_select.h"
#include "exec/random_rows.h"
#include "exec/stream.h"

namespace quern::internal::operator_tests {
namespace {

TEST(RadixSelect, FindsWhatASortFinds) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    std::mt19937_64 random(seed);
    // The last has a bucket that is too large to copy.
    std::vector<int64_t> values(seed == 39 ? 300000 : 1 + random() % 3000);
    const int shift = seed == 39 ? 58 : static_cast<int>(random() % 64);
    for (int64_t& value : values) value = static_cast<int64_t>(random()) >> shift;
    if (seed % 3 == 0) values.back() = INT64_MIN;

    std::vector<RankedValue> wanted = {{0}, {values.size() - 1}};
    for (int i = 0; i < 4; ++i) wanted.insert(wanted.end(), 1 + i % 2, {random() % values.size()});
    std::ranges::sort(wanted, {}, &RankedValue::rank);
    SelectRanks(values, wanted, {});
    for (const auto [rank, value] : wanted) {
      size_t below = 0;
      size_t equal = 0;
      for (const int64_t other : values) {
        below += other < value ? 1 : 0;
        equal += other == value ? 1 : 0;
      }
      EXPECT_TRUE(below <= rank && rank < below + equal) << "seed " << seed << ", rank " << rank;
    }
  }
}

TEST(ExactQuantiles, OfGroupsThatAreLargerThanMemory) {
  // Each of two groups has every number below kEach once, in a scattered order.
  constexpr int64_t kEach = 100 * kBatchRows;
  const auto make_batch = [](uint64_t piece) {
    Batch batch = {
        {Vector::Flat(TypeId::kBigInt, kBatchRows), Vector::Flat(TypeId::kDouble, kBatchRows)},
        kBatchRows};
    for (size_t r = 0; r < kBatchRows; ++r) {
      const auto row = static_cast<int64_t>(piece * kBatchRows + r);
      batch.columns[0].mutable_values<int64_t>()[r] = row % 2;
      batch.columns[1].mutable_values<double>()[r] = static_cast<double>(row / 2 * 7919 % kEach);
    }
    return batch;
  };
  const State state = MakeQuantileState(MakeState("values", {MakeColumn(1, TypeId::kDouble)}),
                                        {{0.5, true}, {0.25, false}, {1, true}});
  Machine machine(2, /*bytes=*/2 << 20);
  EXPECT_EQ(Sorted(machine.Run(MakeAggregate(MakePieceSource(2 * kEach / kBatchRows, make_batch),
                                             {{MakeColumn(0, TypeId::kBigInt)}, {state}}))),
            (std::vector<std::string>{"0|[102399.5, 51199.0, 204799.0]|",
                                      "1|[102399.5, 51199.0, 204799.0]|"}));
}

}  // namespace
}  // namespace quern::internal::operator_tests
