#include "plan/bind/expression.h"

#include <algorithm>

#include "plan/bind/parameter_types.h"
#include "plan/bind/quantified.h"
#include "plan/bind/queries.h"
#include "sql/error_offset.h"

namespace quern::internal::bind {
namespace {

// The parameter of `x = ANY (?)`, which the parser makes the query `SELECT unnest(?)`, or null.
const sql::Parameter* UnnestedParameter(const sql::Query& query) {
  const auto* select = std::get_if<sql::Select>(&query.body);
  const auto* call = select != nullptr ? select->items[0].expr.As<sql::Call>() : nullptr;
  return call != nullptr && call->name == "unnest" && call->args.size() == 1
             ? call->args[0].As<sql::Parameter>()
             : nullptr;
}

// While a statement is only described: a parameter has the type of the field it is compared with.
void ExpectFieldsAlike(Binding& binding, std::span<ExprPtr> left, std::span<ExprPtr> right) {
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    left[i] = Expecting(binding, left[i], right[i]->type);
    right[i] = Expecting(binding, right[i], left[i]->type);
  }
}

}  // namespace

ExprPtr Expecting(Binding& binding, ExprPtr value, Type type) {
  if (ParameterTypes* types = binding.environment().parameter_types()) types->Expect(value, type);
  return value;
}

ExprPtr ExpressionBinder::Bind(const sql::Expr& expr, Clause clause) {
  clause_ = clause;
  uses_ = 0;
  ExprPtr bound = Bind(expr);
  // Aliases and shorthands can make an expression much larger than its text.
  binding_.CountSteps(bound->nodes - 1);
  return bound;
}

ExprPtr ExpressionBinder::BindCondition(const sql::Expr& expr, Clause clause) {
  return sql::AtOffset(expr.offset, [&] { return AsCondition(Bind(expr, clause), clause.name); });
}

ExprPtr ExpressionBinder::AsCondition(ExprPtr value, std::string_view place) {
  value = Expecting(binding_, std::move(value), TypeId::kBoolean);
  ExprPtr condition = IsInteger(value->type) ? MakeCast(value, TypeId::kBoolean)
                                             : MakeImplicitCast(value, TypeId::kBoolean);
  if (condition == nullptr)
    Invalid(place, " needs a BOOLEAN, not ", value->type, "; compare it with something");
  return condition;
}

void ExpressionBinder::Use(Uses uses, std::string_view what) {
  const Uses refused = uses & ~clause_.allowed;
  if (refused != 0) {
    const bool in_where = clause_.name == "WHERE";
    const char* advice = (refused & kWindows) != 0
                             ? (in_where ? "; use QUALIFY" : "; use a subquery")
                         : in_where && refused == kAggregates ? "; use HAVING"
                                                              : "; use a subquery";
    Invalid(what, " cannot be in ", clause_.name, advice);
  }
  uses_ |= uses;
}

ExprPtr ExpressionBinder::Once(ExprPtr value) {
  if (IsDeterministic(*value)) return value;
  if (items_ == nullptr || !lambda_parameters_.empty())
    Invalid("a random value cannot be tested with BETWEEN or CASE in ",
            lambda_parameters_.empty() ? clause_.name : "a lambda", "; use < or >");
  const auto [id, expr] = binding_.Compute(std::move(value));
  deferred_.random_values.emplace(id, expr);
  return binding_.Reference(id);
}

ExprPtr ExpressionBinder::Bind(const sql::Expr& expr) {
  return sql::AtOffset(expr.offset, [&] { return BindNode(expr); });
}

