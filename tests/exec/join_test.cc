#include "exec/join.h"

#include <gtest/gtest.h>

#include "exec/random_rows.h"
#include "exec/range.h"

namespace quern::internal::operator_tests {
namespace {

// A comparison of one column of each input, both as an expression and over Datums.
struct PairTest {
  std::string name;
  ColumnId column;

  std::optional<bool> Of(const Row& left, const Row& right) const {
    const int order = left[column].CompareTo(right[column]);
    if (name == "same") return order == 0;
    if (left[column].is_null() || right[column].is_null()) return std::nullopt;
    if (order == 0) return name.back() == '=';
    return name[0] == (order < 0 ? '<' : '>');
  }
  ExprPtr AsExpr(std::span<const Type> types) const {
    std::vector<ExprPtr> args = {MakeColumn(column, types[column]),
                                 MakeColumn(types.size() + column, types[column])};
    return name == "same" ? MakeCall("not", {MakeCall("is_distinct", args)}) : MakeCall(name, args);
  }
};

struct JoinCase {
  JoinSpec Spec() const {
    JoinSpec spec = {.kind = kind, .left_types = types, .right_types = types};
    for (const PairTest& test : tests) spec.conditions.push_back(test.AsExpr(types));
    if (mark_test) spec.mark_test = mark_test->AsExpr(types);
    spec.outputs.resize(types.size() * (GivesRightColumns(kind) ? 2 : 1));
    std::iota(spec.outputs.begin(), spec.outputs.end(), 0);
    if (kind == JoinKind::kMark) spec.outputs.push_back(2 * types.size());
    return spec;
  }

  // Nothing if a kSingle join must fail.
  std::optional<RowList> ByNestedLoops() const {
    RowList out;
    const auto add = [&](Row row, const Row& more) {
      row.insert(row.end(), more.begin(), more.end());
      out.push_back(std::move(row));
    };
    const Row nulls(types.size());
    std::vector<bool> right_matched(right.size());
    for (const Row& row : left) {
      size_t matches = 0;
      bool unknown = false;
      for (size_t r = 0; r < right.size(); ++r) {
        const auto holds = [&](const PairTest& test) { return test.Of(row, right[r]) == true; };
        if (!std::all_of(tests.begin(), tests.end(), holds)) continue;
        unknown = unknown || (mark_test && !mark_test->Of(row, right[r]));
        if (mark_test && !holds(*mark_test)) continue;
        ++matches;
        right_matched[r] = true;
        if (GivesRightColumns(kind)) add(row, right[r]);
      }
      if (kind == JoinKind::kSingle && matches > 1) return std::nullopt;
      if (kind == JoinKind::kMark) {
        add(row, {matches == 0 && unknown ? Datum() : Datum::Boolean(matches > 0)});
      } else if (kind == JoinKind::kSemi || kind == JoinKind::kAnti) {
        if ((matches > 0) == (kind == JoinKind::kSemi)) add(row, {});
      } else if (matches == 0 && kind != JoinKind::kInner && kind != JoinKind::kRight) {
        add(row, nulls);
      }
    }
    for (size_t r = 0; r < right.size(); ++r) {
      const bool kept = kind == JoinKind::kRight || kind == JoinKind::kFull;
      if (kept && !right_matched[r]) add(nulls, right[r]);
    }
    return out;
  }

  JoinKind kind;
  std::vector<Type> types;
  std::vector<PairTest> tests;
  std::optional<PairTest> mark_test;
  RowList left;
  RowList right;
};

JoinCase RandomJoin(RandomRows& random, JoinKind kind, size_t left, size_t right, size_t variety) {
  JoinCase join = {kind, {random.OneOf(KeyTypes()), random.OneOf(KeyTypes())}};
  join.left = random.Table(join.types, left, variety);
  join.right = random.Table(join.types, right, variety);
  join.types.emplace_back(TypeId::kInteger);
  return join;
}

void ExpectNestedLoops(const JoinCase& join, RandomRows& random, Machine& machine) {
  SourcePtr source =
      MakeJoin(random.SourceOf(join.left, 50), random.SourceOf(join.right, 50), join.Spec());
  if (const std::optional<RowList> expected = join.ByNestedLoops()) {
    EXPECT_EQ(Sorted(machine.Run(std::move(source))), Sorted(TextOf(*expected)));
  } else {
    EXPECT_THROW(machine.Run(std::move(source)), Error);
  }
  EXPECT_EQ(machine.memory.used(), 0);
}

TEST(Join, AgreesWithNestedLoops) {
  for (uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomRows random(seed);
    constexpr std::array kSizes = {0, 1, 6, 25, 25, 70};
    JoinCase join = RandomJoin(random, static_cast<JoinKind>(seed % 8), random.OneOf(kSizes),
                               random.OneOf(kSizes), random.OneOf(std::array{5, 40}));
    const auto any_test = [&] {
      return PairTest{random.OneOf(std::array{"=", "=", "=", "same", "<", "<=", ">", ">="}),
                      static_cast<ColumnId>(random.Below(3))};
    };
    for (size_t n = random.OneOf(std::array{0, 1, 1, 2, 2, 3}); n > 0; --n) {
      join.tests.push_back(any_test());
    }
    if (join.kind == JoinKind::kMark && random.Below(4) > 0) join.mark_test = any_test();
    Machine machine(1 + seed % 3);
    ExpectNestedLoops(join, random, machine);
  }
}

TEST(Join, SpillsWhatDoesNotFit) {
  for (uint64_t seed = 0; seed < 16 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomRows random(seed);
    JoinCase join = RandomJoin(random, static_cast<JoinKind>(seed % 8), 100, 400, 200);
    join.tests = {{"=", join.kind == JoinKind::kSingle ? 2U : 0U}, {"<", 1}};
    Machine machine(1 + seed % 3, 12'000);
    ExpectNestedLoops(join, random, machine);
  }
}

TEST(Join, RefusesWhatNoKeyCanCutToSize) {
  RandomRows random(1);
  const JoinCase join = RandomJoin(random, JoinKind::kInner, 1, 400, 200);
  Machine machine(2, 12'000);
  try {
    machine.Run(MakeJoin(random.SourceOf(join.left), random.SourceOf(join.right), join.Spec()));
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kLimit);
  }
  EXPECT_EQ(machine.memory.used(), 0);
}

TEST(Join, BuildsALargeTable) {
  const auto multiples = [](int64_t step) {
    return MakeRange({Datum::BigInt(0), Datum::BigInt(70'000'000), Datum::BigInt(step)});
  };
  const std::vector<Type> types = {TypeId::kBigInt};
  const JoinSpec spec = {.left_types = types,
                         .right_types = types,
                         .conditions = {PairTest{"=", 0}.AsExpr(types)},
                         .outputs = {1}};
  EXPECT_EQ(Machine(3).Run(MakeJoin(multiples(7500), multiples(1000), spec)),
            Machine(1).Run(multiples(15'000)));
}

}  // namespace
}  // namespace quern::internal::operator_tests
