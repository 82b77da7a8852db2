// A seeded segment with a column of each coding, and the rows that it was made of.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>

#include "column/vector_builder.h"
#include "segment/segment.h"
#include "segment/segment_builder.h"
#include "store/memory_store.h"

namespace quern::internal::segment_tests {

struct SampleColumn {
  Type type;
  std::vector<Datum> pool;      // The values that it has.
  std::vector<uint32_t> picks;  // For each row, one of the pool.

  const Datum& operator[](size_t row) const { return pool[picks[row]]; }
};

// Column 0 numbers the rows. The segment is sorted by columns 1 and 2, a tenant and a time.
struct Sample {
  Sample(size_t rows, size_t cache_bytes) : rows(rows), cache(cache_bytes, budget) {
    Add(TypeId::kBigInt, rows, [](int64_t n) { return n; });
    std::iota(columns[0].picks.begin(), columns[0].picks.end(), 0);
    Add(
        TypeId::kInteger, 5, [](int64_t n) { return n * n; }, /*with_null=*/true);
    Add(TypeId::kTimestamp, 3000, [](int64_t n) { return (n - 1500) * 90 * kMicrosPerSecond; });
    Add(
        TypeId::kBoolean, 2, [](int64_t n) { return n; }, true);
    Add(TypeId::kInteger, 1, [](int64_t) { return int64_t{-7}; });
    Add(
        TypeId::kBigInt, 0, [](int64_t n) { return n; }, true);
    Add(
        TypeId::kBigInt, 300, [](int64_t n) { return n == 0 ? INT64_MIN : INT64_MAX / n; }, true);
    Add(TypeId::kBigInt, 30000, [](int64_t n) { return n * n * n * 12345 + n; });
    Add(
        TypeId::kDouble, 900, [](int64_t n) { return static_cast<double>(n - 400) / 100; }, true);
    Add(TypeId::kDouble, 20000, [](int64_t n) {
      return n == 0 ? std::nan("") : n == 1 ? -0.0 : n == 2 ? 0.0 : std::sin(n);
    });
    Add(
        Type::Decimal(38, 2), 50, [](int64_t n) { return Int128{n - 20} * 3; }, true);
    Add(Type::Decimal(38, 0), 50, [](int64_t n) { return Int128{n - 20} * (Int128{1} << 70); });
    Add(
        TypeId::kVarchar, 6, [](int64_t n) { return std::string(n, 'a'); }, true);
    Add(
        TypeId::kVarchar, 2000, [](int64_t n) { return "page/" + std::to_string(n * 37); }, true);
    AddColumnsOfLightEncodings();
    AddLargeDictionaries();

    shape = {.sort_key = {1, 2}, .time_column = 2};
    for (const SampleColumn& column : columns) {
      shape.columns.push_back({static_cast<ColumnId>(shape.columns.size()), column.type});
    }
    info = Write("sample", shape);
    bytes = store->ReadRange(info.file, 0, info.file_bytes);
  }

  // Another segment, of some of the columns.
  SegmentInfo Write(const std::string& name, const SegmentShape& of_file) {
    Batch batch = {.rows = rows};
    for (const StoredColumn& stored : of_file.columns) {
      const SampleColumn& column = columns[stored.id];
      VectorBuilder pool(column.type);
      for (const Datum& value : column.pool) pool.AddDatum(value);
      batch.columns.push_back(pool.Finish().Take(column.picks));
    }
    SegmentBuilder builder(of_file, BestInstructionSet());
    for (size_t first = 0; first < rows; first += 5000) {
      builder.Append(batch.Slice(first, std::min<size_t>(5000, rows - first)));
    }
    const std::unique_ptr<NewFile> file = store->Create(name);
    SegmentInfo written =
        std::move(builder).Finish(*file, SegmentBuilder::ColumnOrder::kAsFinished, {});
    file->Close();
    written.file = name;
    return written;
  }

  std::shared_ptr<const Segment> Open() { return std::make_shared<Segment>(info, *store, cache); }

  // Of small numbers with some large ones, and of prices with some NaN.
  void AddColumnsOfLightEncodings() {
    Add(TypeId::kInteger, 400, [](int64_t n) { return n < 390 ? n % 16 : n * n; });
    Add(
        TypeId::kDouble, rows,
        [](int64_t n) { return n % 500 == 0 ? std::nan("") : static_cast<double>(n - 900) / 100; },
        true);
  }

  // With enough rows these are unsorted: under FSST, and under zstd.
  void AddLargeDictionaries() {
    Add(
        TypeId::kVarchar, std::min<size_t>(rows, 12000),
        [](int64_t n) {
          std::string url = "https://example.com";
          for (uint64_t part = 0; part < 22; ++part) {
            url += (part % 3 == 0 ? "/id=" : "-") + std::to_string(HashWord(22 * n + part) >> 40);
          }
          return n == 0 ? "" : n % 64 == 0 ? url + "é€" + static_cast<char>('A' + n % 50) : url;
        },
        true);
    Add(TypeId::kVarchar, std::min<size_t>(rows, 3000), [](int64_t n) {
      std::string text;
      while (text.size() < 500) text += std::to_string(HashWord(n));
      return text;
    });
  }

  template <typename ValueOf>
  void Add(Type type, size_t variety, ValueOf value_of, bool with_null = false) {
    SampleColumn column = {type};
    for (size_t n = 0; n < variety; ++n) column.pool.push_back(Datum::Of(type, value_of(n)));
    if (with_null) column.pool.push_back(Datum::Null(type));
    for (size_t row = 0; row < rows; ++row) column.picks.push_back(random() % column.pool.size());
    columns.push_back(std::move(column));
  }

  const size_t rows;
  std::mt19937_64 random{11};
  std::vector<SampleColumn> columns;
  SegmentShape shape;
  SegmentInfo info;
  std::string bytes;
  std::unique_ptr<Store> store = MakeMemoryStore();
  MemoryBudget budget{size_t{1} << 40};
  BlockCache cache;
};

}  // namespace quern::internal::segment_tests
