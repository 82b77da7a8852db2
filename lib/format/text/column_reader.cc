#include "format/text/column_reader.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/error.h"
#include "column/list.h"
#include "column/list_literal.h"
#include "column/number.h"
#include "column/text.h"
#include "format/text/blob_text.h"
#include "function/scalars/json.h"

namespace quern::internal {
namespace {

// Parses one to eight digits at once. Sets bits of `non_digits` if any byte is not a digit.
[[gnu::always_inline]] inline uint64_t UpToEightDigits(const char* digits, size_t count,
                                                       uint64_t& non_digits) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t word = 0;
  std::memcpy(&word, digits, sizeof(word));
  word = (word ^ 0x3030'3030'3030'3030) << (64 - 8 * count);
  non_digits |= (word | (word + 0x7676'7676'7676'7676)) & 0x8080'8080'8080'8080;
  word = (word * 10 + (word >> 8)) & 0x00FF'00FF'00FF'00FF;
  word = (word * 100 + (word >> 16)) & 0x0000'FFFF'0000'FFFF;
  return (word * 10'000 + (word >> 32)) & 0xFFFF'FFFF;
}

// Only the usual spelling: an optional minus, and up to 19 digits with no zero ahead of them.
[[gnu::always_inline]] inline std::optional<int64_t> QuickInteger(Cell cell) {
  const bool negative = cell[0] == '-';
  const char* digits = cell.data() + negative;
  const size_t count = cell.size() - negative;
  if (count - 1 >= 19) return std::nullopt;
  uint64_t non_digits = static_cast<uint64_t>(digits[0] == '0') & static_cast<uint64_t>(count > 1);
  const size_t leading = (count - 1) % 8 + 1;
  uint64_t value = UpToEightDigits(digits, leading, non_digits);
  for (size_t at = leading; at < count; at += 8) {
    value = value * 100'000'000 + UpToEightDigits(digits + at, 8, non_digits);
  }
  if ((non_digits | value >> 63) != 0) return std::nullopt;
  return static_cast<int64_t>(negative ? -value : value);
}

// Reads [1,2] and [1, 2] into `list`. Any other spelling is left to ParseList.
bool QuickIntegerList(Cell cell, ExactRange range, ListWriter& list) {
  if (!cell.starts_with('[') || !cell.ends_with(']')) return false;
  list.Clear();
  if (cell.size() == 2) return true;
  for (const char* start = cell.data() + 1; start < cell.end();) {
    const char* end = std::find(start, cell.end() - 1, ',');
    const std::optional<int64_t> value = start < end ? QuickInteger({start, end}) : std::nullopt;
    if (!value || !range.Holds(*value)) return false;
    list.Add(*value);
    start = end + (end[0] == ',' && end[1] == ' ' ? 2 : 1);
  }
  return true;
}

Datum ExactDatum(Type type, Int128 value) {
  return PhysicalOf(type) == Physical::kInt ? Datum::Of(type, static_cast<int64_t>(value))
                                            : Datum::Of(type, value);
}

void StoreDatum(const Datum& value, size_t row, Vector& out) {
  if (value.is_null()) return out.SetNull(row);
  if (out.nulls() != nullptr) out.mutable_nulls()[row] = 0;
  WithPhysical(out.type(), [&]<typename T>(T) {
    T held = value.as<T>();
    if constexpr (std::is_same_v<T, std::string_view>) held = out.arena().Copy(held);
    out.mutable_values<T>()[row] = held;
  });
}

Cell JsonOnOneLine(std::string_view value, Arena& arena) {
  return value.find('\n') == std::string_view::npos ? value : MinifiedJson(arena, value);
}

std::string FormatOptionOf(Type type) {
  return type == TypeId::kDate ? "DATEFORMAT" : "TIMESTAMPFORMAT";
}

}  // namespace

bool LooksLikeCode(std::string_view number) {
  constexpr size_t kShortestPhoneNumber = 9;
  if (number.starts_with('+') && number.size() >= kShortestPhoneNumber && ParseBigInt(number)) {
    return true;
  }
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  return number.size() > 1 && number[0] == '0' && number[1] >= '0' && number[1] <= '9';
}

bool IsTooPreciseForDouble(std::string_view plain_number) {
  constexpr size_t kAlwaysKept = 15;
  constexpr size_t kMostPrinted = 17;
  if (plain_number.size() <= kAlwaysKept) return false;
  if (plain_number.find('e') != std::string_view::npos) return false;
  if (plain_number.find('.') == std::string_view::npos) {
    const std::optional<Int128> whole = ParseDecimal(plain_number, kMaxDecimalDigits, 0);
    return !whole || static_cast<Int128>(static_cast<double>(*whole)) != *whole;
  }
  const size_t first = plain_number.find_first_not_of("-0.");
  if (first == std::string_view::npos) return false;
  const std::string_view digits =
      plain_number.substr(first, plain_number.find_last_not_of("0.") + 1 - first);
  return digits.size() - std::ranges::count(digits, '.') > kMostPrinted;
}

Cell TextOfJson(std::string_view value, Arena& arena) {
  if (value[0] == '{' || value[0] == '[') return JsonOnOneLine(value, arena);
  if (!IsJsonString(value)) return value;
  std::string scratch;
  const std::string_view text = JsonAsText(value, scratch);
  return scratch.empty() ? text : CopyCell(text, arena);
}

ColumnReader::ColumnReader(TargetColumn column, bool is_inferred, Spelling spelling,
                           const ReadOptions& options)
    : column_(std::move(column)),
      is_inferred_(is_inferred),
      from_json_(options.format == FileFormat::kJson),
      spelling_(std::move(spelling)) {
  if (!options.is_appended) {
    epoch_digits_ = std::make_shared<std::atomic<int>>(spelling_.guessed_epoch_digits.value_or(-1));
  }
  if (column_.absent.is_null()) column_.absent = Datum::Null(column_.type);
  if (!options.time_zone.empty()) zone_ = Zone::Named(options.time_zone);
}

Vector ColumnReader::Read(Records& records, size_t index) const {
  const std::span<Cell> cells = records.Column(index);
  std::vector<size_t> defaulted;
  for (size_t row = 0; from_json_ && row < cells.size(); ++row) {
    Cell& cell = cells[row];
    if (cell.empty()) {
      if (!column_.absent.is_null()) defaulted.push_back(row);
    } else if (IsJsonNull(cell)) {
      cell = {};
    } else {
      cell = column_.type == TypeId::kJson ? JsonOnOneLine(cell, *records.arena)
                                           : TextOfJson(cell, *records.arena);
    }
  }
  Vector out =
      cells.empty() ? Vector::Constant(column_.absent, records.rows()) : ReadText(cells, records);
  for (const size_t row : defaulted) StoreDatum(column_.absent, row, out);
  for (size_t row = 0; column_.not_null && out.nulls() != nullptr && row < out.size(); ++row) {
    if (!out.IsNull(row)) continue;
    records.errors.push_back({row, column_.name, "there is no value, but the column is NOT NULL"});
  }
  return out;
}

Vector ColumnReader::ReadText(std::span<const Cell> cells, Records& records) const {
  const Type type = column_.type;
  const bool has_point = spelling_.decimal_mark != ',' && !spelling_.points_may_part_thousands;
  if (type == TypeId::kVarchar || (type == TypeId::kJson && from_json_)) {
    Vector out = Vector::Flat(type, cells.size());
    std::ranges::copy(cells, out.mutable_values<Cell>());
    for (size_t row = 0; row < cells.size(); ++row) {
      if (cells[row].empty()) ReadSlowly(cells[row], row, out, records);
    }
    out.arena().Retain(records.arena);
    return out;
  }
  if (type == TypeId::kJson) {
    Vector out = ReadEach<Cell>(cells, records, [](Cell cell) {
      return IsValidJson(cell) ? std::optional(cell) : std::nullopt;
    });
    out.arena().Retain(records.arena);
    return out;
  }
  if (type.id() == TypeId::kList && IsInteger(type.element())) {
    ListWriter list;
    Vector out = ReadEach<Cell>(cells, records, [&, range = RangeOf(type.element())](Cell cell) {
      return QuickIntegerList(cell, range, list) ? std::optional(records.arena->Copy(list.bytes()))
                                                 : std::nullopt;
    });
    out.arena().Retain(records.arena);
    return out;
  }
  if (IsInteger(type)) {
    const auto least = static_cast<int64_t>(RangeOf(type).least);
    const auto most = static_cast<int64_t>(RangeOf(type).most);
    return ReadEach<int64_t>(cells, records, [=](Cell cell) -> std::optional<int64_t> {
      const std::optional<int64_t> value = QuickInteger(cell);
      if (!value || *value < least || *value > most) return std::nullopt;
      return *value;
    });
  }
  if (type == TypeId::kDouble && has_point) {
    return ReadEach<double>(cells, records, [&](Cell cell) -> std::optional<double> {
      if (is_inferred_ && (LooksLikeCode(cell) || IsTooPreciseForDouble(cell))) return std::nullopt;
      return ParseDouble(cell);
    });
  }
  if (type.id() == TypeId::kDecimal && PhysicalOf(type) == Physical::kInt && has_point) {
    return ReadEach<int64_t>(cells, records, [&](Cell cell) {
      return ParseDecimal(cell, type.precision(), type.scale());
    });
  }
  if (type == TypeId::kBoolean) return ReadEach<int64_t>(cells, records, ParseBoolean);
  if (type == TypeId::kUuid) return ReadEach<Int128>(cells, records, ParseUuid);
  if (IsTime(type) && spelling_.time_pattern) return ReadByPattern(cells, records);
  if (IsTime(type)) {
    // Events come in order, so a time is often the same as the one before.
    Cell last;
    std::optional<int64_t> value;
    return ReadEach<int64_t>(cells, records, [&](Cell cell) {
      if (cell == std::exchange(last, cell)) return value;
      std::optional<int64_t> offset;
      value = type == TypeId::kDate ? ParseDate(cell) : ParseTimestamp(cell, &offset);
      if (value && zone_ && !offset && type != TypeId::kDate) value = zone_->FromLocal(*value);
      return value;
    });
  }
  Vector out = Vector::Flat(type, cells.size());
  for (size_t row = 0; row < cells.size(); ++row) ReadSlowly(cells[row], row, out, records);
  return out;
}

Vector ColumnReader::ReadByPattern(std::span<const Cell> cells, Records& records) const {
  const Vector times = spelling_.time_pattern->Parse(cells);
  const bool is_local = zone_ && !spelling_.time_pattern->has_zone();
  Vector out = Vector::Flat(column_.type, cells.size());
  auto* const values = out.mutable_values<int64_t>();
  for (size_t row = 0; row < cells.size(); ++row) {
    const bool is_date = column_.type == TypeId::kDate;
    if (times.IsNull(row) || (is_date && times.At<int64_t>(row) % kMicrosPerDay != 0)) {
      ReadSlowly(cells[row], row, out, records);
      continue;
    }
    const auto time = times.At<int64_t>(row);
    values[row] = is_date ? DayOf(time) : is_local ? zone_->FromLocal(time) : time;
  }
  return out;
}

template <typename T, typename Quick>
Vector ColumnReader::ReadEach(std::span<const Cell> cells, Records& records, Quick quick) const {
  Vector out = Vector::Flat(column_.type, cells.size());
  T* const values = out.mutable_values<T>();
  for (size_t row = 0; row < cells.size(); ++row) {
    const Cell cell = cells[row];
    if (!cell.empty()) [[likely]] {
      if (const auto value = quick(cell)) [[likely]] {
        values[row] = static_cast<T>(*value);
        continue;
      }
    }
    ReadSlowly(cell, row, out, records);
  }
  return out;
}

void ColumnReader::ReadSlowly(Cell cell, size_t row, Vector& out, Records& records) const {
  if (cell.data() == nullptr) return out.SetNull(row);
  Outcome outcome = Parse(cell, column_.type);
  if (const Datum* value = std::get_if<Datum>(&outcome)) return StoreDatum(*value, row, out);
  out.SetNull(row);
  records.errors.push_back({row, column_.name, std::get<std::string>(std::move(outcome))});
}

ColumnReader::Outcome ColumnReader::Parse(std::string_view text, Type type) const {
  if (type == TypeId::kVarchar) return Datum::Varchar(text);
  if (type == TypeId::kBlob) return ParseBytes(text, !spelling_.has_escaped_blobs);
  if (type == TypeId::kJson && IsValidJson(text)) return Datum::Of(type, text);
  text = TrimSpaces(text);
  if (IsMissingValue(text)) return Datum::Null(type);
  if (IsNumber(type)) return ParseNumber(text, type);
  if (IsTime(type)) return ParseTime(text, type);
  if (type.id() == TypeId::kList) return ParseList(text, type);
  std::optional<Int128> value;
  if (type == TypeId::kBoolean) value = ParseSpelledBoolean(text);
  if (type == TypeId::kUuid) value = ParseUuid(text);
  if (type == TypeId::kTime) value = ParseTimeOfDay(text);
  if (type == TypeId::kInterval) value = ParseInterval(text);
  if (value) return ExactDatum(type, *value);
  return Refusal(text, type);
}

ColumnReader::Outcome ColumnReader::ParseNumber(std::string_view text, Type type) const {
  // Unless the column is declared, (12) may be a footnote and 2019- a span of years.
  if (const auto negative = AccountingNegative(text); negative && !is_inferred_) {
    return ParseNumber(*negative, type);
  }
  const char mark = spelling_.decimal_mark.value_or('.');
  const std::optional<std::string> plain = PlainNumber(text, mark);
  const std::optional<std::string> other = PlainNumber(text, mark == '.' ? ',' : '.');
  const std::string_view unclear_marks = spelling_.points_may_part_thousands ? ",." : ",";
  if (plain && other && !spelling_.decimal_mark && text.find_first_of(unclear_marks) != text.npos) {
    return Concat(Quoted(text), " may be ", *plain, " or ", *other,
                  "; say which with DECIMAL_SEPARATOR '.' or ','");
  }
  if (!plain && other) {
    if (from_json_) return Refusal(text, type);
    return Concat(Quoted(text), " is no number if the decimal separator is '", mark,
                  "'; set DECIMAL_SEPARATOR");
  }
  if (is_inferred_ && LooksLikeCode(text)) return Refusal(text, type);
  if (IsFloat(type)) {
    const std::string_view number = plain ? *plain : text;
    const auto value = type == TypeId::kReal ? ParseReal(number) : ParseDouble(number);
    if (!value || (is_inferred_ && IsTooPreciseForDouble(number))) return Refusal(text, type);
    return Datum::Of(type, *value);
  }
  if (!plain) return Refusal(text, type);
  const std::optional<Int128> value = ParseDecimal(*plain, kMaxDecimalDigits, type.scale());
  if (value && RangeOf(type).Holds(*value)) return ExactDatum(type, *value);
  if (value || !ParseDecimal(*plain, kMaxDecimalDigits, type.scale(), Excess::kRound)) {
    return Refusal(text, type, "it is out of range, so declare a wider type");
  }
  return Refusal(text, type,
                 type.id() == TypeId::kDecimal ? "declare more decimal places"
                                               : "declare the column DECIMAL or DOUBLE");
}

ColumnReader::Outcome ColumnReader::ParseBytes(std::string_view text, bool may_be_hex) const {
  const auto blob = [](std::string_view bytes) { return Datum::Of(Type(TypeId::kBlob), bytes); };
  if (may_be_hex && IsHexBlob(text)) return blob(ParseHexBlob(text));
  if (std::string bytes; ParseBlob(text, bytes)) return blob(bytes);
  if (const std::optional<std::string> bytes = ParseOctalBlob(text)) return blob(*bytes);
  return Refusal(text, TypeId::kBlob, "write a byte as \\xFF");
}

ColumnReader::Outcome ColumnReader::ParseTime(std::string_view text, Type type) const {
  if (const std::optional<TimePattern>& pattern = spelling_.time_pattern) {
    const Vector parsed = pattern->Parse({&text, 1});
    if (parsed.IsNull(0)) return Concat(Quoted(text), " does not match ", pattern->label());
    SpelledTime time{.micros = parsed.At<int64_t>(0)};
    if (pattern->has_zone()) time.offset = 0;
    return ToTime(text, time, type);
  }
  if (const auto time = ParseSpelledTime(text, spelling_.date_order)) {
    return ToTimeIfSettled(text, *time, type);
  }
  if (!is_inferred_) {
    // Ten digits are as likely to be seconds as a date and an hour.
    constexpr size_t kCompactHourDigits = 10;
    if (!spelling_.stated_epoch_digits && text.size() != kCompactHourDigits) {
      if (const auto time = ParseCompactTime(text)) return ToTime(text, *time, type);
    }
    if (PlainNumber(text, '.')) return ParseEpochTime(text, type);
  }
  if (!IsSpelledTime(text)) {
    return Refusal(text, type,
                   Concat("write it as 2026-01-31 or 2026-01-31 08:00:00",
                          epoch_digits_ == nullptr ? "" : ", or give its " + FormatOptionOf(type)));
  }
  const char* cause = spelling_.date_order == DateOrder::kUnknown
                          ? " may have the day or the month first"
                          : " has day and month the other way round than the column";
  return Concat(Quoted(text), cause, "; say which with DATE_ORDER 'dmy' or 'mdy'");
}

ColumnReader::Outcome ColumnReader::ToTimeIfSettled(std::string_view text, const SpelledTime& time,
                                                    Type type) const {
  if (is_inferred_ && time.may_be_version) return Refusal(text, type);
  if (time.may_start_with_year && !spelling_.year_is_last) {
    return Concat(Quoted(text), " may have the year first or last; say DATE_ORDER 'dmy' or 'mdy', ",
                  "or give its ", FormatOptionOf(type));
  }
  if (time.has_unclear_century) {
    return Concat(Quoted(text),
                  " may be in either of two centuries; write four digits, or give its ",
                  FormatOptionOf(type), ", whose %y is a year from 1969 to 2068");
  }
  return ToTime(text, time, type);
}

ColumnReader::Outcome ColumnReader::ParseEpochTime(std::string_view text, Type type) const {
  constexpr std::string_view kAdvice = "set EPOCH_UNIT 's', 'ms', 'us' or 'ns'";
  constexpr std::array kUnits = {"seconds", "milliseconds", "microseconds", "nanoseconds"};
  std::optional<int> digits = spelling_.stated_epoch_digits;
  if (!digits && (digits = GuessEpochDigits(text)) && epoch_digits_ != nullptr) {
    if (spelling_.may_be_compact_hours) {
      return Concat(Quoted(text),
                    " may be seconds since 1970, or a date and an hour; say which with ",
                    "EPOCH_UNIT 's' or TIMESTAMPFORMAT '%Y%m%d%H'");
    }
    int usual = epoch_digits_->load(std::memory_order_relaxed);
    if (usual < 0 && epoch_digits_->compare_exchange_strong(usual, *digits)) usual = *digits;
    if (usual != *digits) {
      return Concat(Quoted(text), " looks like ", kUnits[*digits / 3], ", but other rows like ",
                    kUnits[usual / 3], "; a column has one unit, so ", kAdvice);
    }
  }
  const std::optional<int64_t> micros = digits ? ParseEpoch(text, *digits) : std::nullopt;
  if (micros) return ToTime(text, {.micros = *micros, .offset = 0}, type);
  // Spreadsheets count days from 1900, which takes five digits from 1927 to 2173.
  const bool may_be_serial = text.substr(0, text.find('.')).size() == 5;
  return Refusal(
      text, type,
      Concat(
          may_be_serial
              ? "if it is a spreadsheet's count of days, format the cells as dates and save again; "
              : "",
          "if it counts from 1970, ", kAdvice));
}

ColumnReader::Outcome ColumnReader::ToTime(std::string_view text, const SpelledTime& time,
                                           Type type) const {
  if (type == TypeId::kTimestamp) {
    return Datum::Timestamp(zone_ && !time.offset ? zone_->FromLocal(time.micros) : time.micros);
  }
  const int64_t written = time.micros + time.offset.value_or(0);
  if (written % kMicrosPerDay != 0) return Refusal(text, type, "declare the column TIMESTAMP");
  return Datum::Of(type, DayOf(written));
}

ColumnReader::Outcome ColumnReader::ParseList(std::string_view text, Type type) const {
  std::vector<JsonMember> elements;
  if (!text.starts_with('[') || SplitJson(text, elements)) {
    return ParseListLiteral(text, type);
  }
  ListWriter list;
  Arena arena;
  for (const JsonMember& element : elements) {
    if (IsJsonNull(element.value)) {
      list.AddNull();
    } else if (type.element() == TypeId::kJson) {
      list.Add(JsonOnOneLine(element.value, arena));
    } else {
      const Cell cell = TextOfJson(element.value, arena);
      Outcome outcome = type.element() == TypeId::kBlob ? ParseBytes(cell, /*may_be_hex=*/false)
                                                        : Parse(cell, type.element());
      if (std::holds_alternative<std::string>(outcome)) return outcome;
      list.AddDatum(std::get<Datum>(outcome));
    }
  }
  return Datum::Of(type, list.bytes());
}

ColumnReader::Outcome ColumnReader::ParseListLiteral(std::string_view text, Type type) const {
  constexpr std::string_view kAdvice = R"(write a list as ["a", "b"], ['a', 'b'] or {a,b})";
  const std::optional<std::vector<ListElement>> elements = SplitListLiteral(text);
  if (!elements) return Refusal(text, type, kAdvice);
  ListWriter list;
  for (const auto& [element, is_bare] : *elements) {
    if (!element) {
      list.AddNull();
      continue;
    }
    // Without quotes, [a, b] could as well be the one string "a, b".
    if (is_bare && type.element() == TypeId::kVarchar && !ParseDouble(*element)) {
      return Refusal(text, type, kAdvice);
    }
    Outcome outcome = Parse(*element, type.element());
    if (std::holds_alternative<std::string>(outcome)) return outcome;
    list.AddDatum(std::get<Datum>(outcome));
  }
  return Datum::Of(type, list.bytes());
}

std::string ColumnReader::Refusal(std::string_view text, Type type, std::string_view advice) const {
  if (is_inferred_) {
    advice = "the type comes from the first rows, so look at all of them with SAMPLE_SIZE -1";
  }
  const std::string name = type.ToString();
  return Concat(Quoted(text), name.starts_with('I') ? " is not an " : " is not a ", name,
                advice.empty() ? "" : "; ", advice);
}

}  // namespace quern::internal
