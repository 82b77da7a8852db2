#include "format/parquet/hive_folders.h"

#include "base/error.h"
#include "column/text.h"

namespace quern::internal::parquet {
namespace {

std::string PercentDecoded(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           HexDigitValue(text[i + 1]) >= 0 && HexDigitValue(text[i + 2]) >= 0;
    if (!is_escape) {
      out += text[i];
      continue;
    }
    out += static_cast<char>(16 * HexDigitValue(text[i + 1]) + HexDigitValue(text[i + 2]));
    i += 2;
  }
  if (!IsValidUtf8(out))
    Fail(ErrorCode::kData,
         "the name of a folder is not UTF-8; rename it, or pass HIVE_PARTITIONING false");
  return out;
}

}  // namespace

std::vector<FolderValue> FolderValuesOf(std::string_view path) {
  std::vector<FolderValue> values;
  for (size_t slash = path.find('/'); slash != path.npos; slash = path.find('/')) {
    const std::string_view folder = path.substr(0, slash);
    path.remove_prefix(slash + 1);
    const size_t equals = folder.find('=');
    if (equals == 0 || equals == folder.npos) continue;
    FolderValue value{PercentDecoded(folder.substr(0, equals))};
    const std::string_view text = folder.substr(equals + 1);
    if (text != "__HIVE_DEFAULT_PARTITION__") value.text = PercentDecoded(text);
    std::erase_if(values, [&](const auto& outer) { return SameName(outer.column, value.column); });
    values.push_back(std::move(value));
  }
  return values;
}

Type TypeOfFolderValue(const FolderValue& value) {
  if (!value.text) return TypeId::kNull;
  const std::string& text = *value.text;
  // A number with leading zeros, such as a postal code, stays text.
  if (const std::optional<int64_t> number = ParseBigInt(text)) {
    return Concat(*number) == text ? TypeId::kBigInt : TypeId::kVarchar;
  }
  constexpr std::string_view kDateShape = "2026-01-31";
  if (text.size() < kDateShape.size() || text[4] != '-' || text[7] != '-') return TypeId::kVarchar;
  if (ParseDate(text)) return TypeId::kDate;
  return ParseTimestamp(text) ? TypeId::kTimestamp : TypeId::kVarchar;
}

Type CommonFolderType(Type a, Type b) {
  if (a == b || b == TypeId::kNull) return a;
  if (a == TypeId::kNull) return b;
  return IsTime(a) && IsTime(b) ? TypeId::kTimestamp : TypeId::kVarchar;
}

}  // namespace quern::internal::parquet
