// Each way of finding groups, against counting in an array.
#include "exec/aggregation.h"

#include <gtest/gtest.h>

#include "exec/random_rows.h"

namespace quern::internal::operator_tests {
namespace {

struct GroupingCase {
  const char* name;
  size_t variety;           // Of the first key. The second has three values, one of them NULL.
  size_t rows_per_segment;  // How often the dictionaries change; 0 for flat keys.
  size_t memory = SIZE_MAX;
};

class AggregationTest : public ::testing::TestWithParam<GroupingCase> {
 protected:
  // Entry i stands for the key (i + shift) % size.
  static std::shared_ptr<const Vector> Numbers(size_t size, size_t shift) {
    Vector values = Vector::Flat(TypeId::kBigInt, size);
    for (size_t i = 0; i < size; ++i) values.mutable_values<int64_t>()[i] = (i + shift) % size;
    return std::make_shared<Vector>(values);
  }

  static std::shared_ptr<const Vector> Words() {
    VectorBuilder words(TypeId::kVarchar);
    words.AddNull();
    words.Add<std::string_view>("a");
    words.Add<std::string_view>("bb");
    return std::make_shared<Vector>(words.Finish());
  }
};

TEST_P(AggregationTest, CountsAndSumsEachGroup) {
  const auto [name, variety, rows_per_segment, memory] = GetParam();
  constexpr size_t kRows = 1000;
  RandomRows random(3);
  std::vector<int64_t> counts(3 * variety);
  std::vector<int64_t> sums(3 * variety);
  std::vector<Batch> batches;
  std::shared_ptr<const Vector> numbers = Numbers(variety, 0);
  std::shared_ptr<const Vector> words = Words();
  for (size_t first = 0; first < (variety > 1000 ? 300'000 : 20'000); first += kRows) {
    if (rows_per_segment > 0 && first % rows_per_segment == 0) {
      numbers = Numbers(variety, random.Below(2));
      words = Words();
    }
    Batch batch = {{Vector::Dictionary(numbers, kRows), Vector::Dictionary(words, kRows),
                    Vector::Flat(TypeId::kBigInt, kRows)},
                   kRows};
    const bool one_word = rows_per_segment < 10'000 && random.Below(4) == 0;
    for (size_t r = 0; r < kRows; ++r) {
      const uint32_t number = batch.columns[0].mutable_codes()[r] = random.Below(variety);
      const uint32_t word = batch.columns[1].mutable_codes()[r] = one_word ? 1 : random.Below(3);
      const size_t group = 3 * numbers->values<int64_t>()[number] + word;
      ++counts[group];
      sums[group] += batch.columns[2].mutable_values<int64_t>()[r] = random.Below(1000);
    }
    if (one_word) batch.columns[1] = batch.columns[1].Repeat(0, kRows);
    if (rows_per_segment == 0) batch.columns[0] = batch.columns[0].Flatten();
    batches.push_back(std::move(batch));
  }

  Machine machine(2, memory);
  const SourcePtr groups =
      MakeAggregate(MakeBatchSource(std::move(batches)),
                    {{MakeColumn(0, TypeId::kBigInt), MakeColumn(1, TypeId::kVarchar)},
                     {MakeState("count", {}), MakeState("sum", {MakeColumn(2, TypeId::kBigInt)})}});
  for (const Batch& batch : Collect(*groups, machine.context)) {
    for (size_t r = 0; r < batch.rows; ++r) {
      const Vector& word = batch.columns[1];
      const size_t group = 3 * batch.columns[0].At<int64_t>(r) +
                           (word.IsNull(r) ? 0 : word.At<std::string_view>(r).size());
      ASSERT_EQ(batch.columns[2].At<int64_t>(r), std::exchange(counts[group], 0));
      ASSERT_TRUE(batch.columns[3].At<Int128>(r) == sums[group]);
    }
  }
  EXPECT_EQ(*std::max_element(counts.begin(), counts.end()), 0) << "a group is missing";
}

INSTANTIATE_TEST_SUITE_P(All, AggregationTest,
                         ::testing::Values(GroupingCase{"hashed", 100, 0},
                                           GroupingCase{"coded", 100, 3000},
                                           GroupingCase{"wide_codes", 40'000, 150'000},
                                           GroupingCase{"changing_wide_codes", 40'000, 9000},
                                           GroupingCase{"partitioned", 200'000, 0},
                                           GroupingCase{"spilled", 200'000, 0, 4 << 20}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace quern::internal::operator_tests
