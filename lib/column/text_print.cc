// The half of text.h that writes.
#include <algorithm>
#include <charconv>

#include "base/calendar.h"
#include "base/text.h"
#include "column/interval.h"
#include "column/list.h"
#include "column/text.h"

namespace quern::internal {
namespace {

void AppendPadded(uint64_t value, size_t width, std::string& out) {
  const size_t start = out.size();
  AppendPart(out, value);
  if (out.size() - start < width) out.insert(start, width - (out.size() - start), '0');
}

void AppendUnscaled(Int128 value, size_t scale, std::string& out) {
  constexpr size_t kWordDigits = 19;
  constexpr uint64_t kWordLimit = 10'000'000'000'000'000'000U;
  if (value < 0) out += '-';
  const UInt128 size = value < 0 ? -static_cast<UInt128>(value) : static_cast<UInt128>(value);
  const size_t start = out.size();
  if (size < kWordLimit) {
    AppendPart(out, static_cast<uint64_t>(size));
  } else {
    AppendPart(out, static_cast<uint64_t>(size / kWordLimit));
    AppendPadded(static_cast<uint64_t>(size % kWordLimit), kWordDigits, out);
  }
  if (scale == 0) return;
  if (out.size() - start <= scale) out.insert(start, scale + 1 - (out.size() - start), '0');
  out.insert(out.size() - scale, 1, '.');
}

template <typename Float>
void AppendShortest(Float value, std::string& out) {
  if (std::isnan(value)) return AppendPart(out, "nan");
  const Float size = std::abs(value);
  const bool fixed = size == 0 || (size >= static_cast<Float>(1e-4) && size < 1e16);
  std::array<char, 48> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), value,
                            fixed ? std::chars_format::fixed : std::chars_format::scientific)
                  .ptr;
  out.append(digits.data(), end);
  if (fixed && std::find(digits.data(), end, '.') == end) out += ".0";
}

void AppendDate(int64_t days, std::string& out) {
  const CivilDate date = ToCivil(days);
  if (date.year < 0) out += '-';
  AppendPadded(std::abs(date.year), 4, out);
  out += '-';
  AppendPadded(date.month, 2, out);
  out += '-';
  AppendPadded(date.day, 2, out);
}

void AppendClock(uint64_t micros, std::string& out) {
  AppendPadded(micros / kMicrosPerHour, 2, out);
  out += ':';
  AppendPadded(micros / kMicrosPerMinute % 60, 2, out);
  out += ':';
  AppendPadded(micros / kMicrosPerSecond % 60, 2, out);
  if (micros % kMicrosPerSecond == 0) return;
  out += '.';
  AppendPadded(micros % kMicrosPerSecond, 6, out);
  out.resize(out.find_last_not_of('0') + 1);
}

void AppendInterval(Interval interval, std::string& out) {
  const size_t start = out.size();
  const auto append_count = [&](int32_t count, std::string_view unit) {
    if (count != 0) out += Concat(count, " ", unit, count == 1 || count == -1 ? " " : "s ");
  };
  append_count(interval.months / 12, "year");
  append_count(interval.months % 12, "month");
  append_count(interval.days, "day");
  if (interval.micros == 0 && out.size() > start) return out.pop_back();
  const auto micros = static_cast<uint64_t>(interval.micros);
  if (interval.micros < 0) out += '-';
  AppendClock(interval.micros < 0 ? -micros : micros, out);
}

void AppendUuid(Int128 value, std::string& out) {
  const UInt128 bits = static_cast<UInt128>(value) ^ UInt128 { 1 } << 127;
  for (int digit = 0; digit < 32; ++digit) {
    if (digit == 8 || digit == 12 || digit == 16 || digit == 20) out += '-';
    out += "0123456789abcdef"[static_cast<size_t>(bits >> (124 - 4 * digit)) & 15];
  }
}

void AppendBlob(std::string_view bytes, std::string& out) {
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    if (byte >= ' ' && byte <= '~' && c != '\\' && c != '\'' && c != '"') {
      out += c;
    } else {
      out += {'\\', 'x', "0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15]};
    }
  }
}

// In quotes only if it could be mistaken for something else.
void AppendTextElement(std::string_view text, std::string& out) {
  if (!text.empty() && TrimSpaces(text).size() == text.size() && !SameName(text, "NULL") &&
      text.find_first_of("[]{},'\"") == std::string_view::npos) {
    return AppendPart(out, text);
  }
  out += '\'';
  for (const char c : text) {
    if (c == '\'' || c == '\\') out += '\\';
    out += c;
  }
  out += '\'';
}

void AppendList(std::string_view list, Type element, std::string& out) {
  out += '[';
  std::string_view separator;
  for (ListReader reader(list, element); reader.Next(); separator = ", ") {
    out += separator;
    if (reader.is_null()) {
      out += "NULL";
    } else if (element == TypeId::kVarchar) {
      AppendTextElement(reader.Get<std::string_view>(), out);
    } else if (element == TypeId::kBlob) {
      std::string escaped;
      AppendBlob(reader.Get<std::string_view>(), escaped);
      AppendTextElement(escaped, out);
    } else {
      WithPhysical(element, [&]<typename T>(T) { AppendText(element, reader.Get<T>(), out); });
    }
  }
  out += ']';
}

}  // namespace

void AppendText(Type type, int64_t value, std::string& out) {
  switch (type.id()) {
    case TypeId::kBoolean:
      return AppendPart(out, value != 0 ? "true" : "false");
    case TypeId::kDecimal:
      return AppendUnscaled(value, type.scale(), out);
    case TypeId::kDate:
      return AppendDate(value, out);
    case TypeId::kTimestamp:
      AppendDate(DayOf(value), out);
      out += ' ';
      return AppendClock(FloorMod(value, kMicrosPerDay), out);
    case TypeId::kTime:
      return AppendClock(value, out);
    default:
      return AppendPart(out, value);
  }
}

void AppendText(Type type, Int128 value, std::string& out) {
  if (type == TypeId::kInterval) return AppendInterval(UnpackInterval(value), out);
  if (type == TypeId::kUuid) return AppendUuid(value, out);
  AppendUnscaled(value, type.scale(), out);
}

void AppendText(Type type, double value, std::string& out) {
  if (type == TypeId::kReal) return AppendShortest(static_cast<float>(value), out);
  AppendShortest(value, out);
}

void AppendText(Type type, std::string_view value, std::string& out) {
  if (type == TypeId::kBlob) return AppendBlob(value, out);
  if (type.id() == TypeId::kList) return AppendList(value, type.element(), out);
  out += value;
}

void AppendText(const Vector& vector, size_t row, std::string& out) {
  if (vector.IsNull(row)) return AppendPart(out, "NULL");
  WithPhysical(vector.type(),
               [&]<typename T>(T) { AppendText(vector.type(), vector.At<T>(row), out); });
}

std::string Datum::ToString() const {
  if (is_null()) return "NULL";
  std::string text;
  WithPhysical(type_, [&]<typename T>(T) { AppendText(type_, as<T>(), text); });
  return text;
}

}  // namespace quern::internal
