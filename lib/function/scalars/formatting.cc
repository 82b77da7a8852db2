// printf and format, which differ only in how a field is written.
#include "column/text.h"
#include "function/call.h"
#include "function/scalars/exact.h"
#include "function/scalars/families.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

// Some fixed text, and then an argument.
struct TemplateField {
  std::string before;
  size_t arg = 0;
  char fill = ' ';
  char align = 0;  // < > ^, or = to pad after the sign.
  bool plus = false;
  bool grouped = false;
  int width = 0;
  std::optional<int> precision;
  char style = 's';
};

struct TextTemplate {
  std::vector<TemplateField> fields;
  std::string after;
};

class TemplateReader {
 public:
  TemplateReader(std::string_view text, bool is_printf)
      : text_(text), rest_(text), is_printf_(is_printf) {}

  TextTemplate Read() {
    TextTemplate out;
    while (!rest_.empty()) {
      const char c = rest_[0];
      rest_.remove_prefix(1);
      const bool is_special = is_printf_ ? c == '%' : c == '{' || c == '}';
      if (!is_special || Take({&c, 1}) != 0) {
        out.after += c;
        continue;
      }
      out.fields.push_back({.before = std::exchange(out.after, {}), .arg = out.fields.size()});
      TemplateField& field = out.fields.back();
      if (is_printf_ ? !ReadPercentField(field) : c == '}' || !ReadBraceField(field)) {
        Fail(ErrorCode::kInvalid, Quoted(text_), " has a bad field near byte ",
             text_.size() - rest_.size(), "; write fields like ",
             is_printf_ ? "%s, %05d or %.2f" : "{}, {0:05d} or {:,.2f}");
      }
    }
    return out;
  }

 private:
  // The next character if it is one of these, or 0.
  char Take(std::string_view any_of) {
    if (rest_.empty() || any_of.find(rest_[0]) == std::string_view::npos) return 0;
    return std::exchange(rest_, rest_.substr(1))[0];
  }

  std::optional<int> Number() {
    constexpr int kMostDigits = 3;
    std::optional<int> number;
    for (int i = 0; i < kMostDigits && !rest_.empty() && IsDecimalDigit(rest_[0]); ++i) {
      number = number.value_or(0) * 10 + (Take("0123456789") - '0');
    }
    return number;
  }

  // Returns whether it ended in a style.
  bool ReadSpecification(TemplateField& field, std::string_view flags) {
    while (const char flag = Take(flags)) {
      field.plus |= flag == '+';
      field.grouped |= flag == ',';
      if (flag == '-') field.align = '<';
      if (flag == '0' && field.align == 0) field.align = '=';
    }
    if (field.align == '=') field.fill = '0';
    field.width = Number().value_or(0);
    field.grouped |= Take(",") != 0;
    if (Take(".") != 0) field.precision = Number().value_or(0);
    const char style = Take("sdixobfeg");
    if (style != 0) field.style = style == 'i' ? 'd' : style;
    return style != 0;
  }

  bool ReadPercentField(TemplateField& field) {
    const bool complete = ReadSpecification(field, "-+0,");
    if (field.align == 0) field.align = '>';
    return complete;
  }

  bool ReadBraceField(TemplateField& field) {
    if (const std::optional<int> number = Number()) field.arg = *number;
    if (Take(":") != 0) {
      if (rest_.find_first_of("<>^", 1) == 1 && rest_[0] != '}')
        field.fill = Take(rest_.substr(0, 1));
      field.align = Take("<>^");
      ReadSpecification(field, "+0");
    }
    return Take("}") != 0;
  }

  std::string_view text_;
  std::string_view rest_;
  bool is_printf_;
};

bool IsFloatStyle(char style) { return style == 'f' || style == 'e' || style == 'g'; }

// Halves round away from zero, as in round().
std::string ExactWithPlaces(const Datum& number, int places) {
  const int scale = number.type().scale();
  const int kept = std::min(places, scale);
  std::string text;
  AppendText(Type::Decimal(kMaxDecimalDigits, kept),
             RoundedDiv(ExactValueOf(number), kPowersOfTen[scale - kept]), text);
  if (kept == 0 && places > 0) text += '.';
  return text.append(places - kept, '0');
}

