// What planners and the catalog rely on, checked for every overload of every scalar function.
#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "base/calendar.h"
#include "column/number.h"
#include "column/text.h"
#include "function/aggregate.h"
#include "function/call.h"
#include "function/samples.h"
#include "function/scalars/families.h"

namespace quern::internal {
namespace {

class ScalarContract : public ::testing::Test {
 protected:
  static constexpr size_t kRows = 8;

  const std::vector<Datum>& Samples(Type type) {
    std::vector<Datum>& samples = samples_[type.ToString()];
    if (samples.empty()) samples = SamplesOf(type);
    return samples;
  }

  template <typename Items>
  auto Pick(const Items& items) {
    return items[random_() % items.size()];
  }

  Type TypeFor(Type parameter, Type usual) {
    if (parameter == sql_types::kAny) return random_() % 4 != 0 ? usual : Pick(SampleTypes());
    std::vector<Type> types = SampleTypes();
    std::erase_if(types, [&](Type type) {
      if (parameter == sql_types::kAnyList) return type.id() != TypeId::kList;
      if (parameter == sql_types::kAnyExact) return !IsExactNumber(type);
      return parameter == sql_types::kBigInt ? !IsInteger(type) : type != parameter;
    });
    return types.empty() ? parameter : Pick(types);
  }

  // A new column of the batch, or a constant.
  ExprPtr Argument(Type type, bool constant, Batch& batch) {
    if (constant) return MakeConstant(Pick(Samples(type)));
    std::vector<Datum> values(kRows);
    for (Datum& value : values) value = Pick(Samples(type));
    batch.columns.push_back(VectorOfDatums(values));
    return MakeColumn(static_cast<ColumnId>(batch.columns.size() - 1), type);
  }

  static void CheckStoredForm(const ExprPtr& call) {
    ByteWriter out;
    WriteExpr(*call, out);
    ByteReader in(out.bytes(), "test");
    const ExprPtr read = ReadExpr(in);
    EXPECT_TRUE(SameExpr(call, read)) << Shown(read);
  }

  // Each row alone, as constants and through a dictionary, gives what the flat batch gives.
  static void CheckForms(const ExprPtr& call, const Batch& batch) {
    const std::optional<Vector> together = TryEvaluate(call, batch);
    EXPECT_TRUE(together || call->can_fail);
    for (uint32_t row = 0; row < batch.rows; ++row) {
      Batch constants = {.rows = 2};
      Batch coded = {.rows = batch.rows};
      for (const Vector& column : batch.columns) {
        constants.columns.push_back(column.Repeat(row, 2));
        coded.columns.push_back(Vector::Dictionary(std::make_shared<Vector>(column), batch.rows));
        std::fill_n(coded.columns.back().mutable_codes(), batch.rows, row);
      }
      const std::optional<Vector> alone = TryEvaluate(call, batch.Slice(row, 1));
      for (const std::optional<Vector>& other :
           {TryEvaluate(call, constants), TryEvaluate(call, coded)}) {
        ASSERT_EQ(other.has_value(), alone.has_value());
        EXPECT_TRUE(!other || !alone || other->Get(1) == alone->Get(0));
      }
      if (!alone) continue;
      EXPECT_TRUE(!together || together->Get(row) == alone->Get(0));
      CheckValue(call->type, alone->Get(0));
      const ExprPtr folded = Rewrite(call, [&](const ExprPtr& part) {
        return part->is_column() ? MakeConstant(batch.columns[part->column].Get(row)) : nullptr;
      });
      EXPECT_TRUE(EvaluateConstant(*folded) == alone->Get(0)) << Shown(folded);
    }
  }

  static void CheckValue(Type type, const Datum& value) {
    ASSERT_EQ(value.type(), type);
    if (value.is_null() || type == TypeId::kJson) return;
    const ExprPtr back = MakeCast(TextLiteral(value.ToString()), type, CastMode::kAssign);
    EXPECT_TRUE(back->is_constant() && back->constant == value) << value.ToString();
    EXPECT_TRUE(IsValidUtf8(value.ToString()));
  }

  std::mt19937 random_{5};