ExprPtr ExpressionBinder::BindNode(const sql::Expr& expr) {
  const Binding::DepthGuard depth_guard(binding_, 1);
  binding_.CountSteps(1);
  if (const auto* name = expr.As<sql::ColumnName>()) {
    ExprPtr parameter = FindLambdaParameter(*name);
    return parameter != nullptr ? std::move(parameter) : BindOrRecallName(*name);
  }
  if (const auto* literal = expr.As<sql::Literal>()) return MakeConstant(literal->value);
  if (const auto* call = expr.As<sql::Call>()) return BindCall(*call);
  if (const auto* shorthand = expr.As<sql::Shorthand>()) return BindShorthand(*shorthand);
  if (const auto* subquery = expr.As<sql::Subquery>()) return BindSubquery(*subquery);
  if (const auto* columns = expr.As<sql::Columns>()) return BindColumns(*columns);
  if (const auto* cast = expr.As<sql::Cast>()) {
    return MakeCast(Expecting(binding_, Bind(*cast->value), cast->type), cast->type,
                    cast->is_try ? CastMode::kTry : CastMode::kExplicit);
  }
  if (const auto* parameter = expr.As<sql::Parameter>()) {
    ParameterTypes* types = binding_.environment().parameter_types();
    return types != nullptr ? types->Placeholder(parameter->index)
                            : MakeConstant(binding_.environment().Parameter(parameter->index));
  }
  Invalid(expr.As<sql::Star>() != nullptr
              ? "* stands only by itself in a select list, or in count(*)"
              : "DEFAULT stands only for a whole value in INSERT, UPDATE or MERGE");
}

std::vector<ExprPtr> ExpressionBinder::BindEach(std::span<const sql::Expr> exprs) {
  std::vector<ExprPtr> bound;
  bound.reserve(exprs.size());
  for (const sql::Expr& expr : exprs) {
    if (const auto* columns = expr.As<sql::Columns>(); columns != nullptr && columns->unpacked) {
      UnpackColumns(*columns, bound);
    } else {
      bound.push_back(Bind(expr));
    }
  }
  return bound;
}

Item* ExpressionBinder::FindAlias(const sql::ColumnName& name, const NamedColumn* column) const {
  if (items_ == nullptr || !name.table.empty()) return nullptr;
  if (column != nullptr && (keys_ == nullptr || (clause_.allowed & kAggregates) == 0))
    return nullptr;
  const auto item = std::ranges::find_if(*items_, [&](const Item& candidate) {
    return candidate.aliased && SameName(candidate.name, name.column);
  });
  if (item == items_->end()) return nullptr;
  if (column == nullptr) return &*item;
  const bool is_key = std::ranges::any_of(
      *keys_, [&](const ExprPtr& key) { return key->is_column() && key->column == column->id; });
  return (item->uses & kAggregates) != 0 && !is_key ? &*item : nullptr;
}

ExprPtr ExpressionBinder::BindName(const sql::ColumnName& name) {
  if (ExprPtr argument = FindMacroArgument(name)) return argument;
  if (macro_ != nullptr) macro_->FailToFind(name);
  binding_.CountSteps((scope_.columns.size() + (items_ != nullptr ? items_->size() : 0)) / 128);
  const NamedColumn* column = scope_.FindHere(name);
  if (Item* item = FindAlias(name, column)) {
    item->expr = Once(item->expr);
    // What is unnested is one column of the rows, wherever its alias is used.
    if (const Uses uses = item->uses & ~kUnnests; uses != 0) {
      Use(uses, Concat(Quoted(item->name), ", which is ",
                       (uses & kWindows) != 0 ? "a window," : "an aggregate,"));
    }
    return item->expr;
  }
  if (column == nullptr) column = scope_.Find(name);
  if (column != nullptr) return binding_.Reference(column->id);
  if (name.table.empty()) {
    // These words are not reserved, so a column of such a name comes first.
    if (SameName(name.column, "localtimestamp")) return binding_.Now();
    if (SameName(name.column, "current_time") || SameName(name.column, "localtime")) {
      return MakeCast(binding_.Now(), TypeId::kTime);
    }
    for (const char* word : {"current_user", "session_user", "current_schema", "current_catalog"}) {
      const auto* macro = SameName(name.column, word) ? binding_.FindMacro(word) : nullptr;
      if (macro != nullptr) return BindMacroCall({word}, *macro);
    }
  } else {
    // With no such table, the first name may be that of some JSON.
    const sql::ColumnName first = {.column = name.table};
    if (scope_.Find(first) != nullptr || FindAlias(first, nullptr) != nullptr) {
      ExprPtr json = BindName(first);
      if (json->type == TypeId::kJson) return JsonMember(std::move(json), name.column);
    }
  }
  std::vector<std::string> aliases;
  for (const Item& item : items_ != nullptr ? std::span(*items_) : std::span<const Item>()) {
    if (item.aliased) aliases.push_back(item.name);
  }
  scope_.FailToFind(name, std::move(aliases));
}

