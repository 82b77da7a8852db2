#include "column/text.h"

#include <gtest/gtest.h>
#include <utf8proc.h>

#include <ctime>
#include <random>

#include "base/calendar.h"

namespace quern::internal {
namespace {

// What `parse` makes of the text, shown as a value of the type.
template <typename Parse>
std::string Reshown(Type type, Parse parse, std::string_view text) {
  const auto value = parse(text);
  return value ? Datum::Of(type, *value).ToString() : "refused";
}

using Readings = std::initializer_list<std::pair<std::string_view, std::string_view>>;

template <typename Parse>
void ExpectReadings(Type type, Parse parse, Readings readings,
                    std::initializer_list<std::string_view> refused) {
  for (const auto& [text, shown] : readings) EXPECT_EQ(Reshown(type, parse, text), shown) << text;
  for (const std::string_view text : refused)
    EXPECT_EQ(Reshown(type, parse, text), "refused") << text;
}

TEST(ValueText, Integers) {
  ExpectReadings(TypeId::kBigInt, ParseBigInt,
                 {{"+7", "7"},
                  {"-9223372036854775808", "-9223372036854775808"},
                  {"0000000000000000000000012", "12"}},
                 {"", "-", "+-1", "1 ", "1.0", "9223372036854775808", "18446744073709551617"});
  ExpectReadings(TypeId::kUBigInt, ParseUBigInt, {{"18446744073709551615", "18446744073709551615"}},
                 {"-1", "18446744073709551616"});
}

TEST(ValueText, Floats) {
  ExpectReadings(TypeId::kDouble, ParseDouble,
                 {{"3", "3.0"},
                  {"-0", "-0.0"},
                  {".5", "0.5"},
                  {"1e15", "1000000000000000.0"},
                  {"1e16", "1e+16"},
                  {"0.0001", "0.0001"},
                  {"0.00001", "1e-05"},
                  {"1e-999", "0.0"},
                  {"-Infinity", "-inf"},
                  {"-NaN", "nan"}},
                 {"", "1e999", "--1", "+-1", "0x10", "1,5", "1e", "nan(1)"});
  ExpectReadings(TypeId::kReal, ParseReal, {{"0.1", "0.1"}, {"16777217", "16777216.0"}}, {"1e39"});
}

TEST(ValueText, DoublesReadBackTheSame) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const auto value = std::bit_cast<double>(random());
    if (std::isnan(value)) continue;
    const std::string text = Datum::Double(value).ToString();
    ASSERT_EQ(std::strtod(text.c_str(), nullptr), value);
    ASSERT_EQ(ParseDouble(text), value);
  }
}

TEST(ValueText, Decimals) {
  const Type shown = Type::Decimal(38, 2);
  ExpectReadings(shown, [](std::string_view text) { return ParseDecimal(text, 5, 2); },
                 {{"-.5", "-0.50"},
                  {"999.990000", "999.99"},
                  {"00012.", "12.00"},
                  {"1234e-2", "12.34"},
                  {"0.001e5", "100.00"},
                  {"0e99999999999", "0.00"}},
                 {"", ".", "1000", "1.001", "1e3", "1e", "1.2.3", "1e-99999999999"});
  ExpectReadings(shown,
                 [](std::string_view text) { return ParseDecimal(text, 5, 2, Excess::kRound); },
                 {{"1.005", "1.01"},
                  {"-1.005", "-1.01"},
                  {"1.0049", "1.00"},
                  {"5e-3", "0.01"},
                  {"5e-4", "0.00"}},
                 {"999.995"});
  const std::string nines(38, '9');
  ExpectReadings(Type::Decimal(38, 0),
                 [](std::string_view text) { return ParseDecimal(text, 38, 0); },
                 {{nines, nines}, {"-1e19", "-10000000000000000000"}}, {nines + "9", "1e38"});
}

