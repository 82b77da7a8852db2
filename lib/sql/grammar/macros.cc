// The definitions of macros.
#include <algorithm>

#include "base/text.h"
#include "sql/grammar/grammar.h"
#include "sql/parser.h"

namespace quern::internal::sql {
namespace {

std::vector<Macro::Parameter> ReadMacroParameters(TokenStream& in) {
  std::vector<Macro::Parameter> parameters;
  in.Expect("(");
  if (in.Accept(")")) return parameters;
  do {
    const Token first = in.token();
    Macro::Parameter parameter = {in.Name("the name of a parameter")};
    if (in.At(Token::Kind::kWord)) parameter.type = ReadType(in);
    if (in.Accept(":=") || in.Accept("=>")) parameter.default_value = ReadExpression(in);
    const auto is_same = [&](const auto& other) { return SameName(other.name, parameter.name); };
    if (parameters.size() == kMaxMacroParameters) {
      in.FailAt(first, Concat("a macro has at most ", kMaxMacroParameters, " parameters"),
                ErrorCode::kLimit);
    }
    if (std::ranges::any_of(parameters, is_same)) {
      in.FailAt(first, "the macro has two parameters of this name");
    }
    parameters.push_back(std::move(parameter));
  } while (in.Accept(","));
  in.Expect(")");
  return parameters;
}

Macro ReadMacro(TokenStream& in) {
  Macro macro = {ReadMacroParameters(in)};
  in.Expect("AS");
  if (in.Accept("TABLE")) {
    macro.query = ReadQuery(in);
  } else {
    macro.value = ReadExpression(in);
  }
  return macro;
}

}  // namespace

std::vector<Macro> ReadMacros(TokenStream& in) {
  const Token first = in.token();
  std::vector<Macro> overloads = in.List(ReadMacro);
  if (in.parameters() > 0) {
    in.FailAt(first, "a macro names its parameters after its own name, without ? or $",
              ErrorCode::kInvalid);
  }
  return overloads;
}

}  // namespace quern::internal::sql