ExprPtr ExpressionBinder::BindShorthand(const sql::Shorthand& shorthand) {
  if (shorthand.kind == sql::Shorthand::Kind::kRow) {
    Invalid(
        "values in parentheses, as in (a, b), can only be compared with others; a list is [a, b]");
  }
  std::vector<ExprPtr> args = BindEach(shorthand.args);
  if (args.size() != shorthand.args.size())
    Invalid("*COLUMNS(...) stands only among the arguments of a call");
  const ExprPtr value = Once(args[0]);
  if (shorthand.kind == sql::Shorthand::Kind::kAnyOf) {
    std::vector<ExprPtr> tests;
    for (size_t i = 1; i < args.size(); ++i) {
      args[i] = Expecting(binding_, args[i], TypeId::kVarchar);
      tests.push_back(CompareFields(shorthand.comparison, {&value, 1}, {&args[i], 1}));
    }
    return tests.size() == 1 ? tests[0] : Call("or", std::move(tests));
  }
  std::vector<ExprPtr> compared = args;
  ReadLiteralsAsReals(shorthand.args, compared);
  if (shorthand.kind == sql::Shorthand::Kind::kBetween) {
    return Call("and", {Call(">=", {value, compared[1]}), Call("<=", {value, compared[2]})});
  }
  for (size_t i = 1; i + 1 < args.size(); i += 2) args[i] = Call("=", {value, compared[i]});
  args.erase(args.begin());
  return Call("case", std::move(args));
}

void ReadLiteralsAsReals(std::span<const sql::Expr> written, std::span<ExprPtr> values) {
  const auto is_real = [](const ExprPtr& value) {
    return value->type == TypeId::kReal || value->type == Type::List(TypeId::kReal);
  };
  // The first value is compared with each of the others.
  if (values.size() < 2 || values.size() != written.size() ||
      !(is_real(values[0]) || (values.size() == 2 && is_real(values[1])))) {
    return;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_literal =
        written[i].As<sql::Literal>() != nullptr || written[i].As<sql::Parameter>() != nullptr;
    if (!is_literal || values[i]->type != TypeId::kDouble) continue;
    ExprPtr real = MakeCast(values[i], TypeId::kReal, CastMode::kTry);
    // A number beyond the range of a REAL, at either end, stays as it is.
    if (!real->constant.is_null() && real->constant.as<double>() != 0) values[i] = std::move(real);
  }
}

ExprPtr JsonMember(ExprPtr json, std::string_view key) {
  return MakeCall("$member", {std::move(json), MakeConstant(Datum::Varchar(key))});
}

void RefuseOrderByLiteral(const sql::Expr& key) {
  const auto* literal = key.As<sql::Literal>();
  if (literal == nullptr || literal->value.is_null() || IsInteger(literal->value.type())) return;
  Invalid("ORDER BY the constant ", Quoted(literal->value.ToString()),
          " would order nothing; a column's name stands bare or in double quotes");
}

