#include "sql/absent.h"

namespace quern::internal::sql {

std::optional<std::string_view> AdviceForAbsentSyntax(const Token& token) {
  switch (token.key) {
    case "COLLATE"_key:
      return "text has no collations; compare lower(x) or strip_accents(x)";
    case "RETURNING"_key:
      return "there is no RETURNING; select the rows in the same transaction";
    case "EXCLUDE"_key:
      return "EXCLUDE follows only *, or a window's ROWS, RANGE or GROUPS";
    case "GLOB"_key:
      return "there is no GLOB; use LIKE or regexp_full_match";
    case "~~"_key:
    case "!~~"_key:
      return "write LIKE or NOT LIKE in words";
    case "@"_key:
      return "there is no operator with @; use list_has_all, json_contains, starts_with or abs";
    case "&"_key:
      return "there is no &&; use list_has_any, or AND";
    case "#"_key:
      return "there is no operator with #; use j->'$.a.b', j->>'$.a.b' or xor";
    case "{"_key:
      return "there are no structs; use json_object, or a column for each field";
    default:
      return std::nullopt;
  }
}

}  // namespace quern::internal::sql
