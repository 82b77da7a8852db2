// Lambdas, and the list comprehensions that stand for them.
#include <algorithm>

#include "base/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

constexpr std::pair<std::string_view, std::string_view> kLambdaFunctions[] = {
    {"list_transform", "list_transform"},
    {"list_apply", "list_transform"},
    {"array_transform", "list_transform"},
    {"array_apply", "list_transform"},
    {"apply", "list_transform"},
    {"list_filter", "list_filter"},
    {"array_filter", "list_filter"},
    {"filter", "list_filter"},
    {"list_reduce", "list_reduce"},
    {"array_reduce", "list_reduce"},
    {"reduce", "list_reduce"},
};

std::vector<std::string> ReadLambdaParameters(TokenStream& in) {
  constexpr size_t kMostParameters = 3;
  const bool in_parentheses = in.Accept("(");
  std::vector<std::string> names;
  do {
    const Token token = in.token();
    std::string name = in.Name("the name of a lambda's parameter");
    if (std::ranges::any_of(names, [&](const auto& other) { return SameName(other, name); })) {
      in.FailAt(token, "the lambda has two parameters of this name");
    }
    if (names.size() == kMostParameters) in.FailAt(token, "a lambda has at most three parameters");
    names.push_back(std::move(name));
  } while (in.Accept(","));
  if (in_parentheses) in.Expect(")");
  return names;
}

Expr LambdaOf(std::vector<std::string> parameters, Expr body) {
  return {Lambda{std::move(parameters), std::make_unique<Expr>(std::move(body))}};
}

// lambda x, i: body, or (x, i) -> body.
Expr ReadLambda(TokenStream& in) {
  const bool has_keyword = in.At("LAMBDA") && in.Ahead().key != "->"_key && in.Accept("LAMBDA");
  const Token first = in.token();
  std::vector<std::string> parameters = ReadLambdaParameters(in);
  if (!(has_keyword ? in.Accept(":") : in.Accept("->"))) {
    in.FailAt(first, "expected a lambda, such as lambda x: x + 1");
  }
  return LambdaOf(std::move(parameters), ReadExpression(in));
}

}  // namespace

bool ReadLambdaArguments(TokenStream& in, Call& call) {
  const auto* function = std::ranges::find(kLambdaFunctions, std::string_view(call.name),
                                           &std::pair<std::string_view, std::string_view>::first);
  if (function == std::end(kLambdaFunctions)) return false;
  call.name = function->second;
  do {
    call.args.push_back(call.args.size() == 1 ? ReadLambda(in) : ReadExpression(in));
  } while (in.Accept(","));
  return true;
}

Expr ReadComprehension(TokenStream& in, Expr element) {
  in.Expect("FOR");
  const Token first = in.token();
  const std::vector<std::string> parameters = ReadLambdaParameters(in);
  in.Expect("IN");
  Expr list = ReadExpression(in);
  if (in.Accept("IF")) {
    if (parameters.size() > 1) {
      in.FailAt(first,
                "with IF, a list comprehension has no position; use list_filter and list_transform",
                ErrorCode::kUnsupported);
    }
    list = CallOf("list_filter", std::move(list), LambdaOf(parameters, ReadExpression(in)));
  }
  in.Expect("]");
  return CallOf("list_transform", std::move(list), LambdaOf(parameters, std::move(element)));
}

}  // namespace quern::internal::sql
