// Operators, by precedence climbing. The precedences are PostgreSQL's.
#include <algorithm>

#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

enum class Precedence {
  kNone,
  kOr,
  kAnd,
  kNot,
  kIs,
  kComparison,
  kMembership,
  kOther,
  kSum,
  kProduct,
  kPower,
  kTimeZone,
  kSign,
  kSuffix,
};

struct Infix {
  Precedence precedence = Precedence::kNone;
  std::string_view function;  // Empty if it has a syntax of its own.
};

Infix InfixOf(Key key) {
  using enum Precedence;
  // clang-format off
  switch (key) {
    case "OR"_key:  return {kOr, "or"};
    case "AND"_key: return {kAnd, "and"};
    case "IS"_key: case "ISNULL"_key: case "NOTNULL"_key: return {kIs};
    case "="_key: case "=="_key:  return {kComparison, "="};
    case "<>"_key: case "!="_key: return {kComparison, "<>"};
    case "<"_key:   return {kComparison, "<"};
    case "<="_key:  return {kComparison, "<="};
    case ">"_key:   return {kComparison, ">"};
    case ">="_key:  return {kComparison, ">="};
    case "IN"_key: case "BETWEEN"_key: case "LIKE"_key: case "ILIKE"_key: case "SIMILAR"_key:
    case "~"_key: case "!~"_key: case "~*"_key: case "!~*"_key:  return {kMembership};
    case "||"_key:  return {kOther, "||"};
    case "->"_key:  return {kOther, "json_extract"};
    case "->>"_key: return {kOther, "json_extract_string"};
    case "&"_key:   return {kOther, "&"};
    case "|"_key:   return {kOther, "|"};
    case "<<"_key:  return {kOther, "<<"};
    case ">>"_key:  return {kOther, ">>"};
    case "+"_key:   return {kSum, "+"};
    case "-"_key:   return {kSum, "-"};
    case "*"_key:   return {kProduct, "*"};
    case "/"_key:   return {kProduct, "/"};
    case "//"_key:  return {kProduct, "//"};
    case "%"_key:   return {kProduct, "%"};
    case "^"_key: case "**"_key:  return {kPower, "pow"};
    case "::"_key: case "["_key: case "."_key:  return {kSuffix};
    default:        return {};
  }
  // clang-format on
}

Expr ReadAbove(TokenStream& in, Precedence floor);

Expr NegatedIf(bool negate, Expr test) {
  return negate ? CallOf("not", std::move(test)) : std::move(test);
}

Expr ReadPrefixed(TokenStream& in) {
  if (in.Accept("NOT")) return CallOf("not", ReadAbove(in, Precedence::kNot));
  if (in.Accept("+")) return ReadAbove(in, Precedence::kSign);
  if (in.Accept("~")) return CallOf("~", ReadAbove(in, Precedence::kOther));
  if (!in.Accept("-")) return ReadOperand(in);
  // The least BIGINT must be read as one literal, since its magnitude is not a BIGINT.
  if (in.At(Token::Kind::kNumber) && in.Ahead().key != "::"_key) return ReadNumber(in, true);
  return CallOf("negate", ReadAbove(in, Precedence::kSign));
}

Expr ReadIs(TokenStream& in, Expr value) {
  if (in.Accept("ISNULL")) return CallOf("is_null", std::move(value));
  if (in.Accept("NOTNULL")) return CallOf("not", CallOf("is_null", std::move(value)));
  in.Expect("IS");
  const bool negate = in.Accept("NOT");
  if (in.Accept("NULL") || in.Accept("UNKNOWN")) {
    return NegatedIf(negate, CallOf("is_null", std::move(value)));
  }
  if (in.At("TRUE") || in.At("FALSE")) {
    return NegatedIf(!negate, CallOf("is_distinct", std::move(value), ReadOperand(in)));
  }
  if (!in.Accept("DISTINCT", "FROM")) in.Expected("NULL, TRUE, FALSE or DISTINCT FROM");
  return NegatedIf(negate, CallOf("is_distinct", std::move(value), ReadAbove(in, Precedence::kIs)));
}

Expr AnyOf(Expr value, std::string_view comparison, QueryPtr query) {
  return {Subquery{Subquery::Kind::kAny, std::move(query), std::make_unique<Expr>(std::move(value)),
                   std::string(comparison)}};
}

