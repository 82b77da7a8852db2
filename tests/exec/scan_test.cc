// Random conditions over every coding, against testing each value by itself.
#include "exec/scan.h"

#include <gtest/gtest.h>

#include "base/worker_pool.h"
#include "segment/footer.h"
#include "segment/sample.h"
#include "segment/segment_column.h"

namespace quern::internal::segment_tests {
namespace {

struct ScanCondition {
  ColumnId column;
  ExprPtr expr;
  std::vector<uint8_t> passes;  // For each value of the column's pool.
};

class ScanTest : public ::testing::Test {
 protected:
  static Sample& sample() {
    static Sample shared(kBlockRows + 9000, SIZE_MAX);
    return shared;
  }

  size_t Below(size_t bound) { return random_() % bound; }
  static ExprPtr Column(ColumnId id) { return MakeColumn(id, sample().columns[id].type); }

  ScanCondition RandomCondition() {
    const auto id = static_cast<ColumnId>(1 + Below(sample().columns.size() - 1));
    const std::vector<Datum>& pool = sample().columns[id].pool;
    std::vector<Datum> values(Below(4) == 0 ? 1 + Below(12) : 1);
    for (Datum& value : values) value = pool[Below(pool.size())];
    // coalesce hides the column, so that the condition is run over its values.
    const bool hidden = Below(4) == 0;
    std::vector<ExprPtr> args = {hidden ? MakeCall("coalesce", {Column(id), Column(id)})
                                        : Column(id)};
    for (const Datum& value : values) args.push_back(MakeConstant(value));

    struct Comparison {
      const char* name;
      bool less, equal, greater;
    };
    constexpr Comparison kComparisons[] = {{"in", false, true, false}, {"=", false, true, false},
                                           {"<", true, false, false},  {"<=", true, true, false},
                                           {">", false, false, true},  {"<>", true, false, true}};
    const Comparison op = kComparisons[values.size() > 1 ? 0 : Below(std::size(kComparisons))];
    const bool negated = Below(4) == 0;
    const bool or_null = Below(4) == 0;
    ScanCondition condition = {id, MakeCall(op.name, args)};
    if (negated) condition.expr = MakeCall("not", {condition.expr});
    if (or_null)
      condition.expr = MakeCall("or", {condition.expr, MakeCall("is_null", {Column(id)})});
    for (const Datum& have : pool) {
      bool is_true = false;
      bool is_unknown = false;
      for (const Datum& value : values) {
        const int order = have.CompareTo(value);
        is_unknown |= value.is_null();
        is_true |= !value.is_null() && (order < 0 ? op.less : order == 0 ? op.equal : op.greater);
      }
      condition.passes.push_back(have.is_null() ? or_null
                                 : negated      ? !is_true && !is_unknown
                                                : is_true);
    }
    return condition;
  }

  ScanSpec Spec(std::shared_ptr<const RowSet> deleted = nullptr) {
    return {.segments = std::make_shared<std::vector<LiveSegment>>(
                1, LiveSegment{segment_, std::move(deleted)}),
            .columns = sample().shape.columns,
            .time_column = 2,
            .outputs = {Column(0)}};
  }

  std::vector<Batch> Run(ScanSpec spec) {
    const auto sets = static_cast<size_t>(BestInstructionSet()) + 1;
    context_.instruction_set = static_cast<InstructionSet>(Below(sets));
    return Collect(*MakeScan(std::move(spec)), context_);
  }