// Without padding.
std::string FieldDigits(const TemplateField& field, const Vector& arg, size_t row) {
  std::string text;
  const char style = field.style == 's' && field.precision ? 'g' : field.style;
  if (style == 's' || style == 'd') {
    AppendText(arg, row, text);
    return text;
  }
  const int precision = field.precision.value_or(6);
  if (style == 'f' && !IsFloat(arg.type())) return ExactWithPlaces(arg.Get(row), precision);
  // Enough for the digits of the largest double, and the most places.
  std::array<char, 1400> digits;
  if (!IsFloatStyle(style)) {
    const Int128 value = ExactValueOf(arg.Get(row));
    const auto size = static_cast<uint64_t>(value < 0 ? -value : value);
    const int base = style == 'x' ? 16 : style == 'o' ? 8 : 2;
    text = value < 0 ? "-" : "";
    return text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), size, base).ptr);
  }
  const double value = IsFloat(arg.type())
                           ? arg.At<double>(row)
                           : ExactToDouble(ExactValueOf(arg.Get(row)), arg.type().scale());
  using enum std::chars_format;
  const std::chars_format format = style == 'f' ? fixed : style == 'e' ? scientific : general;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, format, precision).ptr};
}

void AppendField(const TemplateField& field, const Vector& arg, size_t row, std::string& out) {
  const bool is_number = IsNumber(arg.type());
  std::string text;
  size_t sign = 0;
  if (is_number) {
    text = FieldDigits(field, arg, row);
    if (field.plus && !text.starts_with('-')) text.insert(0, "+");
    sign = text.starts_with('-') || field.plus ? 1 : 0;
    size_t end = std::min(text.find_first_not_of("0123456789", sign), text.size());
    while (field.grouped && end > sign + 3) text.insert(end -= 3, ",");
  } else {
    AppendText(arg, row, text);
    if (field.precision) text.resize(SkipCharacters(text, 0, *field.precision));
  }
  const size_t missing = std::max<int64_t>(field.width - CountCharacters(text), 0);
  const char align = field.align != 0 ? field.align : is_number ? '>' : '<';
  const size_t in_front = align == '<' ? 0 : align == '^' ? missing / 2 : missing;
  out += field.before;
  out += text.insert(align == '=' ? sign : 0, in_front, field.fill);
  out.append(missing - in_front, field.fill);
}

ExprPtr FitTemplate(ScalarCall& call) {
  if (call.HasNullConstant()) return MakeNull(TypeId::kVarchar);
  const auto text = call.Constant(0, "the format").as<std::string_view>();
  const TextTemplate parts = TemplateReader(text, call.name == "printf").Read();
  if (parts.fields.empty() && call.args.size() > 1) {
    Fail(ErrorCode::kInvalid, Quoted(text), " has no field for the values of ", call.name,
         "; printf has fields like %s, and format has fields like {}");
  }
  for (const TemplateField& field : parts.fields) {
    if (field.arg + 1 >= call.args.size()) {
      Fail(ErrorCode::kInvalid, Quoted(text), " has more fields than ", call.name, " has values");
    }
    const Type type = call.type(field.arg + 1);
    const bool is_whole = IsInteger(type) || type == TypeId::kUBigInt;
    if (field.style != 's' && !(IsFloatStyle(field.style) ? IsNumber(type) : is_whole)) {
      Fail(ErrorCode::kInvalid, "in ", Quoted(text), ", the style ", field.style, " does not suit ",
           type, "; s suits any type, and f any number");
    }
  }
  return call.Total(TypeId::kVarchar,
                    [parts](std::span<const Vector> args, size_t rows, const Context&) {
                      RowMapping mapping(TypeId::kVarchar, args, rows);
                      std::string out;
                      for (size_t r = 0; r < rows; ++r) {
                        if (mapping.result.IsNull(r)) continue;
                        out.clear();
                        for (const TemplateField& field : parts.fields) {
                          AppendField(field, args[field.arg + 1], r, out);
                          CheckTextSize(out.size(), mapping.result.arena());
                        }
                        mapping.Set(r, out += parts.after);
                      }
                      return std::move(mapping.result);
                    });
}

// In powers of 1024, cut to one place.
std::string FormatBytes(int64_t bytes) {
  constexpr std::string_view kUnits[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
  const auto size = static_cast<uint64_t>(bytes < 0 ? -Int128{bytes} : bytes);
  if (size < 1024) return Concat(bytes, size == 1 ? " byte" : " bytes");
  const size_t power = std::min<size_t>((std::bit_width(size) - 1) / 10, std::size(kUnits));
  const uint64_t in_1024ths = size >> (10 * (power - 1));
  return Concat(bytes < 0 ? "-" : "", in_1024ths / 1024, ".", in_1024ths % 1024 * 10 / 1024, " ",
                kUnits[power - 1]);
}

}  // namespace

Scalars FormattingScalars() {
  using namespace sql_types;
  return {
      Total("format_bytes", {kBigInt}, kVarchar, [](int64_t bytes) { return FormatBytes(bytes); }),
      Scalar("printf", {kVarchar, kAny}, FitTemplate).Variadic(),
      Scalar("format", {kVarchar, kAny}, FitTemplate).Variadic(),
  };
}

}  // namespace quern::internal