QueryPtr* ScalarQueryOf(Expr& expr) {
  auto* subquery = std::get_if<Subquery>(&expr.node);
  return subquery != nullptr && subquery->kind == Subquery::Kind::kScalar ? &subquery->query
                                                                          : nullptr;
}

Expr ReadIn(TokenStream& in, Expr value) {
  if (!in.At("(")) {
    return CallOf("list_contains", ReadAbove(in, Precedence::kMembership), std::move(value));
  }
  Expr candidates = ReadParenthesized(in);
  if (QueryPtr* query = ScalarQueryOf(candidates)) {
    return AnyOf(std::move(value), "=", std::move(*query));
  }
  Call call = {"in"};
  call.args.push_back(std::move(value));
  // A parenthesized list parses as a row, unless it has only one item.
  const std::vector<Expr>* list = candidates.AsRow();
  if (list != nullptr && (call.args[0].AsRow() == nullptr || list->front().AsRow() != nullptr)) {
    std::ranges::move(std::get<Shorthand>(candidates.node).args, std::back_inserter(call.args));
  } else {
    call.args.push_back(std::move(candidates));
  }
  return {std::move(call)};
}

Expr ReadMembership(TokenStream& in, Expr value) {
  if (in.Accept("IN")) return ReadIn(in, std::move(value));
  const Token word = TakeOperator(in);
  const Key key = word.key;
  if (key == "SIMILAR"_key) in.Expect("TO");
  Call call;
  call.args.push_back(std::move(value));
  call.args.push_back(ReadArithmetic(in));
  if (key == "BETWEEN"_key) {
    in.Expect("AND");
    call.args.push_back(ReadArithmetic(in));
    return {Shorthand{Shorthand::Kind::kBetween, std::move(call.args)}};
  }
  if (key == "LIKE"_key || key == "ILIKE"_key) {
    call.name = key == "LIKE"_key ? "like" : "ilike";
    if (in.Accept("ESCAPE")) call.args.push_back(ReadArithmetic(in));
  } else {
    call.name = key == "SIMILAR"_key ? "regexp_full_match" : "regexp_matches";
    if (word.text.ends_with('*')) call.args.push_back(LiteralOf(Datum::Varchar("i")));
  }
  return NegatedIf(word.text.starts_with('!'), {std::move(call)});
}

std::string_view Opposite(std::string_view comparison) {
  if (comparison.starts_with("not ")) return comparison.substr(4);
  if (comparison.ends_with("like")) return comparison == "like" ? "not like" : "not ilike";
  if (comparison == "=") return "<>";
  if (comparison == "<>") return "=";
  if (comparison[0] == '<') return comparison.size() == 1 ? ">=" : ">";
  return comparison.size() == 1 ? "<=" : "<";
}

// The elements of [a, b] or (a, b). Null for anything else, and for [].
std::vector<Expr>* WrittenListOf(Expr& expr) {
  if (expr.AsRow() != nullptr) return &std::get<Shorthand>(expr.node).args;
  auto* list = std::get_if<Call>(&expr.node);
  return list != nullptr && list->name == "list_value" && !list->args.empty() ? &list->args
                                                                              : nullptr;
}

bool IsQuantifier(const Token& word, const Token& next) {
  return next.key == "("_key &&
         (word.key == "ANY"_key || word.key == "SOME"_key || word.key == "ALL"_key);
}

// ANY (...) or ALL (...), of a query or a list.
Expr ReadQuantified(TokenStream& in, Expr value, std::string_view comparison) {
  const bool all = in.Take().key == "ALL"_key;
  if (all) comparison = Opposite(comparison);
  Expr candidates = ReadParenthesized(in);
  if (QueryPtr* query = ScalarQueryOf(candidates)) {
    return NegatedIf(all, AnyOf(std::move(value), comparison, std::move(*query)));
  }
  if (std::vector<Expr>* patterns =
          comparison.ends_with("like") ? WrittenListOf(candidates) : nullptr) {
    patterns->insert(patterns->begin(), std::move(value));
    return NegatedIf(
        all, {Shorthand{Shorthand::Kind::kAnyOf, std::move(*patterns), std::string(comparison)}});
  }
  Select elements;
  elements.items.push_back({CallOf("unnest", std::move(candidates)), "unnest"});
  auto query = std::make_unique<Query>(Query{.body = std::move(elements)});
  return NegatedIf(all, AnyOf(std::move(value), comparison, std::move(query)));
}

