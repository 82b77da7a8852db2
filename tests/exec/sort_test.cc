#include "exec/sort/sort.h"

#include <gtest/gtest.h>

#include "exec/limit.h"
#include "exec/random_rows.h"
#include "exec/range.h"
#include "exec/union.h"

namespace quern::internal::operator_tests {
namespace {

struct SortCase {
  SortCase(RandomRows& random, size_t count) {
    std::vector<Type> types;
    for (size_t c = 1 + random.Below(3); c > 0; --c) {
      keys.push_back({types.size(), random.Below(2) == 0, random.Below(2) == 0});
      types.push_back(random.OneOf(KeyTypes()));
    }
    rows = random.Table(types, count, random.OneOf(std::array{4, 12, 1000}));
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](size_t i, size_t j) {
      for (const auto& [c, descending, nulls_first] : keys) {
        const Datum& a = rows[i][c];
        const Datum& b = rows[j][c];
        if (a.is_null() != b.is_null()) return a.is_null() == nulls_first;
        if (const int sign = a.CompareTo(b); sign != 0) return (sign < 0) != descending;
      }
      return false;
    });
    const std::vector<std::string> lines = TextOf(rows);
    for (const size_t row : order) expected.push_back(lines[row]);
  }

  RowList rows;
  std::vector<SortKey> keys;
  std::vector<std::string> expected;
};

TEST(Sort, IsAStableSortWithOrWithoutRoom) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    RandomRows random(seed);
    const SortCase test(random, random.Below(seed % 4 == 0 ? 2500 : 200));
    for (const size_t bytes : {SIZE_MAX, size_t{20'000}}) {
      Machine machine(1 + seed % 3, bytes);
      ASSERT_EQ(machine.Run(MakeSort(random.SourceOf(test.rows, 40), test.keys)), test.expected)
          << "seed " << seed << ", " << bytes << " bytes";
      EXPECT_EQ(machine.memory.used(), 0);
    }
  }
}

TEST(Sort, SharesALargeSortAmongThreads) {
  Machine machine(3);
  const SourcePtr sort =
      MakeSort(MakeRange({Datum::BigInt(0), Datum::BigInt(70'000), Datum::BigInt(1)}), {{0, true}});
  int64_t next = 70'000;
  for (const Batch& batch : Collect(*sort, machine.context)) {
    for (size_t r = 0; r < batch.rows; ++r) ASSERT_EQ(batch.columns[0].At<int64_t>(r), --next);
  }
  EXPECT_EQ(next, 0);
}

TEST(TopN, IsTheStartOfTheSort) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    RandomRows random(seed);
    SortCase test(random, random.Below(700));
    const size_t count = random.OneOf(std::array{0, 1, 7, 150});
    test.expected.resize(std::min(count, test.rows.size()));
    ASSERT_EQ(Machine(1 + seed % 3).Run(MakeTopN(random.SourceOf(test.rows, 60), test.keys, count)),
              test.expected)
        << "seed " << seed;
  }
}

TEST(Union, KeepsTheOrderOfNestedInputs) {
  RandomRows random(1);
  std::vector<std::string> expected;
  const auto input = [&] {
    const RowList rows = random.Table(KeyTypes(), 200, 50);
    std::ranges::copy(TextOf(rows), std::back_inserter(expected));
    return random.SourceOf(rows, 5);
  };
  std::vector<SourcePtr> outer;
  for (int i = 0; i < 3; ++i) {
    std::vector<SourcePtr> inner;
    inner.push_back(input());
    inner.push_back(MakeLimit(input(), std::nullopt, 0));
    outer.push_back(MakeUnion(std::move(inner)));
  }
  EXPECT_EQ(Machine(4).Run(MakeUnion(std::move(outer))), expected);
}

}  // namespace
}  // namespace quern::internal::operator_tests
