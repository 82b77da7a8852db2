#include "column/list.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "support/expect_error.h"

namespace quern::internal {
namespace {

// Random lists of these values must read back, and order as their bytes do.
template <typename T>
void CheckListsOf(Type type, std::vector<T> values) {
  std::mt19937 random(4);
  std::vector<std::pair<std::vector<Datum>, std::string>> lists(80);
  for (auto& [elements, bytes] : lists) {
    ListWriter writer;
    for (size_t n = random() % 4; n > 0; --n) {
      const size_t pick = random() % (values.size() + 1);
      elements.push_back(pick < values.size() ? Datum::Of(type, values[pick]) : Datum::Null(type));
      writer.AddDatum(elements.back());
    }
    bytes = writer.bytes();
    VectorBuilder read(type);
    ASSERT_EQ(AppendElements(bytes, read), elements.size());
    for (size_t i = 0; i < elements.size(); ++i) ASSERT_TRUE(read.View().Get(i) == elements[i]);
  }
  const auto before = [](const Datum& a, const Datum& b) { return a.CompareTo(b) < 0; };
  for (const auto& [a, a_bytes] : lists) {
    for (const auto& [b, b_bytes] : lists) {
      ASSERT_EQ(a_bytes < b_bytes, std::ranges::lexicographical_compare(a, b, before));
    }
  }
}

TEST(List, BytesOrderAsElementsDo) {
  using namespace std::string_view_literals;
  CheckListsOf<int64_t>(TypeId::kBigInt, {INT64_MIN, -1, 0, 1, 256, INT64_MAX});
  CheckListsOf<Int128>(Type::Decimal(38, 0),
                       {-(Int128{1} << 100), -1, 0, UINT64_MAX, Int128{1} << 64});
  CheckListsOf<double>(TypeId::kDouble, {-INFINITY, -1.5, -0.0, 0.0, 2, INFINITY, NAN, -NAN});
  CheckListsOf<std::string_view>(TypeId::kBlob,
                                 {"", "\0"sv, "\0\1"sv, "\0\xFF"sv, "\1", "a", "a\0"sv, "\xFF"});
}

TEST(List, RefusesDamagedBytes) {
  EXPECT_FAILS(ListSize("\1abc", TypeId::kBigInt), kCorrupt, "list");
  EXPECT_FAILS(ListSize("\1abc", TypeId::kVarchar), kCorrupt, "list");
  EXPECT_FAILS(ListSize("\3", TypeId::kVarchar), kCorrupt, "list");
}

}  // namespace
}  // namespace quern::internal
