// Expressions as the catalog stores them.
#include "base/error.h"
#include "base/stack.h"
#include "column/serialize.h"
#include "function/call.h"
#include "function/scalars/json_path.h"

namespace quern::internal {
namespace {

// Format version 1 took values for which the format has no field. It gave the format's text, or
// NULL if a value was NULL.
ExprPtr RemakeFormatting(std::string_view name, const std::vector<ExprPtr>& args) {
  try {
    return MakeCall(name, args);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid || args.size() < 2) throw;
    std::vector<ExprPtr> nulls;
    for (const ExprPtr& arg : args) nulls.push_back(MakeCall("is_null", {arg}));
    return MakeCall("case", {MakeCall("or", std::move(nulls)), MakeNull(TypeId::kVarchar),
                             MakeCall(name, {args[0]})});
  }
}

// Format version 1 stored a key such as size() without quotes.
void QuoteKeysLikeMethods(ExprPtr& path) {
  if (!IsTextConstant(*path) || IsNullConstant(*path)) return;
  const JsonPath parsed(path->constant.as<std::string_view>());
  if (parsed.has_method()) path = MakeConstant(Datum::Varchar(parsed.Spelling().value_or("")));
}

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
  if (name == "printf" || name == "format") return RemakeFormatting(name, args);
  if (name.starts_with("json_extract") && args.size() == 2) QuoteKeysLikeMethods(args[1]);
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
