// Expressions as the catalog stores them.
#include "base/error.h"
#include "base/stack.h"
#include "column/serialize.h"
#include "function/call.h"

namespace quern::internal {
namespace {

ExprPtr ReadExprAtDepth(ByteReader& in, uint32_t depth) {
  CheckStack();
  in.Expect(depth <= kMaxExprDepth, "an expression nests too deep");
  const auto kind = in.Fixed<Expr::Kind>();
  if (kind == Expr::Kind::kConstant) return MakeConstant(ReadDatum(in));
  const Type type = ReadType(in);
  if (kind == Expr::Kind::kColumn) return MakeColumn(static_cast<ColumnId>(in.Varint()), type);
  in.Expect(kind == Expr::Kind::kCall, "an expression is of no known kind");
  const std::string_view name = in.Text();
  std::vector<ExprPtr> args;
  for (size_t left = in.Count(); left > 0; --left) args.push_back(ReadExprAtDepth(in, depth + 1));
  return RemakeCall(name, type, std::move(args));
}

}  // namespace

void WriteExpr(const Expr& expr, ByteWriter& out) {
  CheckStack();
  out.Fixed(expr.kind);
  if (expr.is_constant()) return WriteDatum(expr.constant, out);
  WriteType(expr.type, out);
  if (expr.is_column()) return out.Varint(expr.column);
  if (expr.function->from_host) {
    Fail(ErrorCode::kInvalid, Quoted(expr.function->name),
         " is this program's own function, so it cannot be part of a stored definition");
  }
  out.Text(expr.function->name);
  out.Varint(expr.args.size());
  for (const ExprPtr& arg : expr.args) WriteExpr(*arg, out);
}

ExprPtr ReadExpr(ByteReader& in) { return ReadExprAtDepth(in, 1); }

}  // namespace quern::internal
