#include "decode.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <span>
#include <vector>

#include "encode.h"
#include "errors.h"
#include "text.h"
#include "wire.h"

namespace quern::server {
namespace {

constexpr int kMaxDecimalDigits = 38;
constexpr size_t kMaxArrayDimensions = 6;  // As in PostgreSQL.
constexpr int64_t kMicrosPerDay = 86'400'000'000;

std::string Padded(int64_t number, size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::string FloatText(auto value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string DateText(int64_t days_since_2000) {
  // The calendar repeats every 400 years, which keeps the day within what <chrono> can name.
  constexpr int64_t kDaysPerCycle = 146'097;
  const std::chrono::year_month_day date =
      kPostgresEpoch + std::chrono::days(days_since_2000 % kDaysPerCycle);
  const int64_t year = static_cast<int>(date.year()) + days_since_2000 / kDaysPerCycle * 400;
  return (year < 0 ? "-" : "") + Padded(std::abs(year), 4) + '-' +
         Padded(static_cast<unsigned>(date.month()), 2) + '-' +
         Padded(static_cast<unsigned>(date.day()), 2);
}

std::string ClockText(int64_t micros) {
  if (micros < 0 || micros > kMicrosPerDay) Fail(kDatetimeOverflow, "the time is not within a day");
  const int64_t seconds = micros / 1'000'000;
  return Padded(seconds / 3600, 2) + ':' + Padded(seconds / 60 % 60, 2) + ':' +
         Padded(seconds % 60, 2) + '.' + Padded(micros % 1'000'000, 6);
}

std::string TimestampText(int64_t micros) {
  const int64_t rest = micros % kMicrosPerDay;
  return DateText(micros / kMicrosPerDay - (rest < 0 ? 1 : 0)) + ' ' +
         ClockText(rest < 0 ? rest + kMicrosPerDay : rest);
}

std::string IntervalText(FieldReader& in) {
  const auto micros = in.Integer<int64_t>();
  const auto days = in.Integer<int32_t>();
  return std::to_string(in.Integer<int32_t>()) + " months " + std::to_string(days) + " days " +
         std::to_string(micros) + " microseconds";
}

// The format is that of AppendNumeric in encode.cc.
std::string NumericText(FieldReader& in) {
  const int count = in.Integer<uint16_t>();
  const int weight = in.Integer<int16_t>();
  const int sign = in.Integer<uint16_t>();
  const int scale = in.Integer<uint16_t>();
  if ((sign & ~0x4000) != 0) Fail(kInvalidParameterValue, "a DECIMAL cannot be NaN or infinite");
  if (4 * weight >= kMaxDecimalDigits || scale > 4 * kMaxDecimalDigits) {
    Fail(kInvalidParameterValue, "a DECIMAL has at most 38 digits");
  }
  std::vector<uint16_t> digits;
  for (int i = 0; i < count; ++i) digits.push_back(in.Integer<uint16_t>());
  if (std::ranges::any_of(digits, [](int digit) { return digit > 9999; })) {
    in.Refuse("a digit of a numeric is above 9999");
  }
  const auto digit_of = [&](int power) {
    return Padded(power <= weight && weight - power < count ? digits[weight - power] : 0, 4);
  };
  std::string whole;
  for (int power = std::max(weight, 0); power >= 0; --power) whole += digit_of(power);
  whole.erase(0, std::min(whole.find_first_not_of('0'), whole.size() - 1));
  std::string fraction;
  for (int power = -1; std::ssize(fraction) < scale; --power) fraction += digit_of(power);
  return (sign != 0 ? "-" : "") + whole + (scale > 0 ? "." : "") + fraction.substr(0, scale);
}

std::string ScalarText(const PgType& type, FieldReader& in) {
  std::string text;
  switch (type.id) {
    case TypeId::kBoolean:
      return in.Integer<int8_t>() != 0 ? "t" : "f";
    case TypeId::kSmallInt:
      return std::to_string(in.Integer<int16_t>());
    case TypeId::kInteger:
      return std::to_string(in.Integer<int32_t>());
    case TypeId::kBigInt:
      return std::to_string(type.oid == kObjectIdOid ? in.Integer<Oid>() : in.Integer<int64_t>());
    case TypeId::kReal:
      return FloatText(std::bit_cast<float>(in.Integer<int32_t>()));
    case TypeId::kDouble:
      return FloatText(std::bit_cast<double>(in.Integer<int64_t>()));
    case TypeId::kDecimal:
      return NumericText(in);
    case TypeId::kDate:
      return DateText(in.Integer<int32_t>());
    case TypeId::kTime:
      return ClockText(in.Integer<int64_t>());
    case TypeId::kTimestamp:
      return TimestampText(in.Integer<int64_t>());
    case TypeId::kInterval:
      return IntervalText(in);
    case TypeId::kUuid:
      for (const size_t bytes : {4, 2, 2, 2, 6}) {
        AppendHex(in.Bytes(bytes), text.append(text.empty() ? "" : "-"));
      }
      return text;
    case TypeId::kBlob:
      AppendHex(in.Rest(), text.append("\\x"));
      return text;
    default:
      if (type.oid == kJsonbOid && in.Integer<int8_t>() != 1) in.Refuse("jsonb has only version 1");
      return std::string(in.Rest());
  }
}

// Each element takes some of `in`, so the lengths cannot ask for more work than there are bytes.
void AppendElements(Oid element, std::span<const uint32_t> lengths, FieldReader& in,
                    std::string& out) {
  out += '{';
  for (uint32_t i = 0; i < lengths[0]; ++i) {
    if (i > 0) out += ',';
    if (lengths.size() > 1) {
      AppendElements(element, lengths.subspan(1), in, out);
    } else if (const std::optional<std::string_view> bytes = in.NullableBytes()) {
      AppendArrayElement(BinaryToText(element, *bytes), out);
    } else {
      out += "NULL";
    }
  }
  out += '}';
}

std::string ArrayText(const PgType& element, FieldReader& in) {
  const auto dimensions = in.Integer<uint32_t>();
  if (dimensions > kMaxArrayDimensions) in.Refuse("an array has at most 6 dimensions");
  in.Integer<int32_t>();  // Whether there are NULLs.
  const auto oid = in.Integer<Oid>();
  const PgType* given = FindPgType(oid);
  if (given == nullptr || given->oid != oid || given->id != element.id) {
    in.Refuse("the array's elements are of another type");
  }
  std::vector<uint32_t> lengths;
  for (uint32_t i = 0; i < dimensions; ++i) {
    lengths.push_back(in.Integer<uint32_t>());
    in.Integer<int32_t>();  // The first subscript.
  }
  if (lengths.empty() || std::ranges::count(lengths, 0) > 0) return "{}";
  std::string text;
  AppendElements(oid, lengths, in, text);
  return text;
}

// The byte that `digits` spell.
char ByteOf(std::string_view digits, size_t count, int base) {
  uint8_t byte = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + std::min(count, digits.size()), byte, base);
  if (error != std::errc() || static_cast<size_t>(end - digits.data()) != count) {
    Fail(kInvalidText, "a bytea is \\x and pairs of hexadecimal digits, or has escapes like \\001");
  }
  return static_cast<char>(byte);
}

std::string ParseBytea(std::string_view text) {
  std::string bytes;
  if (text.starts_with("\\x")) {
    for (size_t at = 2; at < text.size(); at += 2) bytes += ByteOf(text.substr(at), 2, 16);
    return bytes;
  }
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || text.substr(at, 2) == "\\\\") {
      bytes += text[at];
      at += text[at] == '\\' ? 1 : 0;
    } else {
      bytes += ByteOf(text.substr(at + 1), 3, 8);
      at += 3;
    }
  }
  return bytes;
}

// From PostgreSQL's {"\\x4869"} to {"\\x48\\x69"}, since Quern marks each byte.
std::string WithEachByteEscaped(std::string_view array) {
  constexpr std::string_view kMark = R"(\\x)";
  std::string escaped;
  for (size_t mark = array.find(kMark); mark != array.npos; mark = array.find(kMark)) {
    const std::string_view quote = array.substr(0, mark).ends_with('"') ? "" : "\"";
    escaped.append(array.substr(0, mark)).append(quote);
    array.remove_prefix(mark + kMark.size());
    const std::string_view digits = array.substr(0, array.find_first_of("\",}"));
    array.remove_prefix(digits.size());
    for (size_t at = 0; at < digits.size(); at += 2) {
      escaped.append(kMark).append(digits.substr(at, 2));
    }
    escaped += quote;
  }
  return escaped.append(array);
}

// JDBC adds its zone to a date, as in 2026-01-31 +05:30, and to a time, as in 08:00:00+05:30. These
// give where that zone starts, or 0 for other text.
size_t ZoneAfterDate(std::string_view text) {
  return text.size() > 11 && text[4] == '-' && text[10] == ' ' && text.find_last_of("+-") == 11 ? 11
                                                                                                : 0;
}

size_t ZoneAfterTime(std::string_view text) {
  const size_t zone =
      text.size() > 8 && text[2] == ':' ? text.find_first_not_of("0123456789:.") : 0;
  return zone < text.size() && (text[zone] == '+' || text[zone] == '-') ? zone : 0;
}

// As in PostgreSQL, a date or a time ignores the zone, and a timestamp is the midnight there.
std::string WithZoneApplied(Type type, std::string text) {
  const size_t zone = type == TypeId::kTime ? ZoneAfterTime(text) : ZoneAfterDate(text);
  if (zone == 0) return text;
  return type == TypeId::kTimestamp ? text.insert(zone, "00:00:00") : text.erase(zone);
}

// One that holds every number in the text exactly. Text that is no number is refused later.
Type DecimalTypeOf(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  const auto take_digits = [&] {
    const size_t count = std::min(text.find_first_not_of(kDigits), text.size());
    text.remove_prefix(count);
    return static_cast<int64_t>(count);
  };
  const auto accept = [&](std::string_view any) {
    const bool is_there = !text.empty() && any.find(text[0]) != std::string_view::npos;
    text.remove_prefix(is_there ? 1 : 0);
    return is_there;
  };
  int64_t whole = 1;
  int64_t scale = 0;
  while (!text.empty()) {
    text.remove_prefix(std::min(text.find_first_of("0123456789."), text.size()));
    const int64_t before_point = take_digits();
    const int64_t after_point = accept(".") ? take_digits() : 0;
    int32_t exponent = 0;
    if (accept("eE")) {
      accept("+");
      text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), exponent).ptr -
                         text.data());
    }
    whole = std::max(whole, before_point + exponent);
    scale = std::max(scale, after_point - exponent);
  }
  return Type::Decimal(static_cast<int>(std::min<int64_t>(whole + scale, kMaxDecimalDigits)),
                       static_cast<int>(std::min<int64_t>(scale, kMaxDecimalDigits)));
}

}  // namespace

