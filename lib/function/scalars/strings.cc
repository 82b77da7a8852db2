// Functions of text. Positions count characters from 1.
#include <utf8proc.h>

#include <numeric>
#include <utility>

#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

using Chars = std::string_view;

// The characters from `first` up to `past`, counted from 0. Either may be outside the text.
Chars CharactersBetween(Chars text, Int128 first, Int128 past) {
  const auto inside = [text](Int128 at) {
    return static_cast<int64_t>(std::clamp<Int128>(at, 0, text.size()));
  };
  const size_t start = SkipCharacters(text, 0, inside(first));
  return text.substr(start, SkipCharacters(text, start, inside(past) - inside(first)) - start);
}

// A negative start counts from the end, and a negative length goes backwards.
Chars Substring(Chars text, int64_t start, Int128 length) {
  const Int128 first = start < 0 ? Int128{CountCharacters(text)} + start : start - 1;
  return CharactersBetween(text, std::min(first, first + length), std::max(first, first + length));
}

constexpr Int128 kRestOfText = Int128{1} << 64;

ExprPtr FitTrim(ScalarCall& call) {
  if (call.args.size() == 1) call.args.push_back(MakeConstant(Datum::Varchar(" ")));
  const auto trim = [left = call.name != "rtrim", right = call.name != "ltrim"](Chars text,
                                                                                Chars unwanted) {
    CheckSearch(text, unwanted);
    for (Chars rest = text; left && !rest.empty(); text = rest) {
      if (unwanted.find(TakeCharacter(rest)) == Chars::npos) break;
    }
    while (right && !text.empty()) {
      size_t last = text.size() - 1;
      while (last > 0 && !StartsCharacter(text[last])) --last;
      if (unwanted.find(text.substr(last)) == Chars::npos) break;
      text = text.substr(0, last);
    }
    return text;
  };
  return call.Total(TypeId::kVarchar, RowKernel(TypeId::kVarchar, trim));
}

std::string Repeated(Chars text, int64_t times, const Arena& made) {
  std::string out;
  if (text.empty() || times <= 0) return out;
  CheckTextSize(static_cast<size_t>(std::min<Int128>(Int128{times} * text.size(), INT64_MAX)),
                made);
  out.reserve(text.size() * times);
  for (; times > 0; --times) out += text;
  return out;
}

ExprPtr FitPad(ScalarCall& call) {
  if (call.args.size() == 2) call.args.push_back(MakeConstant(Datum::Varchar(" ")));
  const auto pad = [left = call.name == "lpad"](Arena& arena, Chars text, int64_t length,
                                                Chars fill) {
    const int64_t missing = std::max<int64_t>(length, 0) - CountCharacters(text);
    const int64_t fill_length = CountCharacters(fill);
    if (missing <= 0 || fill_length == 0) return CharactersBetween(text, 0, length);
    std::string out = Repeated(fill, missing / fill_length, arena);
    out += CharactersBetween(fill, 0, missing % fill_length);
    return arena.Copy(out.insert(left ? out.size() : 0, text));
  };
  return call.Partial(TypeId::kVarchar, RowKernel(TypeId::kVarchar, pad));
}