 private:
  std::map<std::string, std::vector<Datum>> samples_;
};

TEST_F(ScalarContract, HoldsForEveryOverload) {
  size_t checked = 0;
  for (const Scalar& scalar : AllScalars()) {
    // A name with $ finishes an aggregate's state. Given the samples, series would take gigabytes.
    if (!scalar.alias_of.empty() || scalar.name[0] == '$' || scalar.name == "range" ||
        scalar.name == "generate_series")
      continue;
    for (int attempt = 0, made = 0; attempt < 40 && made < 4; ++attempt) {
      Batch batch = {.rows = kRows};
      std::vector<ExprPtr> args;
      const Type usual = Pick(SampleTypes());
      for (const Type parameter : scalar.params()) {
        args.push_back(Argument(TypeFor(parameter, usual), random_() % 3 == 0, batch));
      }
      ExprPtr call;
      try {
        call = MakeCall(scalar.name, args);
      } catch (const Error& error) {
        ASSERT_NE(error.code(), ErrorCode::kInternal) << error.what();
        continue;
      }
      SCOPED_TRACE(Shown(call));
      CheckStoredForm(call);
      if (call->deterministic) CheckForms(call, batch);
      ++made;
      ++checked;
    }
  }
  EXPECT_GT(checked, 1000);
}

TEST_F(ScalarContract, HoldsForEveryCast) {
  for (const Type from : SampleTypes()) {
    const Batch batch = {{VectorOfDatums(Samples(from))}, Samples(from).size()};
    for (const Type to : SampleTypes()) {
      SCOPED_TRACE(Concat(from, " to ", to));
      ExprPtr attempt;
      try {
        attempt = MakeCast(MakeColumn(0, from), to, CastMode::kTry);
      } catch (const Error&) {
        EXPECT_NE(CommonType(from, to), to);
        continue;
      }
      const Vector tried = Evaluate(*attempt, batch, {});
      for (const CastMode mode : {CastMode::kExplicit, CastMode::kAssign}) {
        const ExprPtr cast = MakeCast(MakeColumn(0, from), to, mode);
        CheckStoredForm(cast);
        for (size_t row = 0; row < batch.rows; ++row) {
          const std::optional<Vector> value = TryEvaluate(cast, batch.Slice(row, 1));
          EXPECT_TRUE(value ? value->Get(0) == tried.Get(row) : cast->can_fail);
          CheckValue(to, tried.Get(row));
        }
      }
    }
  }
}

TEST_F(ScalarContract, FunctionsOfTimeKeepTheirWord) {
  const ExprPtr time = MakeColumn(0, TypeId::kTimestamp);
  const ExprPtr zone = TextLiteral("America/St_Johns");
  std::vector<ExprPtr> calls = {MakeCast(time, TypeId::kDate),
                                MakeCall("+", {time, TextLiteral("36 hours")}),
                                MakeCall("strftime", {time, TextLiteral("%Y, week %V")}),
                                MakeCall("strftime", {time, TextLiteral("%b %p")}),
                                MakeCall("time_bucket", {TextLiteral("7 minutes"), time}),
                                MakeCall("time_bucket", {TextLiteral("6 hours"), time, zone}),
                                MakeCall("time_bucket", {TextLiteral("2 months"), time,
                                                         LiteralAs(TypeId::kInterval, "3 days")})};
  for (const char* unit : {"minute", "hour", "day", "week", "quarter"}) {
    calls.push_back(MakeCall("date_trunc", {TextLiteral(unit), time}));
    calls.push_back(MakeCall("date_trunc", {TextLiteral(unit), time, zone}));
  }
  for (const Scalar& scalar : AllScalars()) {
    if (scalar.param_count == 1 && scalar.params()[0] == TypeId::kTimestamp) {
      calls.push_back(MakeCall(scalar.name, {time}));
    }
  }
  // Closely around a change of the zone's clocks, and loosely over the years.
  std::vector<Datum> times;
  for (int i = 0; i < 400; ++i) {
    const int64_t reach = (i % 2 == 0 ? 1 : 30'000) * kMicrosPerDay;
    times.push_back(
        Datum::Timestamp(ToDays({2009, 11, 1}) * kMicrosPerDay +
                         std::uniform_int_distribution<int64_t>(-reach, reach)(random_)));
  }
  std::ranges::sort(times, {}, &Datum::as<int64_t>);
  const Batch batch = {{VectorOfDatums(times)}, times.size()};

  for (const ExprPtr& call : calls) {
    SCOPED_TRACE(Shown(call));
    const Function& function = *call->function;
    ASSERT_TRUE(function.grain || function.monotone);
    const Vector values = Evaluate(*call, batch, {});
    for (size_t r = 1; r < times.size(); ++r) {
      ASSERT_TRUE(!function.monotone || CompareRows(values, r - 1, values, r) <= 0);
      if (!function.grain) continue;
      const Datum start = Datum::Timestamp(function.grain->Floor(times[r].as<int64_t>()));
      ASSERT_TRUE(Evaluate(*call, {{Vector::Constant(start, 1)}, 1}, {}).Get(0) == values.Get(r));
      ASSERT_TRUE(!function.is_bucket ||
                  MakeCast(MakeConstant(values.Get(r)), start.type())->constant == start);
    }
  }
}

TEST(FunctionManual, NamesEveryFunction) {
  std::stringstream page;
  page << std::ifstream(QUERN_SOURCE_DIR "/docs/functions.md").rdbuf();
  page << std::ifstream(QUERN_SOURCE_DIR "/docs/sketches.md").rdbuf();
  const std::string text = page.str();
  for (const std::vector<std::string>& names : {ScalarNames(), AggregateNames()}) {
    for (const std::string& name : names) {
      EXPECT_TRUE(text.find("`" + name + "(") != std::string::npos ||
                  text.find("`" + name + "`") != std::string::npos)
          << name << " is in neither docs/functions.md nor docs/sketches.md";
    }
  }
}

}  // namespace
}  // namespace quern::internal