Expr ReadSuffix(TokenStream& in, Expr value) {
  if (in.Accept("::")) return ReadCastTarget(in, std::move(value), /*is_try=*/false);
  if (in.Accept("COLLATE")) {
    in.Accept("PG_CATALOG", ".");
    in.Take();
    return value;
  }
  if (in.Accept(".")) {
    RefuseChainedCall(in);
    return MemberOf(std::move(value), in.AnyName("a key"));
  }
  in.Expect("[");
  Expr first = in.At(":") ? LiteralOf(Datum::BigInt(1)) : ReadExpression(in);
  if (!in.Accept(":")) {
    in.Expect("]");
    return CallOf("list_extract", std::move(value), std::move(first));
  }
  Expr last = in.At("]") ? LiteralOf(Datum::BigInt(-1)) : ReadExpression(in);
  in.Expect("]");
  return CallOf("list_slice", std::move(value), std::move(first), std::move(last));
}

Expr ReadAtTimeZone(TokenStream& in, Expr time) {
  const Token place = in.Take();
  in.Expect("TIME");
  in.Expect("ZONE");
  return AtTimeZone(in, place, std::move(time), ReadAbove(in, Precedence::kTimeZone));
}

Expr ReadInfix(TokenStream& in, Expr left, Infix infix) {
  if (infix.precedence == Precedence::kTimeZone) return ReadAtTimeZone(in, std::move(left));
  if (infix.precedence == Precedence::kIs) return ReadIs(in, std::move(left));
  if (infix.precedence == Precedence::kSuffix) return ReadSuffix(in, std::move(left));
  if (infix.precedence == Precedence::kMembership) {
    const bool negate = in.Accept("NOT");
    if ((in.At("LIKE") || in.At("ILIKE")) && IsQuantifier(in.Ahead(), in.Ahead(2))) {
      const std::string_view match = in.Take().key == "LIKE"_key ? "like" : "ilike";
      return ReadQuantified(in, std::move(left), negate ? Opposite(match) : match);
    }
    return NegatedIf(negate, ReadMembership(in, std::move(left)));
  }
  const Key key = TakeOperator(in).key;
  if (infix.precedence == Precedence::kComparison && IsQuantifier(in.token(), in.Ahead())) {
    return ReadQuantified(in, std::move(left), infix.function);
  }
  Expr call = CallOf(infix.function, std::move(left), ReadAbove(in, infix.precedence));
  while (infix.precedence <= Precedence::kAnd && in.token().key == key) {
    in.Take();
    std::get<Call>(call.node).args.push_back(ReadAbove(in, infix.precedence));
  }
  return call;
}

Infix NextInfix(const TokenStream& in) {
  if (in.At("AT", "TIME")) return {Precedence::kTimeZone};
  if (AtByteOrderCollation(in)) return {Precedence::kSuffix};
  if (in.At("OPERATOR")) {
    // PostgreSQL gives all such operators one precedence, which only tests can do without.
    const Infix test = InfixOf(OperatorAhead(in).key);
    return test.precedence <= Precedence::kMembership ? test : Infix();
  }
  if (!in.At("NOT")) return InfixOf(in.token().key);
  const Infix negated = InfixOf(in.Ahead().key);
  return negated.precedence == Precedence::kMembership ? negated : Infix();
}

// Takes only operators that bind more tightly than `floor`.
Expr ReadAbove(TokenStream& in, Precedence floor) {
  TokenStream::Nesting nesting(in);
  const Offset start = in.NodeOffset();
  Expr left = ReadPrefixed(in);
  if (left.offset == kNoOffset) left.offset = start;
  for (Infix infix = NextInfix(in); infix.precedence > floor; infix = NextInfix(in)) {
    nesting.Wrap();
    const Offset of_operator = in.NodeOffset();
    left = ReadInfix(in, std::move(left), infix);
    left.offset = of_operator;
  }
  return left;
}

}  // namespace

Expr ReadExpression(TokenStream& in) { return ReadAbove(in, Precedence::kNone); }

Expr ReadArithmetic(TokenStream& in) { return ReadAbove(in, Precedence::kMembership); }

}  // namespace quern::internal::sql