std::string BinaryToText(Oid oid, std::string_view bytes) {
  const PgType* type = FindPgType(oid);
  if (type == nullptr) {
    Fail(kFeatureNotSupported,
         "Quern has no type with the OID " + std::to_string(oid) + "; send the value as text");
  }
  FieldReader in(bytes, FieldReader::Kind::kValue);
  std::string text = oid == type->oid ? ScalarText(*type, in) : ArrayText(*type, in);
  in.ExpectEnd();
  return text;
}

Value Parameter::value() const {
  if (!bytes) return {};
  return type == TypeId::kBlob ? Value(Blob{*bytes}) : Value(*bytes);
}

bool NeedsType(std::string_view text) {
  const bool is_fraction =
      text.find('.') != text.npos && text.find_first_not_of("-.0123456789") == text.npos;
  return is_fraction || text.starts_with("\\x") || text.starts_with('{') ||
         ZoneAfterDate(text) != 0 || ZoneAfterTime(text) != 0;
}

Parameter ParameterOf(Oid oid, std::optional<std::string_view> text) {
  Parameter parameter = {.bytes = std::optional<std::string>(text)};
  const PgType* pg = FindPgType(oid);
  const bool is_array = pg != nullptr && oid == pg->array_oid;
  if (pg == nullptr || (pg->id == TypeId::kVarchar && !is_array)) return parameter;

  parameter.type = pg->id == TypeId::kDecimal && text ? DecimalTypeOf(*text) : Type(pg->id);
  if (is_array) {
    const size_t depth = text ? std::min(text->find_first_not_of('{'), text->size()) : 1;
    for (size_t i = 0; i < std::max<size_t>(depth, 1); ++i) {
      parameter.type = Type::List(parameter.type);
    }
  }
  if (!text) return parameter;
  const Type type = parameter.type;
  if (pg->id == TypeId::kBlob) {
    parameter.bytes = is_array ? WithEachByteEscaped(*text) : ParseBytea(*text);
  } else if (type == TypeId::kDate || type == TypeId::kTime || type == TypeId::kTimestamp) {
    parameter.bytes = WithZoneApplied(type, *std::move(parameter.bytes));
  }
  return parameter;
}

}  // namespace quern::server
