// CAST: conversions of lists, JSON and text around those of convert.h, and their errors.
#include <algorithm>

#include "base/error.h"
#include "column/list.h"
#include "column/list_literal.h"
#include "column/text.h"
#include "function/call.h"
#include "function/scalars/convert.h"
#include "function/scalars/json.h"
#include "function/scalars/map_rows.h"

namespace quern::internal {
namespace {

constexpr std::array<std::string_view, 3> kCastNames = {"cast", "try_cast", "assign_cast"};

std::string_view ExampleOf(Type type) {
  switch (type.id()) {
    case TypeId::kBoolean:
      return "; write true or false";
    case TypeId::kDate:
      return "; write it like '2026-01-31', or use strptime";
    case TypeId::kTimestamp:
      return "; write it like '2026-01-31 08:00:00', or use strptime";
    case TypeId::kTime:
      return "; write it like '08:30:00'";
    case TypeId::kInterval:
      return "; write it like '1 day 6 hours'";
    case TypeId::kBlob:
      return "; a backslash starts a byte, as in \\x5C";
    case TypeId::kJson:
      return "; a JSON string has double quotes, and ->> gives a member as plain text";
    case TypeId::kList:
      return "; write it like '[1, 2]'";
    default:
      return "; TRY_CAST gives NULL for such values";
  }
}

[[noreturn]] void FailCast(const Datum& value, Type to, CastMode mode) {
  const bool is_text = PhysicalOf(value.type()) == Physical::kBytes;
  const std::string shown = is_text ? Quoted(value.ToString()) : value.ToString();
  if (mode == CastMode::kAssign && MakeCast(MakeConstant(value), to)->is_constant()) {
    Fail(ErrorCode::kData, shown, " would change if it became ", to,
         "; CAST it if that is meant, or use a type that holds it");
  }
  if (IsNumber(to) && (!is_text || ParseDouble(TrimSpaces(value.as<std::string_view>())))) {
    Fail(ErrorCode::kData, "overflow: ", shown, " does not fit in ", to, "; use a wider type");
  }
  Fail(ErrorCode::kData, shown, " is not a valid ", to, ExampleOf(to));
}

// Makes it throw where it would give NULL, unless the mode is kTry.
Conversion Enforced(Conversion conversion, CastMode mode) {
  if (!conversion.kernel || !conversion.can_fail || mode == CastMode::kTry) {
    return {std::move(conversion.kernel), false};
  }
  return {[attempt = std::move(conversion.kernel), mode](std::span<const Vector> args, size_t rows,
                                                         const Context& context) {
    Vector out = attempt(args, rows, context);
    for (size_t r = 0; out.nulls() != nullptr && r < rows; ++r) {
      if (out.IsNull(r) && !args[0].IsNull(r)) FailCast(args[0].Get(r), out.type(), mode);
    }
    return out;
  }};
}

Conversion Chained(Conversion first, Conversion second) {
  if (!second.kernel) return {};
  const bool can_fail = first.can_fail || second.can_fail;
  return {[first = std::move(first.kernel), second = std::move(second.kernel)](
              std::span<const Vector> args, size_t rows, const Context& context) {
            const Vector between = first(args, rows, context);
            return second({&between, 1}, rows, context);
          },
          can_fail};
}

Conversion Printing(Type to, void (*append)(const Vector&, size_t, std::string&)) {
  return {[=](std::span<const Vector> args, size_t rows, const Context&) {
            VectorBuilder out(to);
            out.Reserve(rows);
            std::string text;
            for (size_t r = 0; r < rows; ++r) {
              text.clear();
              append(args[0], r, text);
              args[0].IsNull(r) ? out.AddNull() : out.Add<std::string_view>(text);
            }
            return out.View();
          },
          false};
}

void AddElementText(std::string_view text, ListWriter& list) {
  text = TrimSpaces(text);
  if (SameName(text, "NULL")) return list.AddNull();
  if (text.size() < 2 || (text[0] != '\'' && text[0] != '"') || text.back() != text[0]) {
    return list.Add(text);
  }
  std::string unquoted;
  for (size_t i = 1; i + 1 < text.size(); ++i) unquoted += text[i += text[i] == '\\'];
  list.Add(unquoted);
}

// As SplitListText, of PostgreSQL's {a,"b c",NULL}.
std::optional<std::string> SplitArrayText(std::string_view text) {
  const std::optional<std::vector<ListElement>> elements = SplitListLiteral(text);
  if (!elements) return std::nullopt;
  ListWriter list;
  for (const ListElement& element : *elements) {
    element.text ? list.Add(std::string_view(*element.text)) : list.AddNull();
  }
  return std::string(list.bytes());
}

// The texts of the elements in a list's text.
std::optional<std::string> SplitListText(std::string_view text) {
  text = TrimSpaces(text);
  if (text.starts_with('{')) return SplitArrayText(text);
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  text = TrimSpaces(text.substr(1, text.size() - 2));
  ListWriter list;
  size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i < text.size() && depth >= 0; ++i) {
    const char c = text[i];
    if (quote != 0) {
      i += c == '\\';
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == ',' && depth == 0) {
      AddElementText(text.substr(start, i - start), list);
      start = i + 1;
    } else {
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    }
  }
  if (quote != 0 || depth != 0) return std::nullopt;
  if (!text.empty()) AddElementText(text.substr(start), list);
  return std::string(list.bytes());
}

// Applies `inner` to the elements of all the rows at once.
Conversion OfElements(Type to, Conversion inner) {
  if (!inner.kernel) return {};
  return {[to, convert = std::move(inner.kernel)](std::span<const Vector> args, size_t rows,
                                                  const Context& context) {
            VectorBuilder elements(args[0].type().element());
            std::vector<size_t> sizes(rows);
            for (size_t r = 0; r < rows; ++r) {
              if (args[0].IsNull(r)) continue;
              sizes[r] = AppendElements(args[0].At<std::string_view>(r), elements);
            }
            Vector converted = elements.View();
            if (elements.size() > 0) converted = convert({&converted, 1}, elements.size(), context);
            VectorBuilder out(to);
            ListWriter list;
            for (size_t r = 0, next = 0; r < rows; ++r) {
              list.Clear();
              for (size_t i = 0; i < sizes[r]; ++i) list.AddRow(converted, next++);
              args[0].IsNull(r) ? out.AddNull() : out.Add(list.bytes());
            }
            return out.View();
          },
          inner.can_fail};
}

Conversion CastBetween(Type from, Type to, CastMode mode);

Conversion CastFromJson(Type to, CastMode mode) {
  const auto unless_null = [](std::string_view json) {
    json = TrimSpaces(json);
    return json == "null" ? std::nullopt : std::optional(json);
  };
  const Conversion drop_null = {RowKernel(TypeId::kJson, unless_null), false};
  if (to.id() != TypeId::kList) {
    const auto unquote = [](Arena& arena, std::string_view json) {
      std::string scratch;
      return arena.Copy(JsonAsText(json, scratch));
    };
    return Chained(Chained(drop_null, {RowKernel(TypeId::kVarchar, unquote), false}),
                   CastBetween(TypeId::kVarchar, to, mode));
  }
  const auto split = [](std::string_view json) -> std::optional<std::string> {
    if (!json.starts_with('[')) return std::nullopt;
    ListWriter list;
    for (JsonItems items(json); items.Next();) list.Add(items.value());
    return std::string(list.bytes());
  };
  // Strings in an array lose their quotes, though a whole value that is cast to VARCHAR keeps them.
  const Type element = to.element();
  const Conversion inner = element == TypeId::kJson ? drop_null : CastFromJson(element, mode);
  return Chained(Chained(drop_null, Enforced({RowKernel(Type::List(TypeId::kJson), split)}, mode)),
                 OfElements(to, inner));
}

Conversion CastBetween(Type from, Type to, CastMode mode) {
  if (from == to || (from == TypeId::kJson && to == TypeId::kVarchar)) {
    return {[to](std::span<const Vector> args, size_t, const Context&) { return args[0].As(to); },
            false};
  }
  if (from == TypeId::kNull) {
    return {[to](std::span<const Vector>, size_t rows, const Context&) {
              return Vector::Constant(Datum::Null(to), rows);
            },
            false};
  }
  if (to == TypeId::kVarchar) return Printing(to, AppendText);
  if (from == TypeId::kJson) return CastFromJson(to, mode);
  if (to == TypeId::kJson && from != TypeId::kVarchar) return Printing(to, AppendAsJson);
  if (to.id() == TypeId::kList && from == TypeId::kVarchar) {
    const Type texts = Type::List(from);
    const auto split = [](std::string_view text) { return SplitListText(text); };
    return Chained(Enforced({RowKernel(texts, split)}, mode), CastBetween(texts, to, mode));
  }
  if (to.id() == TypeId::kList && from.id() == TypeId::kList) {
    return OfElements(to, CastBetween(from.element(), to.element(), mode));
  }
  return Enforced(ConversionBetween(from, to, /*may_round=*/mode != CastMode::kAssign), mode);
}

}  // namespace