ExprPtr CompareFields(std::string_view comparison, std::span<const ExprPtr> left,
                      std::span<const ExprPtr> right) {
  if (left.size() != right.size()) {
    Invalid("cannot compare ", left.size(), left.size() == 1 ? " value" : " values", " with ",
            right.size());
  }
  const auto compare = [&](std::string_view how, size_t i) {
    return MakeCall(how, {left[i], right[i]});
  };
  if (comparison.ends_with("like") && left.size() > 1) Invalid("LIKE takes one value, not a row");
  if (comparison.starts_with("not ")) return MakeCall("not", {compare(comparison.substr(4), 0)});
  if (left.size() == 1) return compare(comparison, 0);
  if (comparison == "=" || comparison == "<>" || comparison == "is_distinct") {
    std::vector<ExprPtr> fields;
    for (size_t i = 0; i < left.size(); ++i) fields.push_back(compare(comparison, i));
    return MakeCall(comparison == "=" ? "and" : "or", std::move(fields));
  }
  // The first fields that differ decide.
  ExprPtr rest = compare(comparison, left.size() - 1);
  for (size_t i = left.size() - 1; i-- > 0;) {
    rest = MakeCall(
        "or", {compare(comparison.substr(0, 1), i), MakeCall("and", {compare("=", i), rest})});
  }
  return rest;
}

ExprPtr ExpressionBinder::BindRowComparison(const sql::Call& call) {
  std::vector<ExprPtr> left = BindEach(call.args[0].Fields());
  std::vector<std::vector<ExprPtr>> others;
  for (const sql::Expr& other : std::span(call.args).subspan(1)) {
    ExpectFieldsAlike(binding_, left, others.emplace_back(BindEach(other.Fields())));
  }
  return call.name == "in" ? RowInList(left, others) : CompareFields(call.name, left, others[0]);
}

ExprPtr ExpressionBinder::BindSubquery(const sql::Subquery& subquery) {
  if (binding_.purpose() != Binding::Purpose::kRun) {
    Invalid(binding_.purpose() == Binding::Purpose::kRollup ? "a rollup" : "a default",
            " cannot have a subquery");
  }
  if (!lambda_parameters_.empty()) {
    Fail(ErrorCode::kUnsupported,
         "a lambda cannot have a subquery, ANY or ALL; use list_contains, or unnest the list");
  }
  DeferredSubquery pending = {subquery.kind, BindRelation(binding_, *subquery.query, names())};
  pending.selected = clause_.name == kSelectList.name;
  if (subquery.kind == sql::Subquery::Kind::kAny) {
    std::vector<ExprPtr> compared = BindEach(subquery.value->Fields());
    std::vector<ExprPtr> candidates = pending.rows.Values(binding_);
    if (ParameterTypes* types = binding_.environment().parameter_types()) {
      ExpectFieldsAlike(binding_, compared, candidates);
      const sql::Parameter* list = UnnestedParameter(*subquery.query);
      if (list != nullptr && compared.size() == 1 && compared[0]->type != TypeId::kNull) {
        types->Expect(list->index, Type::List(compared[0]->type));
      }
    }
    pending.test = CompareFields(subquery.comparison, compared, candidates);
    ReduceToExtremes(binding_, pending, subquery.comparison, compared, scope_);
  }
  const bool is_scalar = subquery.kind == sql::Subquery::Kind::kScalar;
  if (is_scalar && pending.rows.columns.size() != 1) {
    Invalid("a subquery that stands for a value has one column, not ", pending.rows.columns.size());
  }
  const ColumnId id =
      is_scalar ? pending.rows.columns[0].id : binding_.AddColumn("found", TypeId::kBoolean);
  std::optional<DeferredSubquery> other_half = SplitInequality(binding_, pending);
  deferred_.subqueries.emplace(id, std::move(pending));
  if (!other_half) return binding_.Reference(id);
  const ColumnId other_id = binding_.AddColumn("found", TypeId::kBoolean);
  deferred_.subqueries.emplace(other_id, *std::move(other_half));
  return MakeCall("or", {binding_.Reference(id), binding_.Reference(other_id)});
}

}  // namespace quern::internal::bind
