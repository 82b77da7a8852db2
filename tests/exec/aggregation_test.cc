// Each way of finding groups, against counting in an array.
#include "exec/aggregation.h"

#include <gtest/gtest.h>

#include <map>

#include "exec/random_rows.h"

namespace quern::internal::operator_tests {
namespace {

struct GroupingCase {
  const char* name;
  size_t variety;           // Of the first key. The second has three values, one of them NULL.
  size_t rows_per_segment;  // How often the dictionaries change; 0 for flat keys.
  size_t memory = SIZE_MAX;
  bool scattered = false;  // Whether a third key keeps the keys from fitting one word.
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
  const auto [name, variety, rows_per_segment, memory, scattered] = GetParam();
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
    Vector& third = batch.columns.emplace_back(Vector::Flat(TypeId::kBigInt, kRows));
    for (size_t r = 0; r < kRows; ++r) {
      third.mutable_values<int64_t>()[r] = HashWord(batch.columns[0].At<int64_t>(r));
    }
    batches.push_back(std::move(batch));
  }

  Machine machine(2, memory);
  std::vector<ExprPtr> keys = {MakeColumn(0, TypeId::kBigInt), MakeColumn(1, TypeId::kVarchar)};
  if (scattered) keys.push_back(MakeColumn(3, TypeId::kBigInt));
  const SourcePtr groups = MakeAggregate(
      MakeBatchSource(std::move(batches)),
      {keys, {MakeState("count", {}), MakeState("sum", {MakeColumn(2, TypeId::kBigInt)})}});
  for (const Batch& batch : Collect(*groups, machine.context)) {
    for (size_t r = 0; r < batch.rows; ++r) {
      const Vector& word = batch.columns[1];
      const size_t group = 3 * batch.columns[0].At<int64_t>(r) +
                           (word.IsNull(r) ? 0 : word.At<std::string_view>(r).size());
      ASSERT_EQ(batch.columns[keys.size()].At<int64_t>(r), std::exchange(counts[group], 0));
      ASSERT_TRUE(batch.columns.back().At<Int128>(r) == sums[group]);
    }
  }
  EXPECT_EQ(*std::max_element(counts.begin(), counts.end()), 0) << "a group is missing";
}

// The keys start out close together, and come to need more bits, other steps and NULLs.
TEST(IntegerKeys, KeepTheirGroupsAsTheirValuesSpread) {
  using Key = std::array<std::optional<int64_t>, 2>;
  const std::array<int64_t, 5> bases = {0, -7, 1'767'225'600'000'000, INT64_MIN, INT64_MAX};
  const std::array<uint64_t, 6> steps = {1, 3, 3'600'000'000, 1ULL << 40, 1ULL << 62, ~0ULL};
  RandomRows random(4);
  for (int round = 0; round < 200; ++round) {
    std::map<Key, int64_t> counts;
    std::vector<Batch> batches;
    std::array base = {random.OneOf(bases), random.OneOf(bases)};
    std::array step = {random.OneOf(steps), random.OneOf(steps)};
    for (size_t variety = 1; variety < 100; variety += 1 + random.Below(30)) {
      if (random.Below(8) == 0) step[random.Below(2)] = random.OneOf(steps);
      if (random.Below(20) == 0) base[random.Below(2)] = random.OneOf(bases);
      const bool has_nulls = random.Below(4) == 0;
      std::array columns = {VectorBuilder(TypeId::kBigInt), VectorBuilder(TypeId::kBigInt)};
      for (int row = 0; row < 100; ++row) {
        Key key;
        for (size_t k = 0; k < key.size(); ++k) {
          if (!has_nulls || random.Below(9) > 0) key[k] = base[k] + step[k] * random.Below(variety);
          key[k] ? columns[k].Add(*key[k]) : columns[k].AddNull();
        }
        ++counts[key];
      }
      batches.push_back({{columns[0].Finish(), columns[1].Finish()}, 100});
    }

    Machine machine(1 + round % 2);
    const SourcePtr groups =
        MakeAggregate(MakeBatchSource(std::move(batches)),
                      {{MakeColumn(0, TypeId::kBigInt), MakeColumn(1, TypeId::kBigInt)},
                       {MakeState("count", {})}});
    std::map<Key, int64_t> found;
    for (const Batch& batch : Collect(*groups, machine.context)) {
      for (size_t r = 0; r < batch.rows; ++r) {
        Key key;
        for (size_t k = 0; k < key.size(); ++k) {
          if (!batch.columns[k].IsNull(r)) key[k] = batch.columns[k].At<int64_t>(r);
        }
        ASSERT_TRUE(found.emplace(key, batch.columns[2].At<int64_t>(r)).second) << round;
      }
    }
    ASSERT_EQ(found, counts) << round;
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, AggregationTest,
    ::testing::Values(GroupingCase{"packed", 100, 0}, GroupingCase{"many_packed", 50'000, 0},
                      GroupingCase{"coded", 100, 3000}, GroupingCase{"wide_codes", 40'000, 150'000},
                      GroupingCase{"changing_wide_codes", 40'000, 9000},
                      GroupingCase{"hashed", 100, 0, SIZE_MAX, /*scattered=*/true},
                      GroupingCase{"partitioned", 200'000, 0, SIZE_MAX, /*scattered=*/true},
                      GroupingCase{"spilled", 200'000, 0, 4 << 20}),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace quern::internal::operator_tests