TEST(ValueText, Times) {
  ExpectReadings(
      TypeId::kDate, ParseDate,
      {{"2024/2/9", "2024-02-09"}, {"-0044-03-15", "-0044-03-15"}, {"12345-01-01", "12345-01-01"}},
      {"", "2023-02-29", "2024-13-01", "2024-00-10", "24-01-01", "2024-01/01", "2024-01-01 ",
       "999999-01-01"});
  ExpectReadings(TypeId::kTimestamp, [](std::string_view text) { return ParseTimestamp(text); },
                 {{"2026-01-31", "2026-01-31 00:00:00"},
                  {"2026-01-31T8:05", "2026-01-31 08:05:00"},
                  {"2026-01-31 08:00:00.250", "2026-01-31 08:00:00.25"},
                  {"1969-12-31 23:59:59.9999999Z", "1969-12-31 23:59:59.999999"},
                  {"2026-01-31 01:00:00+05:30", "2026-01-30 19:30:00"},
                  {"2026-01-31 01:00:00 -0800", "2026-01-31 09:00:00"},
                  {"2026-01-31 24:00:00 UTC", "2026-02-01 00:00:00"}},
                 {"2026-01-31T", "2026-01-31 24:00:01", "2026-01-31 08:60", "2026-01-31 08:00:00.",
                  "2026-01-31 08:00:00 EST", "2026-01-31 08:00:00+25", "2026-01-31 08:00:00+5"});
}

TEST(ValueText, TimestampsAgreeWithTheCLibrary) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 10'000; ++i) {
    const std::time_t seconds = static_cast<int64_t>(random() % 200'000'000'000) - 30'000'000'000;
    std::tm parts;
    std::array<char, 32> text;
    ASSERT_GT(std::strftime(text.data(), text.size(), "%F %T", gmtime_r(&seconds, &parts)), 0);
    ASSERT_EQ(Datum::Timestamp(seconds * kMicrosPerSecond).ToString(), text.data());
    ASSERT_EQ(ParseTimestamp(text.data()), seconds * kMicrosPerSecond);
  }
  for (const int64_t end : {kFirstTimestamp, kDayLimit * kMicrosPerDay - 1}) {
    EXPECT_EQ(ParseTimestamp(Datum::Timestamp(end).ToString()), end);
  }
}

TEST(ValueText, Intervals) {
  ExpectReadings(TypeId::kInterval, ParseInterval,
                 {{"0 seconds", "00:00:00"},
                  {"14 months", "1 year 2 months"},
                  {"1.5 hours", "01:30:00"},
                  {"1.5 months", "1 month 15 days"},
                  {"0.5 weeks", "3 days 12:00:00"},
                  {"2 weeks ago", "-14 days"},
                  {"1d 2h 3m 4s 5ms", "1 day 02:03:04.005"},
                  {"-1 day -00:00:01.5", "-1 day -00:00:01.5"},
                  {"100:00", "100:00:00"}},
                 {"", "5", "day", "1 fortnight", "1 day and", "1:5", "400000 years",
                  "9999999999999999999 millennia"});
}

// Braces keep the text from the quick path for the usual form.
TEST(ValueText, AnyByteInAUuidIsReadAlikeOnBothPaths) {
  for (size_t place = 0; place < 36; ++place) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string text = "0189abcd-ef23-4567-ABCD-EF0fedcba987";
      text[place] = static_cast<char>(byte);
      ASSERT_TRUE(ParseUuid(text) == ParseUuid("{" + text + "}")) << place << " " << byte;
    }
  }
}

TEST(ValueText, UuidsAndBlobs) {
  ExpectReadings(
      TypeId::kUuid, ParseUuid,
      {{"{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
      {"", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1", "g0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"});
  EXPECT_TRUE(ParseUuid("7fffffffffffffffffffffffffffffff") <
              ParseUuid("80000000000000000000000000000000"));
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  std::string read;
  EXPECT_TRUE(ParseBlob(Datum::Of<std::string_view>(TypeId::kBlob, bytes).ToString(), read));
  EXPECT_EQ(read, bytes);
  EXPECT_FALSE(ParseBlob("\\x4", read));
}

TEST(ValueText, Utf8AgreesWithUtf8proc) {
  constexpr std::string_view kEdges =
      "a\x7F\x80\x8F\x90\x9F\xA0\xBF\xC0\xC2\xDF\xE0\xED\xEF\xF0\xF4\xF5";
  std::mt19937 random(3);
  for (int i = 0; i < 50'000; ++i) {
    std::string text(random() % 10, 'a');
    for (size_t n = random() % 5; n > 0; --n) text += kEdges[random() % kEdges.size()];
    const bool valid = utf8proc_decompose(reinterpret_cast<const uint8_t*>(text.data()),
                                          std::ssize(text), nullptr, 0, {}) >= 0;
    ASSERT_EQ(IsValidUtf8(text), valid) << ::testing::PrintToString(text);
  }
}

}  // namespace
}  // namespace quern::internal