std::string_view NameOfCast(CastMode mode) { return kCastNames.at(static_cast<size_t>(mode)); }

std::optional<CastMode> ModeOfCast(std::string_view name) {
  const auto* found = std::ranges::find(kCastNames, name);
  if (found == kCastNames.end()) return std::nullopt;
  return static_cast<CastMode>(found - kCastNames.begin());
}

ExprPtr MakeCast(ExprPtr value, Type to, CastMode mode) {
  const Type from = value->type;
  if (from == to) return value;
  if (from == TypeId::kNull && value->is_constant()) return MakeNull(to);
  // Most queries have a time in quotes. Making and running a kernel for it would take far longer.
  if (to == TypeId::kTimestamp && IsTextConstant(*value) && !value->constant.is_null()) {
    const auto time = ParseTimestamp(value->constant.as<std::string_view>());
    if (time) return MakeConstant(Datum::Timestamp(*time));
  }
  Conversion conversion = CastBetween(from, to, mode);
  if (!conversion.kernel) {
    Fail(ErrorCode::kInvalid, from, " does not convert to ", to,
         IsNumber(from) && IsTime(to)          ? "; use to_timestamp for seconds since 1970"
         : IsNumber(to) && IsTime(from)        ? "; use epoch for seconds since 1970"
         : from == TypeId::kTime && IsTime(to) ? "; add it to a DATE"
                                               : "");
  }
  // A conversion that always works has one name, so that equal expressions are found equal.
  if (mode != CastMode::kExplicit && !value->is_constant() && !conversion.can_fail &&
      !CastBetween(from, to, CastMode::kExplicit).can_fail) {
    mode = CastMode::kExplicit;
  }
  Function function{.name = std::string(NameOfCast(mode)),
                    .kernel = std::move(conversion.kernel),
                    .can_fail = conversion.can_fail};
  if (IsTime(from) && IsTime(to) && !conversion.can_fail) {
    function.grain = TimeGrain{.micros = kMicrosPerDay};
    function.is_bucket = true;
    function.monotone = true;
  }
  return MakeFittedCall(std::make_shared<const Function>(std::move(function)), to,
                        {std::move(value)});
}

}  // namespace quern::internal
