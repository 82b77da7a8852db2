// Lists as programs other than JSON writers print them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quern::internal {

struct ListElement {
  std::optional<std::string> text;  // Nothing for NULL. An inner list is left as it was written.
  // Whether it is surely no string: an inner list, or an unquoted word where strings have quotes.
  bool is_bare = false;
};

// Splits PostgreSQL's {red,"dark blue",NULL}, or ['red', 'dark blue', None] as Python and
// ClickHouse write it. Nothing if `text` is neither.
std::optional<std::vector<ListElement>> SplitListLiteral(std::string_view text);

}  // namespace quern::internal
