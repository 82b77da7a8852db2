#include "function/scalars/json.h"

#include <cmath>

#include "column/list.h"
#include "column/text.h"

namespace quern::internal {

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (c != '"' && c != '\\' && static_cast<uint8_t>(c) >= ' ') {
      out += c;
    } else if (const size_t i = kJsonEscapedCharacters.find(c); i != std::string_view::npos) {
      out += {'\\', kJsonEscapeLetters[i]};
    } else {
      out += {'\\', 'u', '0', '0', static_cast<char>('0' + (c >> 4)), "0123456789abcdef"[c & 15]};
    }
  }
  out += '"';
}

void AppendAsJson(const Vector& vector, size_t row, std::string& out) {
  const Type type = vector.type();
  if (vector.IsNull(row)) {
    out += "null";
  } else if (type.id() == TypeId::kList) {
    VectorBuilder builder(type.element());
    AppendElements(vector.At<std::string_view>(row), builder);
    const Vector elements = builder.View();
    out += '[';
    for (size_t i = 0; i < elements.size(); ++i) {
      if (i > 0) out += ',';
      AppendAsJson(elements, i, out);
    }
    out += ']';
  } else if (type == TypeId::kJson || type == TypeId::kBoolean ||
             (IsNumber(type) && (!IsFloat(type) || std::isfinite(vector.At<double>(row))))) {
    AppendText(vector, row, out);
  } else if (type == TypeId::kVarchar) {
    AppendJsonString(vector.At<std::string_view>(row), out);
  } else {
    std::string text;
    AppendText(vector, row, text);
    AppendJsonString(text, out);
  }
}

}  // namespace quern::internal
