#include <gtest/gtest.h>
#include <re2/re2.h>

#include <random>

#include "column/number.h"
#include "function/samples.h"
#include "function/scalars/exact.h"
#include "function/scalars/json.h"
#include "support/expect_error.h"

namespace quern::internal {
namespace {

ExprPtr BigIntLiteral(int64_t value) { return MakeConstant(Datum::BigInt(value)); }

TEST(Expr, ShowsAsSql) {
  const ExprPtr a = MakeColumn(0, TypeId::kBigInt);
  const ExprPtr b = MakeColumn(1, TypeId::kVarchar);
  const ExprPtr sum = MakeCall("+", {a, BigIntLiteral(-1)});
  EXPECT_EQ(Shown(MakeCall("*", {sum, MakeCall("negate", {a})})), "(a + -1) * -a");
  const ExprPtr either =
      MakeCall("or", {MakeCall("not", {MakeCall("is_null", {b})}),
                      MakeCall("in", {b, TextLiteral("it's"), TextLiteral("")})});
  EXPECT_EQ(
      Shown(MakeCall("and", {either, MakeCall("not", {MakeCall("<", {BigIntLiteral(2), a})})})),
      "(b IS NOT NULL OR b IN ('it''s', '')) AND a <= 2");
}

TEST(Expr, RewritingFitsCallsToTheirNewConstants) {
  const ExprPtr unit = TextLiteral("day");
  const ExprPtr day = MakeCall("date_trunc", {unit, MakeColumn(0, TypeId::kTimestamp)});
  const ExprPtr year = Rewrite(
      day, [](const ExprPtr& part) { return part->is_constant() ? TextLiteral("year") : nullptr; });
  EXPECT_EQ(year->function->grain, TimeGrain::Named("year"));
  EXPECT_EQ(Rewrite(day, [](const ExprPtr&) { return nullptr; }), day);
  EXPECT_EQ(ColumnsOf(*RenumberColumns(day, [](ColumnId) { return 7; })), std::vector<ColumnId>{7});
}

TEST(Expr, StopsAtItsLimits) {
  const auto grow = [](bool doubling) {
    ExprPtr expr = MakeColumn(0, TypeId::kDouble);
    while (true) expr = doubling ? MakeCall("+", {expr, expr}) : MakeCall("sin", {expr});
  };
  EXPECT_FAILS(grow(false), kLimit, "1000 deep");
  EXPECT_FAILS(grow(true), kLimit, "parts");
}

TEST(Expr, KnowsWhenArithmeticCannotOverflow) {
  const ExprPtr narrow = MakeColumn(0, TypeId::kInteger);
  const ExprPtr wide = MakeColumn(0, TypeId::kBigInt);
  EXPECT_FALSE(CanFail(*MakeCall("*", {narrow, narrow})));
  EXPECT_FALSE(CanFail(*MakeCall("//", {wide, BigIntLiteral(10)})));
  EXPECT_TRUE(CanFail(*MakeCall("+", {wide, BigIntLiteral(1)})));
}

// The order of a column's value and a constant, worked out without the engine's conversions.
int OrderOfNumbers(const Datum& value, const Datum& constant) {
  if (IsFloat(constant.type())) return Compare(std::stod(value.ToString()), constant.as<double>());
  const auto split = [](const Datum& number) {
    const Int128 one = kPowersOfTen[number.type().scale()];
    const Int128 to_common = kPowersOfTen[20 - number.type().scale()];
    return std::pair(FloorDiv(ExactValueOf(number), one),
                     FloorMod(ExactValueOf(number), one) * to_common);
  };
  return (split(value) > split(constant)) - (split(value) < split(constant));
}

TEST(Comparison, IsExactAndKeepsTheColumnBare) {
  std::vector<Type> types = SampleTypes();
  std::erase_if(types, [](Type type) { return !IsNumber(type) || type == TypeId::kReal; });
  for (const Type type : types) {
    if (IsFloat(type)) continue;
    const std::vector<Datum> values = SamplesOf(type);
    const Batch batch = {{VectorOfDatums(values)}, values.size()};
    for (const Type other : types) {
      for (const Datum& constant : SamplesOf(other)) {
        if (constant.is_null()) continue;
        for (const std::string_view name : {"=", "<>", "<", "<=", ">", ">="}) {
          const ExprPtr test = MakeCall(name, {MakeColumn(0, type), MakeConstant(constant)});
          ASSERT_TRUE(test->args[0]->is_column() || IsFloat(other)) << Shown(test);
          const Vector truth = Evaluate(*test, batch, {});
          ASSERT_TRUE(truth.IsNull(values.size() - 1));
          for (size_t r = 0; r + 1 < values.size(); ++r) {
            const char order = "<=>"[OrderOfNumbers(values[r], constant) + 1];
            ASSERT_EQ(truth.At<int64_t>(r), name.find(order) != std::string_view::npos)
                << Concat(values[r], " ", name, " ", constant, " as ", type, " and ", other);
          }
        }
      }
    }
  }
}

TEST(Comparison, OfADateAndATimestampStaysOneOfDates) {
  const ExprPtr day = MakeColumn(0, TypeId::kDate);
  EXPECT_EQ(Shown(MakeCall(">", {day, TextLiteral("1969-03-01 12:00")})), "a >= DATE '1969-03-02'");
  EXPECT_EQ(
      Shown(MakeCall("in", {day, TextLiteral("2024-03-01"), TextLiteral("2024-03-02 12:00")})),
      "a = DATE '2024-03-01'");
}

TEST(Comparison, LooksUpALongList) {
  std::vector<ExprPtr> args = {MakeColumn(0, TypeId::kBigInt)};
  for (int64_t i = 0; i < 100'000; ++i) args.push_back(BigIntLiteral(3 * i));
  VectorBuilder values(TypeId::kBigInt);
  for (int64_t i = 270'000; i < 330'000; ++i) values.Add(i);
  EXPECT_EQ(SelectRows(*MakeCall("in", args), {{values.View()}, values.size()}, {}).size(), 10'000);
}

// Every pair of samples, which is enough rows to fill registers.
Batch AllPairsOf(Type type) {
  const std::vector<Datum> samples = SamplesOf(type);
  std::vector<Datum> left;
  std::vector<Datum> right;
  for (const Datum& a : samples) {
    left.insert(left.end(), samples.size(), a);
    right.insert(right.end(), samples.begin(), samples.end());
  }
  return {{VectorOfDatums(left), VectorOfDatums(right)}, left.size()};
}

TEST(Elementwise, EveryInstructionSetAgreesWithPlainCode) {
  for (int set = 0; set <= static_cast<int>(BestInstructionSet()); ++set) {
    const Context context = {.instruction_set = static_cast<InstructionSet>(set)};
    for (const Type type : {TypeId::kBigInt, TypeId::kDouble}) {
      const Batch pairs = AllPairsOf(type);
      const std::vector<ExprPtr> args = {MakeColumn(0, type), MakeColumn(1, type)};
      const Vector less = Evaluate(*MakeCall("<", args), pairs, context);
      const Vector differs = Evaluate(*MakeCall("<>", args), pairs, context);
      for (size_t r = 0; r < pairs.rows; ++r) {
        if (less.IsNull(r)) continue;
        const int order = CompareRows(pairs.columns[0], r, pairs.columns[1], r);
        ASSERT_EQ(less.At<int64_t>(r), order < 0);
        ASSERT_EQ(differs.At<int64_t>(r), order != 0);
      }
    }
    const Batch pairs = AllPairsOf(TypeId::kBigInt);
    for (const std::string_view name : {"+", "-", "*"}) {
      const ExprPtr call =
          MakeCall(name, {MakeColumn(0, TypeId::kBigInt), MakeColumn(1, TypeId::kBigInt)});
      for (uint32_t r = 0; r < pairs.rows; ++r) {
        if (pairs.columns[0].IsNull(r) || pairs.columns[1].IsNull(r)) continue;
        const Int128 a = pairs.columns[0].At<int64_t>(r);
        const Int128 b = pairs.columns[1].At<int64_t>(r);
        const Int128 exact = name == "+" ? a + b : name == "-" ? a - b : a * b;
        const Batch copies = pairs.Take(std::vector<uint32_t>(16, r));
        if (RangeOf(TypeId::kBigInt).Holds(exact)) {
          ASSERT_EQ(Evaluate(*call, copies, context).At<int64_t>(0), static_cast<int64_t>(exact));
        } else {
          EXPECT_FAILS(Evaluate(*call, copies, context), kData, "overflow");
        }
      }
    }
  }
}

TEST(Evaluate, BranchesFailOnlyForRowsThatNeedThem) {
  const std::vector<Datum> texts = {Datum::Varchar("7"), Datum::Varchar("x"),
                                    Datum::Null(TypeId::kVarchar), Datum::Varchar("-2")};
  const Batch batch = {{VectorOfDatums(texts)}, texts.size()};
  const ExprPtr text = MakeColumn(0, TypeId::kVarchar);
  const ExprPtr number = MakeCast(text, TypeId::kBigInt);
  const ExprPtr is_bad = MakeCall("=", {text, TextLiteral("x")});
  const ExprPtr positive = MakeCall(">", {number, BigIntLiteral(0)});
  const auto results = [&](const ExprPtr& expr) {
    const Vector values = Evaluate(*expr, batch, {});
    return Concat(values.Get(0), " ", values.Get(1), " ", values.Get(2), " ", values.Get(3));
  };
  const ExprPtr guarded = MakeCall("and", {MakeCall("not", {is_bad}), positive});
  EXPECT_FAILS(results(number), kData, "\"x\" is not a valid BIGINT");
  EXPECT_EQ(results(guarded), "true false NULL false");
  EXPECT_EQ(SelectRows(*guarded, batch, {}), std::vector<uint32_t>{0});
  EXPECT_EQ(results(MakeCall("or", {is_bad, positive})), "true true NULL false");
  const ExprPtr sign = MakeCall("case", {positive, number, MakeCall("negate", {number})});
  EXPECT_EQ(results(MakeCall("case", {is_bad, BigIntLiteral(0), sign})), "7 0 NULL 2");
  const ExprPtr zero_if_bad = MakeCall("case", {is_bad, BigIntLiteral(0)});
  EXPECT_EQ(results(MakeCall("coalesce", {zero_if_bad, number, BigIntLiteral(1)})), "7 0 1 -2");
}

TEST(Evaluate, RunsAFunctionOnceForEachEntryOfADictionary) {
  size_t computed = 0;
  const auto count = [&](std::span<const Vector> args, size_t rows, const Context&) {
    computed += rows;
    return args[0];
  };
  const std::vector<Datum> entries = {Datum::Varchar("a"), Datum::Varchar("b")};
  Vector coded = Vector::Dictionary(std::make_shared<Vector>(VectorOfDatums(entries)), 100);
  for (uint32_t r = 0; r < 100; ++r) coded.mutable_codes()[r] = r % 2;
  const ExprPtr upper = MakeCall("upper", {MakeColumn(0, TypeId::kVarchar)});
  const ExprPtr call = MakeHostCall({.name = "count", .kernel = count}, TypeId::kVarchar, {upper});
  EXPECT_EQ(Evaluate(*call, {{coded}, 100}, {}).At<std::string_view>(99), "B");
  EXPECT_EQ(computed, 2);
}

TEST(Like, AgreesWithRegularExpressions) {
  constexpr std::pair<std::string_view, std::string_view> kParts[] = {
      {"a", "a"}, {"b", "b"}, {"É", "É"}, {"%", ".*"}, {"%", ".*"}, {"_", "."}, {"!%", "%"}};
  constexpr std::string_view kCharacters[] = {"a", "a", "b", "B", "É", "é", "%"};
  std::mt19937 random(6);
  std::vector<Datum> texts;
  while (texts.size() < 60) {
    std::string text;
    for (size_t n = random() % 6; n > 0; --n)
      text += kCharacters[random() % std::size(kCharacters)];
    texts.push_back(Datum::Varchar(text));
  }
  const Batch batch = {{VectorOfDatums(texts)}, texts.size()};
  for (int i = 0; i < 600; ++i) {
    std::string pattern;
    std::string regex = i % 2 == 0 ? "" : "(?i)";
    for (size_t n = random() % 6; n > 0; --n) {
      const auto& [like, as_regex] = kParts[random() % std::size(kParts)];
      pattern += like;
      regex += as_regex;
    }
    const ExprPtr test =
        MakeCall(i % 2 == 0 ? "like" : "ilike",
                 {MakeColumn(0, TypeId::kVarchar), TextLiteral(pattern), TextLiteral("!")});
    const Vector truth = Evaluate(*test, batch, {});
    const RE2 oracle(regex);
    for (size_t r = 0; r < texts.size(); ++r) {
      ASSERT_EQ(truth.At<int64_t>(r), RE2::FullMatch(texts[r].ToString(), oracle))
          << texts[r].ToString() << " " << Shown(test);
    }
  }
}

TEST(JsonText, FollowsTheGrammar) {
  for (const char* text :
       {"0", " -0.5E+3\n", R"("\u00e9\"")", "[]", R"({"a" : [1, {}], "b":null})"}) {
    EXPECT_TRUE(IsValidJson(text)) << text;
  }
  for (const char* text : {"", "01", "1.", "+1", "[1,]", "[1 2]", "{1:2}", R"({"a"})", "\"\n\"",
                           R"("\x")", R"("\u12")", "\"\xFF\"", "nul", "true false", "[", "NaN"}) {
    EXPECT_FALSE(IsValidJson(text)) << text;
  }
  EXPECT_TRUE(IsValidJson(std::string(1024, '[') + std::string(1024, ']')));
  EXPECT_FALSE(IsValidJson(std::string(1025, '[') + std::string(1025, ']')));
}

TEST(JsonText, EverySpellingOfAPathIsOneExpression) {
  const ExprPtr json = MakeColumn(0, TypeId::kJson);
  const ExprPtr items = MakeCall("json_extract", {json, TextLiteral("my items")});
  EXPECT_TRUE(
      SameExpr(MakeCall("json_extract_string", {items, BigIntLiteral(-1)}),
               MakeCall("json_extract_string", {json, TextLiteral(R"($."my items"[#-1])")})));
}

}  // namespace
}  // namespace quern::internal