Chars ReplaceAll(Arena& arena, Chars text, Chars from, Chars to) {
  CheckSearch(text, from);
  std::string out;
  size_t at = from.empty() ? Chars::npos : text.find(from);
  if (at == Chars::npos) return text;
  for (; at != Chars::npos; at = text.find(from)) {
    CheckTextSize(out.size() + at + to.size(), arena);
    out.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return arena.Copy(out.append(text));
}

std::string Translate(Chars text, Chars from, Chars to) {
  CheckSteps(text.size() * from.size());
  std::string out;
  while (!text.empty()) {
    const Chars character = TakeCharacter(text);
    const size_t at = from.find(character);
    const int64_t number = at == Chars::npos ? 0 : CountCharacters(from.substr(0, at));
    out += at == Chars::npos ? character : CharactersBetween(to, number, number + 1);
  }
  return out;
}

// A negative number counts from the end.
Chars SplitPart(Chars text, Chars separator, int64_t number) {
  CheckSearch(text, separator);
  if (separator.empty()) return number == 0 ? Chars() : Substring(text, number, 1);
  if (number < 0) {
    number += 2;
    for (size_t at = text.find(separator); at != Chars::npos;
         at = text.find(separator, at + separator.size())) {
      ++number;
    }
  }
  for (; number > 1; --number) {
    const size_t at = text.find(separator);
    if (at == Chars::npos) return {};
    text.remove_prefix(at + separator.size());
  }
  return number == 1 ? text.substr(0, text.find(separator)) : Chars();
}

std::string Reversed(Chars text) {
  std::string out(text.size(), '\0');
  while (!text.empty()) {
    const Chars character = TakeCharacter(text);
    character.copy(&out[text.size()], character.size());
  }
  return out;
}

int64_t EditDistance(Chars a, Chars b) {
  constexpr size_t kMostSteps = 100'000'000;
  if (a.size() * b.size() > kMostSteps) {
    Fail(ErrorCode::kLimit, "levenshtein takes texts whose sizes multiply to at most ", kMostSteps);
  }
  CheckSteps(4 * a.size() * b.size());
  std::vector<int64_t> costs(CountCharacters(b) + 2);
  std::iota(costs.begin(), costs.end(), 0);
  while (!a.empty()) {
    const Chars character = TakeCharacter(a);
    int64_t diagonal = costs[0]++;
    Chars rest = b;
    for (size_t j = 1; !rest.empty(); ++j) {
      const int64_t replaced = diagonal + (TakeCharacter(rest) != character);
      diagonal = std::exchange(costs[j], std::min({replaced, costs[j] + 1, costs[j - 1] + 1}));
    }
  }
  return costs[CountCharacters(b)];
}

std::string Normalized(Chars text, int options) {
  uint8_t* bytes = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(bytes, std::free);
  if (size < 0)
    Fail(ErrorCode::kData, "cannot normalize ", Quoted(text), ": ", utf8proc_errmsg(size));
  return {bytes, bytes + size};
}

template <void (*kAppend)(Chars, std::string&)>
Vector ChangeCase(Type type, std::span<const Vector> args, size_t rows) {
  std::string changed;
  return MapRows(type, args, rows, [&](Arena& arena, Chars text) {
    changed.clear();
    kAppend(text, changed);
    return changed == text ? text : arena.Copy(changed);
  });
}

// Lists are joined by joining their bytes, like text and blobs.
ExprPtr FitJoinOperator(ScalarCall& call) {
  const auto either_is = [&](TypeId id) {
    return call.type(0).id() == id || call.type(1).id() == id;
  };
  Type type = TypeId::kVarchar;
  if (either_is(TypeId::kBlob) || (either_is(TypeId::kList) && !either_is(TypeId::kVarchar))) {
    type = Unify(call.args, "||");
  }
  for (ExprPtr& arg : call.args) arg = MakeCast(arg, type);
  return call.Total(type, RowKernel(type, [](Arena& arena, Chars a, Chars b) {
                      CheckTextSize(a.size() + b.size(), arena);
                      char* out = arena.Allocate(a.size() + b.size());
                      std::ranges::copy(b, std::ranges::copy(a, out).out);
                      return Chars(out, a.size() + b.size());
                    }));
}

// NULLs are passed over.
ExprPtr FitConcat(ScalarCall& call) {
  if (call.type(0).id() == TypeId::kList) return MakeCall("list_concat", std::move(call.args));
  for (ExprPtr& arg : call.args) arg = MakeCast(arg, TypeId::kVarchar);
  const bool separated = call.name == "concat_ws";
  return call.Total(
      TypeId::kVarchar, [=](std::span<const Vector> args, size_t rows, const Context&) {
        Vector out = Vector::Flat(TypeId::kVarchar, rows);
        std::string text;
        for (size_t r = 0; r < rows; ++r) {
          if (separated && args[0].IsNull(r)) {
            out.SetNull(r);
            continue;
          }
          text.clear();
          Chars separator;
          for (const Vector& arg : args.subspan(separated ? 1 : 0)) {
            if (arg.IsNull(r)) continue;
            CheckTextSize(text.size() + separator.size() + arg.At<Chars>(r).size(), out.arena());
            text.append(separator).append(arg.At<Chars>(r));
            if (separated) separator = args[0].At<Chars>(r);
          }
          out.mutable_values<Chars>()[r] = out.arena().Copy(text);
        }
        return out;
      });
}

// A word is a run of letters and digits. Outside ASCII, a letter is what has a case.
std::string WithInitialCapitals(std::string_view text) {
  std::string out;
  for (bool in_word = false; !text.empty();) {
    const std::string_view character = TakeCharacter(text);
    std::string lower;
    std::string upper;
    AppendLowerCase(character, lower);
    AppendUpperCase(character, upper);
    out += in_word ? lower : upper;
    in_word = lower != upper || IsDecimalDigit(character[0]) || character == "ß";
  }
  return out;
}

}  // namespace

