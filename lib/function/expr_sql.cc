// Expressions as SQL text.
#include <algorithm>

#include "base/stack.h"
#include "base/text.h"
#include "function/call.h"
#include "function/lambda.h"

namespace quern::internal {
namespace {

// Loosest first. An operand is put in parentheses unless it binds more tightly than its operator.
enum class Binding { kNone, kOr, kAnd, kNot, kComparison, kBits, kSum, kProduct, kSign, kAtom };

struct InfixOperator {
  std::string_view name;
  std::string_view sql;
  Binding binding;
};

constexpr InfixOperator kInfixOperators[] = {
    {"or", "OR", Binding::kOr},
    {"and", "AND", Binding::kAnd},
    {"=", "=", Binding::kComparison},
    {"<>", "<>", Binding::kComparison},
    {"<", "<", Binding::kComparison},
    {"<=", "<=", Binding::kComparison},
    {">", ">", Binding::kComparison},
    {">=", ">=", Binding::kComparison},
    {"is_distinct", "IS DISTINCT FROM", Binding::kComparison},
    {"like", "LIKE", Binding::kComparison},
    {"ilike", "ILIKE", Binding::kComparison},
    {"||", "||", Binding::kBits},
    {"&", "&", Binding::kBits},
    {"|", "|", Binding::kBits},
    {"<<", "<<", Binding::kBits},
    {">>", ">>", Binding::kBits},
    {"+", "+", Binding::kSum},
    {"-", "-", Binding::kSum},
    {"*", "*", Binding::kProduct},
    {"/", "/", Binding::kProduct},
    {"//", "//", Binding::kProduct},
    {"%", "%", Binding::kProduct},
};

std::string ConstantAsSql(const Datum& value) {
  const Type type = value.type();
  std::string text = value.ToString();
  if (value.is_null() || type == TypeId::kBoolean) return text;
  if (IsNumber(type) && (!IsFloat(type) || std::isfinite(value.as<double>()))) {
    return type == TypeId::kReal ? Concat("CAST(", text, " AS REAL)")
           : IsFloat(type) && text.find('e') == std::string::npos ? text + "e0"
                                                                  : text;
  }
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  quoted += '\'';
  if (type == TypeId::kVarchar) return quoted;
  if (IsTime(type) || type == TypeId::kTime || type == TypeId::kInterval)
    return Concat(type, " ", quoted);
  return Concat("CAST(", quoted, " AS ", type, ")");
}

class SqlWriter {
 public:
  explicit SqlWriter(ColumnNamer name_of, size_t outer_parameters = 0)
      : name_of_(name_of), outer_parameters_(outer_parameters) {}

  void Write(const Expr& expr, Binding within = Binding::kNone) {
    const size_t start = text.size();
    if (WriteBare(expr) > within) return;
    text.insert(start, 1, '(');
    text += ')';
  }

  std::string text;

 private:
  Binding WriteBare(const Expr& expr) {
    CheckStack();
    if (expr.is_column()) {
      text += name_of_(expr.column);
      return Binding::kAtom;
    }
    if (expr.is_constant()) {
      const std::string constant = ConstantAsSql(expr.constant);
      text += constant;
      return constant.starts_with('-') ? Binding::kSign : Binding::kAtom;
    }
    const auto* infix = std::ranges::find(kInfixOperators, std::string_view(expr.function->name),
                                          &InfixOperator::name);
    if (infix != std::end(kInfixOperators)) return WriteInfix(expr, *infix);
    if (expr.Calls("not")) return WriteNot(*expr.args[0]);
    if (expr.Calls("is_null") || expr.Calls("in")) return WriteTest(expr, "");
    if (expr.Calls("negate")) {
      text += '-';
      Write(*expr.args[0], Binding::kSign);
      return Binding::kSign;
    }
    if (expr.Calls("case")) {
      WriteCase(expr.args);
    } else if (TakesLambda(expr.function->name)) {
      WriteLambdaCall(expr);
    } else if (const std::optional<CastMode> mode = ModeOfCast(expr.function->name)) {
      text += mode == CastMode::kTry ? "TRY_CAST(" : "CAST(";
      Write(*expr.args[0]);
      text += Concat(" AS ", expr.type, ")");
    } else {
      text += expr.function->name;
      WriteList(expr.args);
    }
    return Binding::kAtom;
  }

  Binding WriteInfix(const Expr& call, const InfixOperator& infix) {
    for (size_t i = 0; i < call.args.size(); ++i) {
      const bool is_escape = i == 2 && infix.binding == Binding::kComparison;
      if (i > 0) text += Concat(" ", is_escape ? "ESCAPE" : infix.sql, " ");
      Write(*call.args[i], infix.binding);
    }
    return infix.binding;
  }

  Binding WriteNot(const Expr& operand) {
    if (operand.Calls("is_null") || operand.Calls("in")) return WriteTest(operand, "NOT ");
    text += "NOT ";
    Write(operand, Binding::kNot);
    return Binding::kNot;
  }

  Binding WriteTest(const Expr& test, std::string_view negation) {
    Write(*test.args[0], Binding::kComparison);
    if (test.Calls("is_null")) {
      text += Concat(" IS ", negation, "NULL");
    } else {
      text += Concat(" ", negation, "IN ");
      WriteList(std::span(test.args).subspan(1));
    }
    return Binding::kComparison;
  }

  void WriteCase(std::span<const ExprPtr> args) {
    text += "CASE";
    for (size_t i = 0; i < args.size(); ++i) {
      text += i + 1 == args.size() ? " ELSE " : i % 2 == 0 ? " WHEN " : " THEN ";
      Write(*args[i]);
    }
    text += " END";
  }

  // The parameters are x1, x2 and so on, counted through nested lambdas.
  void WriteLambdaCall(const Expr& expr) {
    const LambdaCall call(expr.function->name, expr.args);
    std::vector<std::string> names;
    for (size_t i = 1; i <= call.parameters; ++i)
      names.push_back(Concat("x", outer_parameters_ + i));
    const std::string parameters = Join(names, ", ");
    for (const ExprPtr& capture : call.captures) {
      SqlWriter writer(name_of_, outer_parameters_);
      writer.Write(*capture, Binding::kSign);
      names.push_back(std::move(writer.text));
    }
    const auto name_in_body = [&names](ColumnId column) { return names[column]; };
    SqlWriter body(name_in_body, outer_parameters_ + call.parameters);
    body.Write(*call.body);

    text += Concat(call.initial != nullptr ? "list_reduce" : expr.function->name.substr(1), "(");
    Write(*call.list);
    text += Concat(", lambda ", parameters, ": ", body.text);
    if (call.initial != nullptr) {
      text += ", ";
      Write(*call.initial);
    }
    text += ')';
  }

  void WriteList(std::span<const ExprPtr> items) {
    text += '(';
    for (size_t i = 0; i < items.size(); ++i) {
      if (i > 0) text += ", ";
      Write(*items[i]);
    }
    text += ')';
  }

  ColumnNamer name_of_;
  size_t outer_parameters_;  // Of the lambdas around what is written.
};

}  // namespace

std::string ToSql(const Expr& expr, ColumnNamer name_of) {
  SqlWriter writer(name_of);
  writer.Write(expr);
  return std::move(writer.text);
}

}  // namespace quern::internal
