#include "format/arrow/field.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/time_grain.h"
#include "column/number.h"
#include "column/text.h"

namespace quern::internal {
namespace {

using ArrowLayout = ArrowField::Layout;

struct ArrowFormat {
  std::string_view format;
  TypeId type;
  ArrowLayout layout;
  size_t width = 0;
  int64_t times = 1;
  int64_t per = 1;
};

constexpr ArrowFormat kArrowFormats[] = {
    {"n", TypeId::kNull, ArrowLayout::kNull},
    {"b", TypeId::kBoolean, ArrowLayout::kBits},
    {"c", TypeId::kTinyInt, ArrowLayout::kSigned, 1},
    {"s", TypeId::kSmallInt, ArrowLayout::kSigned, 2},
    {"i", TypeId::kInteger, ArrowLayout::kSigned, 4},
    {"l", TypeId::kBigInt, ArrowLayout::kSigned, 8},
    {"C", TypeId::kSmallInt, ArrowLayout::kUnsigned, 1},
    {"S", TypeId::kInteger, ArrowLayout::kUnsigned, 2},
    {"I", TypeId::kBigInt, ArrowLayout::kUnsigned, 4},
    {"L", TypeId::kUBigInt, ArrowLayout::kUnsigned, 8},
    {"e", TypeId::kReal, ArrowLayout::kFloat, 2},
    {"f", TypeId::kReal, ArrowLayout::kFloat, 4},
    {"g", TypeId::kDouble, ArrowLayout::kFloat, 8},
    {"d:", TypeId::kDecimal, ArrowLayout::kSigned, 16},
    {"w:", TypeId::kBlob, ArrowLayout::kFixedBytes},
    {"z", TypeId::kBlob, ArrowLayout::kBytes, 4},
    {"Z", TypeId::kBlob, ArrowLayout::kBytes, 8},
    {"vz", TypeId::kBlob, ArrowLayout::kByteViews},
    {"u", TypeId::kVarchar, ArrowLayout::kBytes, 4},
    {"U", TypeId::kVarchar, ArrowLayout::kBytes, 8},
    {"vu", TypeId::kVarchar, ArrowLayout::kByteViews},
    {"tdD", TypeId::kDate, ArrowLayout::kSigned, 4},
    {"tdm", TypeId::kDate, ArrowLayout::kSigned, 8, 1, kMicrosPerDay / 1000},
    {"tss:", TypeId::kTimestamp, ArrowLayout::kSigned, 8, kMicrosPerSecond},
    {"tsm:", TypeId::kTimestamp, ArrowLayout::kSigned, 8, 1000},
    {"tsu:", TypeId::kTimestamp, ArrowLayout::kSigned, 8},
    {"tsn:", TypeId::kTimestamp, ArrowLayout::kSigned, 8, 1, 1000},
    {"tDs", TypeId::kInterval, ArrowLayout::kSigned, 8, kMicrosPerSecond},
    {"tDm", TypeId::kInterval, ArrowLayout::kSigned, 8, 1000},
    {"tDu", TypeId::kInterval, ArrowLayout::kSigned, 8},
    {"tDn", TypeId::kInterval, ArrowLayout::kSigned, 8, 1, 1000},
    {"tts", TypeId::kTime, ArrowLayout::kSigned, 4, kMicrosPerSecond},
    {"ttm", TypeId::kTime, ArrowLayout::kSigned, 4, 1000},
    {"ttu", TypeId::kTime, ArrowLayout::kSigned, 8},
    {"ttn", TypeId::kTime, ArrowLayout::kSigned, 8, 1, 1000},
    {"tiM", TypeId::kInterval, ArrowLayout::kMonths, 4},
    {"tiD", TypeId::kInterval, ArrowLayout::kDaysAndMillis, 8},
    {"tin", TypeId::kInterval, ArrowLayout::kMonthsDaysAndNanos, 16},
    {"+l", TypeId::kList, ArrowLayout::kList, 4},
    {"+L", TypeId::kList, ArrowLayout::kList, 8},
    {"+vl", TypeId::kList, ArrowLayout::kListViews, 4},
    {"+vL", TypeId::kList, ArrowLayout::kListViews, 8},
    {"+w:", TypeId::kList, ArrowLayout::kFixedList},
    {"+s", TypeId::kJson, ArrowLayout::kStruct},
    {"+m", TypeId::kJson, ArrowLayout::kMap, 4},
    {"+r", TypeId::kNull, ArrowLayout::kRuns},
};

std::string_view ArrowExtensionName(const char* metadata) {
  const auto take_count = [&] {
    int32_t count = 0;
    std::memcpy(&count, std::exchange(metadata, metadata + sizeof(count)), sizeof(count));
    return static_cast<size_t>(std::max(count, 0));
  };
  const auto take_text = [&] {
    const size_t size = take_count();
    return std::string_view(std::exchange(metadata, metadata + size), size);
  };
  for (size_t pairs = metadata == nullptr ? 0 : take_count(); pairs > 0; --pairs) {
    const std::string_view key = take_text();
    const std::string_view value = take_text();
    if (key == "ARROW:extension:name") return value;
  }
  return {};
}

// Reads what follows the colon of "d:19,2,128" or "w:16". False if SQL has no such type.
bool TakeArrowParameters(std::string_view text, ArrowField& field) {
  if (field.type == TypeId::kTimestamp) return true;  // The zone does not change the instant.
  std::vector<int64_t> numbers;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    numbers.push_back(ParseBigInt(text.substr(start, end - start)).value_or(-1));
    if (numbers.back() < 0 || numbers.back() > INT32_MAX) return false;
    start = end + 1;
  }
  if (field.type.id() != TypeId::kDecimal) {
    field.width = numbers[0];
    return true;
  }
  if (numbers.size() < 2 || numbers[0] < 1) return false;
  const int64_t precision = std::max(numbers[0], numbers[1]);
  if (precision > kMaxDecimalDigits) return false;
  field.type = Type::Decimal(static_cast<int>(precision), static_cast<int>(numbers[1]));
  if (numbers.size() > 2) field.width = numbers[2] / 8;
  return std::has_single_bit(field.width) && field.width <= 32;
}

ArrowField ParseArrowField(const ArrowSchema& schema, std::string_view column, int depth) {
  constexpr int kDeepest = 64;
  const std::string_view format = schema.format == nullptr ? "" : schema.format;
  const auto require = [&](bool holds) {
    if (holds) return;
    Fail(ErrorCode::kUnsupported, "the column ", Quoted(column), " has the Arrow format ",
         Quoted(format), ", for which there is no SQL type; cast it or leave it out");
  };
  if (depth > kDeepest) {
    Fail(ErrorCode::kLimit, "the column ", Quoted(column), " nests deeper than ", kDeepest);
  }
  const size_t colon = std::min(format.find(':'), format.size());
  const auto* known =
      std::ranges::find(kArrowFormats, format.substr(0, colon + 1), &ArrowFormat::format);
  require(known != std::end(kArrowFormats));
  ArrowField field{schema.name == nullptr ? "" : schema.name,
                   known->type,
                   known->layout,
                   known->width,
                   known->times,
                   known->per};
  require(colon == format.size() || TakeArrowParameters(format.substr(colon + 1), field));
  for (int64_t i = 0; i < schema.n_children; ++i) {
    field.children.push_back(ParseArrowField(*schema.children[i], column, depth + 1));
  }

  if (schema.dictionary != nullptr) {
    require(IsInteger(field.type) || field.type == TypeId::kUBigInt);
    ArrowField values = ParseArrowField(*schema.dictionary, column, depth + 1);
    return {.name = field.name,
            .type = values.type,
            .layout = ArrowLayout::kDictionary,
            .children = {field, std::move(values)}};
  }
  if (field.type.id() == TypeId::kList) {
    require(field.children.size() == 1);
    field.type = Type::List(field.children[0].type);
  } else if (field.layout == ArrowLayout::kMap) {
    require(field.children.size() == 1 && field.children[0].children.size() == 2);
  } else if (field.layout == ArrowLayout::kRuns) {
    require(field.children.size() == 2 && IsInteger(field.children[0].type));
    field.type = field.children[1].type;
  }
  const std::string_view extension = ArrowExtensionName(schema.metadata);
  if (extension == "arrow.uuid" && format == "w:16") field.type = TypeId::kUuid;
  if (extension == "arrow.json" && field.type == TypeId::kVarchar && field.children.empty()) {
    field.type = TypeId::kJson;
  }
  return field;
}

}  // namespace

std::vector<ArrowField> ParseArrowSchema(const ArrowSchema& schema) {
  if (schema.format == nullptr || std::string_view(schema.format) != "+s") {
    Fail(ErrorCode::kInvalid, "the Arrow stream must be of record batches, not of single arrays");
  }
  std::vector<ArrowField> fields;
  for (int64_t i = 0; i < schema.n_children; ++i) {
    const ArrowSchema& child = *schema.children[i];
    const bool is_named = child.name != nullptr && child.name[0] != 0;
    std::string name = is_named ? child.name : Concat("column", i);
    try {
      fields.push_back(ParseArrowField(child, name, 0));
    } catch (const Error& error) {
      fields.push_back({.type = TypeId::kVarchar, .error = error});
    }
    fields.back().name = std::move(name);
  }
  return fields;
}

Schema SchemaOf(const std::vector<ArrowField>& fields) {
  Schema schema;
  for (const ArrowField& field : fields) schema.push_back({field.name, field.type});
  return schema;
}

}  // namespace quern::internal