Scalars StringScalars() {
  using namespace sql_types;
  const auto count_bytes = [](Chars bytes) { return static_cast<int64_t>(bytes.size()); };
  return {
      Scalar("||", {kAny, kAny}, FitJoinOperator),
      Scalar("concat", {kAny, kAny}, FitConcat).Variadic(),
      Scalar("concat_ws", {kVarchar, kAny, kAny}, FitConcat).Variadic(),

      Total("length", {kVarchar}, kBigInt, [](Chars text) { return CountCharacters(text); }),
      Total("length", {kBlob}, kBigInt, count_bytes),
      Alias("len", "length"),
      Alias("char_length", "length"),
      Alias("character_length", "length"),
      Total("octet_length", {kVarchar}, kBigInt, count_bytes),
      Total("octet_length", {kBlob}, kBigInt, count_bytes),
      Alias("strlen", "octet_length"),

      Scalar("lower", {kVarchar}, kVarchar, ChangeCase<AppendLowerCase>, /*can_fail=*/false),
      Scalar("upper", {kVarchar}, kVarchar, ChangeCase<AppendUpperCase>, /*can_fail=*/false),
      Alias("lcase", "lower"),
      Alias("ucase", "upper"),
      Total("strip_accents", {kVarchar}, kVarchar,
            [](Chars text) { return Normalized(text, UTF8PROC_STRIPMARK); }),
      Total("nfc_normalize", {kVarchar}, kVarchar, [](Chars text) { return Normalized(text, 0); }),

      Total("substring", {kVarchar, kBigInt}, kVarchar,
            [](Chars text, int64_t start) { return Substring(text, start, kRestOfText); }),
      Total(
          "substring", {kVarchar, kBigInt, kBigInt}, kVarchar,
          [](Chars text, int64_t start, int64_t length) { return Substring(text, start, length); }),
      Alias("substr", "substring"),
      Total("left", {kVarchar, kBigInt}, kVarchar,
            [](Chars text, int64_t count) {
              return CharactersBetween(text, 0, count < 0 ? CountCharacters(text) + count : count);
            }),
      Total("right", {kVarchar, kBigInt}, kVarchar,
            [](Chars text, int64_t count) {
              const Int128 skipped = (count < 0 ? 0 : CountCharacters(text)) - Int128{count};
              return CharactersBetween(text, skipped, kRestOfText);
            }),
      Total("split_part", {kVarchar, kVarchar, kBigInt}, kVarchar,
            [](Chars text, Chars separator, int64_t n) { return SplitPart(text, separator, n); }),
      Scalar("trim", {kVarchar}, FitTrim),
      Scalar("trim", {kVarchar, kVarchar}, FitTrim),
      Scalar("ltrim", {kVarchar}, FitTrim),
      Scalar("ltrim", {kVarchar, kVarchar}, FitTrim),
      Scalar("rtrim", {kVarchar}, FitTrim),
      Scalar("rtrim", {kVarchar, kVarchar}, FitTrim),
      Scalar("lpad", {kVarchar, kBigInt}, FitPad),
      Scalar("lpad", {kVarchar, kBigInt, kVarchar}, FitPad),
      Scalar("rpad", {kVarchar, kBigInt}, FitPad),
      Scalar("rpad", {kVarchar, kBigInt, kVarchar}, FitPad),

      Total("starts_with", {kVarchar, kVarchar}, kBoolean,
            [](Chars text, Chars prefix) { return text.starts_with(prefix); }),
      Total("ends_with", {kVarchar, kVarchar}, kBoolean,
            [](Chars text, Chars suffix) { return text.ends_with(suffix); }),
      Alias("prefix", "starts_with"),
      Alias("suffix", "ends_with"),
      Total("contains", {kVarchar, kVarchar}, kBoolean,
            [](Chars text, Chars part) {
              CheckSearch(text, part);
              return text.find(part) != Chars::npos;
            }),
      Total("strpos", {kVarchar, kVarchar}, kBigInt,
            [](Chars text, Chars part) {
              CheckSearch(text, part);
              const size_t at = text.find(part);
              return at == Chars::npos ? 0 : CountCharacters(text.substr(0, at)) + 1;
            }),
      Alias("instr", "strpos"),
      Partial("levenshtein", {kVarchar, kVarchar}, kBigInt,
              [](Chars a, Chars b) { return EditDistance(a, b); }),

      Total("replace", {kVarchar, kVarchar, kVarchar}, kVarchar,
            [](Arena& arena, Chars text, Chars from, Chars to) {
              return ReplaceAll(arena, text, from, to);
            }),
      Total("translate", {kVarchar, kVarchar, kVarchar}, kVarchar,
            [](Chars text, Chars from, Chars to) { return Translate(text, from, to); }),
      Total("initcap", {kVarchar}, kVarchar, [](Chars text) { return WithInitialCapitals(text); }),
      Total("reverse", {kVarchar}, kVarchar, [](Chars text) { return Reversed(text); }),
      Partial("repeat", {kVarchar, kBigInt}, kVarchar,
              [](Arena& arena, Chars text, int64_t times) { return Repeated(text, times, arena); }),

      Total("unicode", {kVarchar}, kInteger,
            [](Chars text) -> int64_t { return CodePointOf(text); }),
      Alias("ascii", "unicode"),
      Partial("chr", {kBigInt}, kVarchar,
              [](int64_t code) {
                if (!IsCharacterCode(code))
                  Fail(ErrorCode::kData, "Unicode has no character ", code);
                std::string text;
                AppendCodePoint(static_cast<int32_t>(code), text);
                return text;
              }),
  };
}

}  // namespace quern::internal
