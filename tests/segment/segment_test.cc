#include <gtest/gtest.h>

#include "segment/sample.h"
#include "segment/segment_column.h"
#include "support/expect_error.h"

namespace quern::internal::segment_tests {
namespace {

Vector ReadWhole(const SegmentColumn& column) {
  const simd::Kernels& kernels = simd::KernelsFor(InstructionSet::kBaseline);
  const bool listed = column.coding().kind == Coding::Kind::kDictionary;
  VectorBuilder all(column.type());
  for (size_t block = 0; block < column.block_count(); ++block) {
    const BlockStats& stats = column.stats(block);
    Vector numbers = Vector::Flat(TypeId::kBigInt, column.RowsOf(block));
    const std::span out(numbers.mutable_values<int64_t>(), numbers.size());
    const int64_t lowest = column.coding().NumberOf(stats.low);
    std::fill(out.begin(), out.end(), lowest);
    if (!stats.is_constant()) {
      kernels.decode(column.ReadBlock(block).codes(), nullptr, out.size(), lowest,
                     column.coding().step, out.data());
    }
    if (listed) {
      all.Append(*column.ReadDictionary({}), std::vector<uint32_t>(out.begin(), out.end()));
    } else {
      all.Append(column.ValuesOf(numbers, column.has_nulls(), kernels));
    }
  }
  return all.Finish();
}

TEST(SegmentTest, GivesBackEveryValueInSortedOrder) {
  constexpr size_t kCacheBytes = 300'000;
  for (const size_t rows : {size_t{1}, size_t{64}, size_t{1000}, kBlockRows + 1}) {
    Sample sample(rows, kCacheBytes);
    const std::shared_ptr<const Segment> segment = sample.Open();
    segment->Verify();
    std::vector<uint32_t> order(rows);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
      const std::vector<uint32_t>& tenants = sample.columns[1].picks;
      const std::vector<uint32_t>& times = sample.columns[2].picks;
      return tenants[a] != tenants[b] ? tenants[a] < tenants[b] : times[a] < times[b];
    });
    for (ColumnId id = 0; id < sample.columns.size(); ++id) {
      const Vector values = ReadWhole(*segment->FindColumn(id));
      for (size_t row = 0; row < rows; row += 1 + rows / 4096) {
        ASSERT_TRUE(values.Get(row) == sample.columns[id][order[row]]) << id << ", row " << row;
      }
      EXPECT_LE(sample.cache.bytes(), kCacheBytes);
    }
    EXPECT_EQ(segment->FindColumn(99), nullptr);
  }
}

TEST(SegmentTest, NamesTheFileWhereverItIsDamaged) {
  Sample sample(20, SIZE_MAX);
  for (size_t at = 0; at < sample.bytes.size(); ++at) {
    std::string damaged = sample.bytes;
    damaged[at] ^= static_cast<char>(1 << at % 8);
    sample.store->Write("sample", damaged);
    EXPECT_FAILS(sample.Open()->Verify(), kCorrupt, "sample") << at;
  }
  sample.store->Write("sample", sample.bytes.substr(0, sample.bytes.size() - 1));
  EXPECT_FAILS(sample.Open()->FindColumn(0), kCorrupt, "sample");
}

TEST(SegmentTest, RefusesANewerFormat) {
  Sample sample(20, SIZE_MAX);
  SegmentInfo& info = sample.info;
  std::string& bytes = sample.bytes;
  const size_t footer = info.file_bytes - info.footer_bytes;
  ++bytes[footer + 4];
  info.footer_checksum = Checksum(std::string_view(bytes).substr(footer));
  sample.store->Write("sample", bytes);
  EXPECT_FAILS(sample.Open()->FindColumn(0), kUnsupported, "format version 2");
}

TEST(SegmentTest, CacheGivesWayToOthers) {
  Sample sample(5000, SIZE_MAX);
  const std::shared_ptr<const Segment> segment = sample.Open();
  ReadWhole(*segment->FindColumn(7));
  EXPECT_GT(sample.cache.bytes(), 0);
  Reservation everything(&sample.budget);
  EXPECT_TRUE(everything.TryResize(sample.budget.limit()));
  EXPECT_EQ(sample.cache.bytes(), 0);
}

}  // namespace
}  // namespace quern::internal::segment_tests
