// CREATE POLICY and DROP POLICY.
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

std::string ReadTableOfPolicy(TokenStream& in) {
  in.Expect("ON");
  return ReadTableName(in);
}

}  // namespace

CreatePolicy ReadCreatePolicy(TokenStream& in, IfTaken if_taken) {
  CreatePolicy policy = {.if_taken = if_taken};
  if (if_taken == IfTaken::kFail && in.Accept("IF", "NOT")) {
    in.Expect("EXISTS");
    policy.if_taken = IfTaken::kKeep;
  }
  policy.name = in.Name("a name for the policy");
  policy.table = ReadTableOfPolicy(in);
  if (in.Accept("FOR")) in.Expect("SELECT");
  in.Expect("USING");
  in.Expect("(");
  const Token first = in.token();
  ReadExpression(in);
  if (in.parameters() > 0) in.FailAt(first, "a policy cannot have parameters", ErrorCode::kInvalid);
  policy.condition = in.TextFrom(first);
  in.Expect(")");
  return policy;
}

DropPolicy ReadDropPolicy(TokenStream& in) {
  DropPolicy drop = {.if_exists = in.Accept("IF", "EXISTS")};
  drop.name = in.Name("the name of a policy");
  drop.table = ReadTableOfPolicy(in);
  return drop;
}

}  // namespace quern::internal::sql
