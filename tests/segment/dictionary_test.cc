// Dictionaries of every compression and size, read in each way, against the values put in.
#include <gtest/gtest.h>

#include <functional>

#include "segment/block_reader.h"
#include "segment/encoding/fsst.h"
#include "segment/sample.h"
#include "support/expect_error.h"

namespace quern::internal::segment_tests {
namespace {

TEST(FsstTest, AnyStringComesBackWhateverTheSymbolsWereFoundIn) {
  std::mt19937_64 random(8);
  for (const size_t letters : {1, 2, 20, 256}) {
    const auto any_string = [&] {
      std::string text(random() % 40, '\0');
      // From 255 on, so that the escape and the zero byte are among the first letters.
      for (char& c : text) c = static_cast<char>(255 + random() % (random() % 50 ? letters : 256));
      return text;
    };
    std::vector<std::string> texts(400);
    std::ranges::generate(texts, any_string);
    FsstEncoder encoder(std::vector<std::string_view>(texts.begin(), texts.begin() + 200));
    const std::string stored = encoder.symbols().Serialize();
    const SymbolTable symbols(ByteReader(stored, "symbols"));

    std::string all;
    std::vector<size_t> ends;
    for (const std::string& text : texts) {
      const std::string_view compressed = encoder.Compress(text);
      std::string back(SymbolTable::kLongestSymbol * compressed.size(), 'x');
      back.resize(symbols.Decompress(compressed, back.data()));
      ASSERT_EQ(back, text);
      ends.push_back((all += compressed).size());
    }
    std::string back(SymbolTable::kLongestSymbol * all.size(), 'x');
    std::vector<uint32_t> starts(all.size() + 1);
    back.resize(symbols.Decompress(all, back.data(), starts.data()));
    for (size_t i = 0, start = 0; i < texts.size(); start = starts[ends[i++]]) {
      ASSERT_EQ(back.substr(start, starts[ends[i]] - start), texts[i]);
    }
    EXPECT_TRUE(letters > 2 || 2 * all.size() < back.size());
  }
}

struct DictionaryCase {
  const char* name;
  Type type;
  size_t variety;
  std::function<Datum(uint64_t)> value_of;
  Compression compression;
  bool is_sorted;
  bool is_sort_key = false;
};

std::string DigitsFrom(uint64_t n, size_t words) {
  std::string text;
  for (size_t word = 0; word < words; ++word) text += std::to_string(HashWord(n * words + word));
  return text;
}

Datum NoiseOf(uint64_t n, size_t bytes) {
  std::string noise;
  while (noise.size() < bytes) noise += static_cast<char>(HashWord(n << 32 | noise.size()) >> 40);
  return Datum::Of(TypeId::kBlob, noise);
}

std::vector<DictionaryCase> DictionaryCases() {
  const auto digits = [](uint64_t n) { return Datum::Varchar(DigitsFrom(n, n % 12)); };
  const auto echo = [](uint64_t n) {
    std::string text;
    while (text.size() < 700) text += DigitsFrom(n, 2);
    return Datum::Varchar(text);
  };
  const auto uuid = [](uint64_t n) {
    return Datum::Of(TypeId::kUuid, static_cast<Int128>(UInt128{HashWord(n)} << 64 | HashWord(~n)));
  };
  const auto uneven = [](uint64_t n) { return NoiseOf(n, n == 40 ? 1'200'000 : 8 + n % 200); };
  return {
      {"tiny", TypeId::kVarchar, 9, digits, Compression::kNone, true},
      {"small", TypeId::kVarchar, 300, digits, Compression::kZstd, true},
      {"medium", TypeId::kVarchar, 3000, digits, Compression::kFsst, true},
      {"large", TypeId::kVarchar, 14000, digits, Compression::kFsst, false},
      {"large_key", TypeId::kVarchar, 14000, digits, Compression::kFsst, true, true},
      {"repetitive", TypeId::kVarchar, 2000, echo, Compression::kZstd, false},
      {"uneven", TypeId::kBlob, 500, uneven, Compression::kNone, false},
      {"uuids", TypeId::kUuid, 70000, uuid, Compression::kNone, false},
  };
}

class DictionaryTest : public ::testing::TestWithParam<DictionaryCase> {
 protected:
  // Each value has a row, and the first few have many.
  DictionaryTest() {
    const DictionaryCase& of = GetParam();
    VectorBuilder values(of.type);
    for (size_t n = 0; n < of.variety; ++n) {
      values.AddDatum(of.value_of(n));
      if (n % 8 == 0) values.AddDatum(n % 64 == 0 ? Datum::Null(of.type) : of.value_of(n % 7));
    }
    rows_ = values.Finish();
    SegmentBuilder builder({{{0, of.type}}, std::vector<ColumnId>(of.is_sort_key ? 1 : 0)},
                           BestInstructionSet());
    builder.Append({{rows_}, rows_.size()});
    const std::unique_ptr<NewFile> file = store_->Create("strings");
    info_ = std::move(builder).Finish(*file, SegmentBuilder::ColumnOrder::kAsFinished, {});
    file->Close();
    info_.file = "strings";
  }

