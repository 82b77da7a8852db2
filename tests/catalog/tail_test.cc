#include "catalog/tail.h"

#include <gtest/gtest.h>

#include <random>

namespace quern::internal {
namespace {

std::vector<int64_t> NumbersIn(const std::vector<Batch>& batches) {
  std::vector<int64_t> numbers;
  for (const Batch& batch : batches) {
    for (size_t row = 0; row < batch.rows; ++row)
      numbers.push_back(batch.columns[0].At<int64_t>(row));
  }
  return numbers;
}

TEST(Tail, KnowsTheTimeOfTheRowsThatItHasNow) {
  Vector days = Vector::Flat(TypeId::kDate, 5000);
  for (size_t row = 0; row < days.size(); ++row) days.mutable_values<int64_t>()[row] = row;
  Tail tail;
  EXPECT_TRUE(tail.SpanOf(0).empty());
  tail.Append({{days}, days.size()});
  EXPECT_EQ(tail.SpanOf(0), (TimeSpan{0, 4999 * kMicrosPerDay + 1}));
  tail.Remove(std::vector<uint32_t>{0, 1, 4999});
  EXPECT_EQ(tail.SpanOf(0), (TimeSpan{2 * kMicrosPerDay, 4998 * kMicrosPerDay + 1}));
}

// Copies share their memory, and any of them may be the next to change.
TEST(Tail, CopiesChangeApartFromEachOther) {
  struct Copy {
    Tail tail;
    std::vector<int64_t> numbers;
  };
  std::mt19937 random(5);
  std::vector<Copy> copies(1);
  int64_t next = 0;
  for (int step = 0; step < 120; ++step) {
    const Copy parent = copies[copies.size() - 1 - random() % std::min<size_t>(3, copies.size())];
    Copy& child = copies.emplace_back(parent);
    std::vector<uint32_t> removed;
    if (random() % 4 == 0) {
      const size_t prefix = random() % (parent.numbers.size() + 1);
      child.numbers.clear();
      for (uint32_t row = 0; row < parent.numbers.size(); ++row) {
        if (row < prefix / 2 || (row < prefix && random() % 3 == 0)) {
          removed.push_back(row);
        } else {
          child.numbers.push_back(parent.numbers[row]);
        }
      }
      child.tail.Remove(removed);
    }
    const size_t rows = 1 + random() % (random() % 6 == 0 ? 6000 : 20);
    Vector added = Vector::Flat(TypeId::kBigInt, rows);
    for (size_t row = 0; row < rows; ++row) {
      child.numbers.push_back(added.mutable_values<int64_t>()[row] = next++);
    }
    child.tail.Append({{added}, rows});

    ASSERT_EQ(child.tail.RemovedSince(parent.tail), removed);
    ASSERT_EQ(NumbersIn(child.tail.BatchesFrom(parent.tail.rows() - removed.size())),
              NumbersIn({{{added}, rows}}));
    ASSERT_EQ(child.tail.Find(parent.tail.Serials()).has_value(), removed.empty());
  }
  for (const Copy& copy : copies) ASSERT_EQ(NumbersIn(copy.tail.Batches()), copy.numbers);
}

}  // namespace
}  // namespace quern::internal
