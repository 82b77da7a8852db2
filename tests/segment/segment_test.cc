#include <gtest/gtest.h>

#include <set>

#include "segment/block_reader.h"
#include "segment/sample.h"
#include "support/expect_error.h"

namespace quern::internal::segment_tests {
namespace {

Vector ReadWhole(const SegmentColumn& column) {
  const simd::Kernels& kernels = simd::KernelsFor(InstructionSet::kBaseline);
  BlockReader blocks(InstructionSet::kBaseline);
  VectorBuilder all(column.type());
  for (size_t block = 0; block < column.block_count(); ++block) {
    Vector numbers = Vector::Flat(TypeId::kBigInt, column.RowsOf(block));
    const std::span out(numbers.mutable_values<int64_t>(), numbers.size());
    kernels.decode(blocks.Unpack(column, block), nullptr, out.size(),
                   column.coding().NumberOf(column.stats(block).low), column.coding().step,
                   out.data());
    if (column.dictionary() != nullptr) {
      all.Append(column.dictionary()->Take(std::vector<uint32_t>(out.begin(), out.end()), {}));
    } else {
      all.Append(column.ValuesOf(numbers, column.has_nulls(), InstructionSet::kBaseline));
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

TEST(SegmentTest, TheSampleHasEveryEncodingAndCoding) {
  Sample sample(kBlockRows, SIZE_MAX);
  const std::shared_ptr<const Segment> segment = sample.Open();
  std::set<Encoding> encodings;
  std::set<Coding::Kind> codings;
  for (ColumnId id = 0; id < sample.columns.size(); ++id) {
    encodings.insert(segment->FindColumn(id)->stats(0).encoding);
    codings.insert(segment->FindColumn(id)->coding().kind);
  }
  EXPECT_EQ(encodings.size(), static_cast<size_t>(Encoding::kAlp) + 1);
  EXPECT_EQ(codings.size(), static_cast<size_t>(Coding::Kind::kUnsortedDictionary) + 1);
}

TEST(SegmentTest, ARowIsReadFromItsOwnPageWhoseChecksumIsVerified) {
  Sample sample(9000, /*cache_bytes=*/0);
  constexpr ColumnId kWide = 7;
  const std::shared_ptr<const Segment> segment = sample.Open();
  const SegmentColumn& column = *segment->FindColumn(kWide);
  const auto read = [&](size_t row) {
    BlockReader(BestInstructionSet()).Read(column, {0, 1, nullptr, row});
  };
  const Extent& extent = column.stats(0).extent;
  ASSERT_GT(extent.pages, 4);
  std::string damaged = sample.bytes;
  damaged[extent.offset] ^= 1;
  sample.store->Write("sample", damaged);
  EXPECT_NO_THROW(read(sample.rows - 1));
  EXPECT_FAILS(read(0), kCorrupt, "sample");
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
  EXPECT_FAILS(sample.Open()->FindColumn(0), kUnsupported, "format version 3");
}

TEST(SegmentTest, CacheGivesWayToOthers) {
  Sample sample(5000, SIZE_MAX);
  const std::shared_ptr<const Segment> segment = sample.Open();
  ReadWhole(*segment->FindColumn(13));
  EXPECT_GT(sample.cache.bytes(), 0);
  Reservation everything(&sample.budget);
  EXPECT_TRUE(everything.TryResize(sample.budget.limit()));
  EXPECT_EQ(sample.cache.bytes(), 0);
}

}  // namespace
}  // namespace quern::internal::segment_tests