  std::mt19937_64 random_{5};
  std::shared_ptr<const Segment> segment_ = sample().Open();
  WorkerPool pool_{2};
  Context context_ = {.pool = &pool_};
};

TEST_F(ScanTest, FindsTheRowsThatPass) {
  // Every hundredth row of the segment is deleted in some trials.
  std::vector<uint8_t> is_deleted(sample().rows);
  auto deleted = std::make_shared<RowSet>();
  uint32_t place = 0;
  for (const Batch& batch : Run(Spec())) {
    for (size_t r = 0; r < batch.rows; ++r, ++place) {
      is_deleted[batch.columns[0].At<int64_t>(r)] = place % 100 == 0;
      if (place % 100 == 0) deleted->Add({&place, 1});
    }
  }
  ASSERT_EQ(place, sample().rows);

  for (int trial = 0; trial < 120; ++trial) {
    const bool deletes = Below(4) == 0;
    ScanSpec spec = Spec(deletes ? deleted : nullptr);
    std::vector<uint8_t> expected(sample().rows, 1);
    std::string text;
    for (size_t n = 1 + Below(4); n > 0; --n) {
      const ScanCondition condition = RandomCondition();
      spec.conditions.push_back(condition.expr);
      text += ToSql(*condition.expr, [](ColumnId id) { return "c" + std::to_string(id); }) + "; ";
      const uint32_t* picks = sample().columns[condition.column].picks.data();
      const uint8_t* passes = condition.passes.data();
      for (uint8_t& flag : expected) flag &= passes[*picks++];
    }
    for (size_t row = 0; deletes && row < sample().rows; ++row) expected[row] &= !is_deleted[row];
    const auto shown = static_cast<ColumnId>(Below(sample().columns.size()));
    spec.outputs.push_back(Column(shown));
    spec.key_count = Below(3);
    spec.any_order = Below(2) == 0;

    std::vector<uint8_t> found(sample().rows);
    for (const Batch& batch : Run(std::move(spec))) {
      const Vector numbers = batch.columns[0].Flatten();
      for (const int64_t row : std::span(numbers.values<int64_t>(), batch.rows)) ++found[row];
      const size_t r = Below(batch.rows);
      ASSERT_TRUE(batch.columns[1].Get(r) == sample().columns[shown][numbers.At<int64_t>(r)]);
    }
    ASSERT_TRUE(found == expected) << text;
  }
}

TEST_F(ScanTest, IndexesThatRepeatedFiltersBuildChangeNoAnswer) {
  const SampleColumn& few = sample().columns[12];
  const SampleColumn& many = sample().columns[13];
  size_t expected = 0;
  for (size_t row = 0; row < sample().rows; ++row) {
    expected += few.picks[row] == 2 && (many.picks[row] == 3 || many.picks[row] == 1000);
  }
  std::vector<size_t> cached;
  for (int run = 0; run < 5; ++run) {
    ScanSpec spec = Spec();
    spec.conditions = {
        MakeCall("=", {Column(12), MakeConstant(few.pool[2])}),
        MakeCall("in", {Column(13), MakeConstant(many.pool[3]), MakeConstant(many.pool[1000])})};
    size_t found = 0;
    for (const Batch& batch : Run(std::move(spec))) found += batch.rows;
    EXPECT_EQ(found, expected);
    cached.push_back(sample().cache.bytes());
  }
  EXPECT_GT(cached.back(), cached.front());
  EXPECT_NE(segment_->FindColumn(13)->FindRowIndex(0), nullptr);
}

TEST_F(ScanTest, AnIdIsLookedForOnlyInTheBlocksThatMayHaveIt) {
  constexpr ColumnId kId = 7;
  const SampleColumn& ids = sample().columns[kId];
  std::vector<size_t> rows_of(ids.pool.size());
  for (const uint32_t pick : ids.picks) ++rows_of[pick];
  size_t absent = 0;
  size_t segments_read = 0;
  for (size_t pick = 100; pick < 400; ++pick) {
    ScanCounts counts;
    ScanSpec spec = Spec();
    spec.conditions = {MakeCall("=", {Column(kId), MakeConstant(ids.pool[pick])})};
    spec.counts = &counts;
    size_t found = 0;
    for (const Batch& batch : Run(std::move(spec))) found += batch.rows;
    ASSERT_EQ(found, rows_of[pick]);
    absent += found == 0;
    segments_read += found == 0 ? counts.read_segments.load() : 0;
  }
  EXPECT_GT(absent, 10);
  EXPECT_LE(segments_read, absent / 5);
}

TEST_F(ScanTest, KeepsToSpansAndBucketsTime) {
  for (const int64_t minutes : {1, 15, 60, 24 * 60}) {
    const int64_t width = minutes * kMicrosPerMinute;
    const ExprPtr interval = MakeCast(
        MakeConstant(Datum::Varchar(std::to_string(minutes) + " minutes")), TypeId::kInterval);
    ScanSpec spec = Spec();
    spec.spans = {{kStartOfTime, -30 * kMicrosPerHour}, {-kMicrosPerHour, 1}};
    spec.outputs = {MakeCall("time_bucket", {interval, Column(2)}), Column(2)};
    spec.key_count = 1;
    size_t expected = 0;
    for (size_t row = 0; row < sample().rows; ++row) {
      const auto time = sample().columns[2][row].as<int64_t>();
      expected += time < -30 * kMicrosPerHour || (time >= -kMicrosPerHour && time <= 0);
    }
    for (const Batch& batch : Run(std::move(spec))) {
      expected -= batch.rows;
      for (size_t r = 0; r < batch.rows; ++r) {
        ASSERT_EQ(batch.columns[0].At<int64_t>(r),
                  FloorDiv(batch.columns[1].At<int64_t>(r), width) * width);
      }
    }
    EXPECT_EQ(expected, 0);
  }
}

TEST_F(ScanTest, AValueThatIsFilteredOutCannotFailTheQuery) {
  // Of the tenants 0, 1, 4, 9 and 16, the last overflows.
  ScanSpec spec = Spec();
  const ExprPtr product = MakeCall("*", {Column(1), MakeConstant(Datum::BigInt(INT64_MAX / 10))});
  spec.conditions = {MakeCall(">", {product, MakeConstant(Datum::BigInt(0))}),
                     MakeCall("<", {Column(1), MakeConstant(Datum::BigInt(2))})};
  spec.outputs = {product};
  const std::vector<Batch> batches = Run(std::move(spec));
  ASSERT_FALSE(batches.empty());
  for (const Batch& batch : batches) EXPECT_EQ(batch.columns[0].At<int64_t>(0), INT64_MAX / 10);
}

}  // namespace
}  // namespace quern::internal::segment_tests