  Compression StoredCompression() {
    const std::string footer =
        store_->ReadRange(info_.file, info_.file_bytes - info_.footer_bytes, info_.footer_bytes);
    ByteReader in(footer, "");
    ReadSegmentHeader(in, "");
    return ReadColumnFooter(ListColumns(in)[0], info_, "").dictionary.compression;
  }

  std::mt19937_64 random_{6};
  Vector rows_;
  SegmentInfo info_;
  std::unique_ptr<Store> store_ = MakeMemoryStore();
  MemoryBudget budget_{size_t{1} << 40};
};

TEST_P(DictionaryTest, EveryWayOfReadingGivesTheRowsValues) {
  EXPECT_EQ(StoredCompression(), GetParam().compression);
  BlockCache no_cache(0, budget_);
  const Segment uncached(info_, *store_, no_cache);
  uncached.Verify();
  const SegmentColumn& column = *uncached.FindColumn(0);
  EXPECT_EQ(column.coding().kind == Coding::Kind::kDictionary, GetParam().is_sorted);
  const Vector all = *column.ReadAllValues({});
  ASSERT_EQ(all.size(), column.code_count());

  BlockReader blocks(BestInstructionSet());
  size_t row = 0;
  for (size_t block = 0; block < column.block_count() && !GetParam().is_sort_key; ++block) {
    simd::WithCodes(blocks.Unpack(column, block), [&](const auto* codes) {
      for (const uint64_t code : std::span(codes, column.RowsOf(block))) {
        ASSERT_EQ(CompareRows(all, column.stats(block).low + code, rows_, row++), 0);
      }
    });
  }
  for (size_t code = 1; GetParam().is_sorted && code < all.size(); ++code) {
    ASSERT_LT(CompareRows(all, code - 1, all, code), 0);
  }

  size_t next = 0;
  column.ForEachValue({}, [&](const Vector& piece) {
    for (size_t i = 0; i < piece.size(); ++i) EXPECT_EQ(CompareRows(piece, i, all, next++), 0);
    return true;
  });
  EXPECT_EQ(next, all.size());

  // Chunks come into this cache as they earn it.
  MemoryBudget budget(size_t{1} << 40);
  BlockCache cache(SIZE_MAX, budget);
  const Segment cached(info_, *store_, cache);
  for (int trial = 0; trial < 60; ++trial) {
    const Dictionary& dictionary =
        *(trial % 2 == 0 ? cached : uncached).FindColumn(0)->dictionary();
    std::vector<uint32_t> codes(1 + random_() % (trial % 3 == 0 ? 300 : 4));
    for (uint32_t code = random_() % all.size(); uint32_t & each : codes) {
      each = code = (random_() % 4 == 0 ? random_() : code + random_() % 2) % all.size();
    }
    const Vector taken = dictionary.Take(codes, {});
    for (size_t i = 0; i < codes.size(); ++i) ASSERT_EQ(CompareRows(taken, i, all, codes[i]), 0);
    if (dictionary.can_search() && !taken.IsNull(0)) {
      EXPECT_EQ(dictionary.Search(taken.Slice(0, 1), {}), std::vector{codes[0]});
    }
  }
  EXPECT_GT(cache.bytes(), 0);
}

TEST_P(DictionaryTest, ReadingAllOfItCanBeCancelled) {
  BlockCache cache(SIZE_MAX, budget_);
  const Segment segment(info_, *store_, cache);
  const std::atomic<bool> cancelled = true;
  EXPECT_FAILS(segment.FindColumn(0)->ReadAllValues({.cancelled = &cancelled}), kCancelled, "");
}

// A long IN list takes entries thousands of times before the scan gives its first batch.
TEST_P(DictionaryTest, TakingAnEntryCanBeCancelled) {
  BlockCache cache(SIZE_MAX, budget_);
  const Segment segment(info_, *store_, cache);
  const std::atomic<bool> cancelled = true;
  const uint32_t code = 0;
  const Dictionary& dictionary = *segment.FindColumn(0)->dictionary();
  EXPECT_FAILS(dictionary.Take({&code, 1}, {.cancelled = &cancelled}), kCancelled, "");
}

INSTANTIATE_TEST_SUITE_P(Shapes, DictionaryTest, ::testing::ValuesIn(DictionaryCases()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace quern::internal::segment_tests
