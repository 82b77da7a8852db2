#include "encode.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <vector>

#include "errors.h"
#include "text.h"
#include "wire.h"

namespace quern::server {
namespace {

int NumberOf(std::string_view digits, int base = 10) {
  int number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  return number;
}

// The functions for text start from Quern's own, which mostly agrees with PostgreSQL's.

void AppendFloatText(std::string_view text, std::string& out) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  out += text == "nan" ? "NaN" : text == "inf" ? "Infinity" : text == "-inf" ? "-Infinity" : text;
}

// PostgreSQL has no year 0: the year before 1 is 1 BC.
void AppendTimeText(std::string_view text, std::string_view zone, std::string& out) {
  const size_t year_end = text.find('-', 1);
  const int year = NumberOf(text.substr(0, year_end));
  if (year > 0) {
    out.append(text).append(zone);
    return;
  }
  const std::string digits = std::to_string(1 - year);
  out.append(4 - std::min<size_t>(digits.size(), 4), '0').append(digits);
  out.append(text.substr(year_end)).append(zone).append(" BC");
}

// A positive part after a negative one has a sign too.
void AppendIntervalText(Interval interval, std::string_view own_text, std::string& out) {
  const size_t start = out.size();
  bool follows_negative = false;
  const auto begin_part = [&](int64_t count) {
    if (out.size() > start) out += ' ';
    if (follows_negative && count > 0) out += '+';
    follows_negative = count < 0;
  };
  const auto append_count = [&](int32_t count, std::string_view unit) {
    if (count == 0) return;
    begin_part(count);
    out.append(std::to_string(count)).append(unit).append(count == 1 ? "" : "s");
  };
  append_count(interval.months / 12, " year");
  append_count(interval.months % 12, " mon");
  append_count(interval.days, " day");
  if (interval.micros == 0 && out.size() > start) return;
  begin_part(interval.micros);
  out += own_text.substr(own_text.rfind(' ') + 1);
}

void AppendArrayText(const Result& elements, std::string& out) {
  const bool is_nested = elements.column_type(0).id() == TypeId::kList;
  std::string text;
  out += '{';
  for (size_t i = 0; i < elements.row_count(); ++i) {
    if (i > 0) out += ',';
    if (elements.IsNull(i, 0)) {
      out += "NULL";
    } else if (is_nested) {
      AppendText(elements, i, 0, out);
    } else {
      text.clear();
      AppendText(elements, i, 0, text);
      AppendArrayElement(text, out);
    }
  }
  out += '}';
}

// A count of digits in base 10,000, the power of the first, a sign, the scale, and those digits.
void AppendNumeric(std::string_view text, std::string& out) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = text.substr(std::min(text.size(), whole.size() + 1));
  std::string padded(-whole.size() % 4, '0');
  padded.append(whole).append(fraction).append(-fraction.size() % 4, '0');

  std::vector<int16_t> digits;
  int weight = static_cast<int>((whole.size() + 3) / 4) - 1;
  for (size_t at = 0; at < padded.size(); at += 4) {
    const int digit = NumberOf(std::string_view(padded).substr(at, 4));
    if (digit == 0 && digits.empty()) {
      --weight;
    } else {
      digits.push_back(static_cast<int16_t>(digit));
    }
  }
  while (!digits.empty() && digits.back() == 0) digits.pop_back();
  AppendInteger(static_cast<int16_t>(digits.size()), out);
  AppendInteger(static_cast<int16_t>(digits.empty() ? 0 : weight), out);
  AppendInteger<int16_t>(is_negative ? 0x4000 : 0, out);
  AppendInteger(static_cast<int16_t>(fraction.size()), out);
  for (const int16_t digit : digits) AppendInteger(digit, out);
}

void AppendUuid(std::string_view text, std::string& out) {
  for (size_t at = 0; at < text.size(); at += 2) {
    if (text[at] == '-') ++at;
    out += static_cast<char>(NumberOf(text.substr(at, 2), 16));
  }
}

// The binary format has one length for each dimension, and then all the elements in a row.
class BinaryArray {
 public:
  void Add(const Result& elements, size_t dimension) {
    if (dimension == lengths_.size()) lengths_.push_back(elements.row_count());
    if (lengths_[dimension] != elements.row_count()) RefuseShape();
    const bool is_nested = elements.column_type(0).id() == TypeId::kList;
    for (size_t i = 0; i < elements.row_count(); ++i) {
      if (is_nested) {
        if (elements.IsNull(i, 0)) RefuseShape();
        Add(elements.Elements(i, 0), dimension + 1);
      } else {
        has_nulls_ |= elements.IsNull(i, 0);
        AppendField(elements, i, 0, Format::kBinary, fields_);
      }
    }
  }

