// Awkward values of every type, and short ways to make and compute expressions.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "column/vector_builder.h"
#include "function/evaluate.h"

namespace quern::internal {

inline ExprPtr TextLiteral(std::string_view text) { return MakeConstant(Datum::Varchar(text)); }
inline ExprPtr LiteralAs(Type type, std::string_view text) {
  return MakeCast(TextLiteral(text), type);
}

inline std::string Shown(const ExprPtr& expr) {
  return ToSql(*expr,
               [](ColumnId column) { return std::string(1, static_cast<char>('a' + column)); });
}

inline std::vector<Type> SampleTypes() {
  using enum TypeId;
  return {kBoolean,
          kTinyInt,
          kInteger,
          kBigInt,
          kUBigInt,
          kReal,
          kDouble,
          Type::Decimal(4, 2),
          Type::Decimal(18, 3),
          Type::Decimal(38, 10),
          kVarchar,
          kBlob,
          kDate,
          kTimestamp,
          kTime,
          kInterval,
          kUuid,
          kJson,
          Type::List(kBigInt),
          Type::List(kVarchar),
          Type::List(Type::List(kBigInt))};
}

// The last is NULL.
inline std::vector<Datum> SamplesOf(Type type) {
  static constexpr std::string_view kTexts[] = {"0",
                                                "1",
                                                "-1",
                                                "2",
                                                "7",
                                                "-128",
                                                "127",
                                                "2.5",
                                                "-0.25",
                                                "99.99",
                                                "0.1",
                                                "2147483647",
                                                "-2147483648",
                                                "9007199254740993",
                                                "9223372036854775807",
                                                "-9223372036854775808",
                                                "18446744073709551615",
                                                "-999999999999999.999",
                                                "9999999999999999999999999999.9999999999",
                                                "1e300",
                                                "nan",
                                                "-inf",
                                                "",
                                                " aé€😀 ",
                                                "a,b,,c",
                                                "%_a",
                                                "(a|,)*",
                                                "month",
                                                "hour",
                                                "America/St_Johns",
                                                "%a %H",
                                                "{}",
                                                "$.a[0]",
                                                "1969-12-31 23:59:59.5",
                                                "2024-02-29",
                                                "2009-11-01 02:45:00",
                                                "-271821-04-21",
                                                "275760-09-12 23:59:59",
                                                "24:00",
                                                "08:30:00.25",
                                                "FMDay HH24:MI",
                                                "S9,990.09",
                                                "1 month",
                                                "90 minutes",
                                                "-2 days",
                                                "290000 years",
                                                "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
                                                "[]",
                                                "[3, null, 1, 3]",
                                                "[[1], [], null]",
                                                R"({"a": [1, "x\n"], "month": null})"};
  std::vector<Datum> samples;
  for (const std::string_view text : kTexts) {
    const Datum value = EvaluateConstant(*MakeCast(TextLiteral(text), type, CastMode::kTry));
    if (!value.is_null() && std::ranges::count(samples, value) == 0) samples.push_back(value);
  }
  samples.push_back(Datum::Null(type));
  return samples;
}

inline Vector VectorOfDatums(std::span<const Datum> values) {
  VectorBuilder builder(values[0].type());
  for (const Datum& value : values) builder.AddDatum(value);
  return builder.Finish();
}

// Nothing if it fails for one of the rows.
inline std::optional<Vector> TryEvaluate(const ExprPtr& expr, const Batch& batch) {
  try {
    return Evaluate(*expr, batch, {});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) throw;
    return std::nullopt;
  }
}

}  // namespace quern::internal