  void AppendTo(Oid element_oid, std::string& out) {
    if (fields_.empty()) lengths_.clear();
    AppendInteger(static_cast<int32_t>(lengths_.size()), out);
    AppendInteger<int32_t>(has_nulls_ ? 1 : 0, out);
    AppendInteger(element_oid, out);
    for (const size_t length : lengths_) {
      AppendInteger(static_cast<int32_t>(length), out);
      AppendInteger<int32_t>(1, out);  // The first subscript.
    }
    out += fields_;
  }

 private:
  [[noreturn]] static void RefuseShape() {
    Fail(kFeatureNotSupported,
         "a list of lists whose lengths differ, or that are NULL, is no array of PostgreSQL's "
         "binary "
         "format; read it as text, or cast it to JSON");
  }

  std::vector<size_t> lengths_;
  std::string fields_;
  bool has_nulls_ = false;
};

void AppendBinary(const Result& rows, size_t row, size_t column, std::string& out) {
  const Type type = rows.column_type(column);
  switch (type.id()) {
    case TypeId::kBoolean:
      return AppendInteger<int8_t>(rows.Get<bool>(row, column) ? 1 : 0, out);
    case TypeId::kTinyInt:
    case TypeId::kSmallInt:
      return AppendInteger(static_cast<int16_t>(rows.Get<int64_t>(row, column)), out);
    case TypeId::kInteger:
      return AppendInteger(static_cast<int32_t>(rows.Get<int64_t>(row, column)), out);
    case TypeId::kBigInt:
      return AppendInteger(rows.Get<int64_t>(row, column), out);
    case TypeId::kUBigInt:
    case TypeId::kDecimal:
      return AppendNumeric(rows.Text(row, column), out);
    case TypeId::kReal:
      return AppendInteger(
          std::bit_cast<int32_t>(static_cast<float>(rows.Get<double>(row, column))), out);
    case TypeId::kDouble:
      return AppendInteger(std::bit_cast<int64_t>(rows.Get<double>(row, column)), out);
    case TypeId::kDate:
      return AppendInteger(
          static_cast<int32_t>((rows.Get<Date>(row, column) - kPostgresEpoch).count()), out);
    case TypeId::kTime:
      return AppendInteger<int64_t>(rows.Get<TimeOfDay>(row, column).since_midnight.count(), out);
    case TypeId::kTimestamp:
      return AppendInteger<int64_t>((rows.Get<Timestamp>(row, column) - kPostgresEpoch).count(),
                                    out);
    case TypeId::kInterval: {
      const auto interval = rows.Get<Interval>(row, column);
      AppendInteger(interval.micros, out);
      AppendInteger(interval.days, out);
      return AppendInteger(interval.months, out);
    }
    case TypeId::kUuid:
      return AppendUuid(rows.Text(row, column), out);
    case TypeId::kList: {
      BinaryArray array;
      array.Add(rows.Elements(row, column), 0);
      return array.AppendTo(WireType(ScalarOf(type)).oid, out);
    }
    default:
      out += rows.Get<std::string_view>(row, column);
  }
}

}  // namespace

void AppendText(const Result& rows, size_t row, size_t column, std::string& out) {
  switch (rows.column_type(column).id()) {
    case TypeId::kBoolean:
      out += rows.Get<bool>(row, column) ? 't' : 'f';
      return;
    case TypeId::kReal:
    case TypeId::kDouble:
      return AppendFloatText(rows.Text(row, column), out);
    case TypeId::kVarchar:
    case TypeId::kJson:
      out += rows.Get<std::string_view>(row, column);
      return;
    case TypeId::kBlob:
      return AppendHex(rows.Get<std::string_view>(row, column), out.append("\\x"));
    case TypeId::kDate:
      return AppendTimeText(rows.Text(row, column), "", out);
    case TypeId::kTimestamp:
      return AppendTimeText(rows.Text(row, column), "+00", out);
    case TypeId::kInterval:
      return AppendIntervalText(rows.Get<Interval>(row, column), rows.Text(row, column), out);
    case TypeId::kList:
      return AppendArrayText(rows.Elements(row, column), out);
    default:
      out += rows.Text(row, column);
  }
}

void AppendField(const Result& rows, size_t row, size_t column, Format format, std::string& out) {
  const size_t start = out.size();
  AppendInteger<int32_t>(-1, out);
  if (rows.IsNull(row, column)) return;
  (format == Format::kText ? AppendText : AppendBinary)(rows, row, column, out);
  FillLength(start, out.size() - start - sizeof(int32_t), out);
}

void AppendArrayElement(std::string_view text, std::string& out) {
  if (!text.empty() && text.find_first_of("{},\"\\ \t\n\r\v\f") == std::string_view::npos &&
      (text.size() != 4 || AsciiLower(text) != "null")) {
    out += text;
    return;
  }
  out += '"';
  for (const char c : text) out.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
  out += '"';
}

}  // namespace quern::server
