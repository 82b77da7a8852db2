// Calls of macros. The arguments are bound where the call is, and the body sees only those.
#include <algorithm>

#include "plan/bind/json_tables.h"
#include "plan/bind/queries.h"
#include "plan/traverse.h"
#include "sql/parser.h"

namespace quern::internal {
namespace bind {
namespace {

// The arguments of one call: those by position, which have no name, and then those by name.
using GivenArguments = std::vector<MacroArgument>;

// In the order of the parameters. Nothing if the call does not fit this overload.
std::optional<std::vector<MacroArgument>> MatchArguments(Binding& binding, const sql::Macro& macro,
                                                         const GivenArguments& given) {
  const std::vector<sql::Macro::Parameter>& parameters = macro.parameters;
  if (given.size() > parameters.size()) return std::nullopt;
  std::vector<MacroArgument> arguments(parameters.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const auto is_it = [&](const auto& parameter) {
      return SameName(parameter.name, given[i].name);
    };
    const size_t position =
        given[i].name.empty() ? i : std::ranges::find_if(parameters, is_it) - parameters.begin();
    if (position == parameters.size() || arguments[position].value != nullptr) return std::nullopt;
    arguments[position] = given[i];
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto& [name, type, default_value] = parameters[i];
    ExprPtr& value = arguments[i].value;
    if (value == nullptr && default_value) {
      value = MakeConstant(BindValue(binding, *default_value, "the default of a parameter"));
    }
    if (value != nullptr && type) value = MakeImplicitCast(value, *type);
    if (value == nullptr) return std::nullopt;
    arguments[i].name = name;
  }
  return arguments;
}

std::string SignatureOfMacro(const sql::Macro& macro) {
  std::vector<std::string> parts;
  for (const auto& [name, type, default_value] : macro.parameters) {
    parts.push_back(Concat(name, type ? Concat(" ", *type) : "", default_value ? " := ..." : ""));
  }
  return Concat("(", Join(parts, ", "), ")");
}

struct MacroCall {
  const sql::Macro& macro;
  std::vector<MacroArgument> arguments;
};

// The first overload that takes the arguments.
MacroCall ChooseOverload(Binding& binding, std::string_view name,
                         std::span<const sql::Macro> overloads, const GivenArguments& given,
                         bool in_from) {
  std::vector<std::string> signatures;
  for (const sql::Macro& macro : overloads) {
    binding.CountSteps(1 + macro.parameters.size());
    if ((macro.query != nullptr) != in_from) continue;
    if (auto arguments = MatchArguments(binding, macro, given))
      return {macro, *std::move(arguments)};
    signatures.push_back(SignatureOfMacro(macro));
  }
  if (signatures.empty()) {
    Invalid("the macro ", Quoted(name),
            in_from ? " gives a value, so it cannot stand in FROM"
                    : " gives a table, so it stands in FROM");
  }
  std::vector<std::string> types;
  for (const MacroArgument& argument : given) {
    types.push_back(
        Concat(argument.name, argument.name.empty() ? "" : " := ", argument.value->type));
  }
  Invalid("the macro ", Quoted(name), " takes ", Join(signatures, " or "), ", not (",
          Join(types, ", "), ")");
}

// A random WITH query of the body is run once for each call, since the arguments may differ.
auto BindMacroBody(Binding& binding, const auto& bind) {
  std::vector<Binding::FixedRows> fixed_outside = std::exchange(binding.fixed_rows(), {});
  auto bound = bind();
  binding.fixed_rows() = std::move(fixed_outside);
  return bound;
}

// Binds the body with NULL for each argument. Only a name that is missing counts as a mistake,
// since anything else may be right for the arguments of a real call.
void CheckNamesOfMacro(const sql::Macro& macro, Environment& environment) {
  Binding binding(environment);
  std::vector<MacroArgument> arguments;
  for (const auto& [name, type, default_value] : macro.parameters) {
    if (default_value) BindValue(binding, *default_value, "the default of a parameter");
    arguments.push_back({name, NullConstant(type.value_or(Type()))});
  }
  const Scope body = {.arguments = arguments, .is_macro = true};
  try {
    if (macro.query != nullptr) {
      BindRelation(binding, *macro.query, body);
    } else {
      const Scope inside = {.outer = &body};
      ExpressionBinder(binding, inside).Bind(*macro.value, kSelectList);
    }
  } catch (const UnknownName&) {
    throw;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kInternal) throw;
  }
}

}  // namespace

const std::vector<sql::Macro>* Binding::FindMacro(std::string_view name) {
  std::optional<std::string> sql = environment_.FindMacro(name, sees_temporary());
  if (!sql) return nullptr;
  CountSteps(sql->size() / 16);
  const auto [entry, is_new] = macros_.try_emplace({std::string(name), *sql});
  if (is_new) entry->second = sql::ParseMacros(*sql);
  return &entry->second;
}

std::vector<std::pair<std::string, std::string>> Binding::UsedMacros() const {
  std::vector<std::pair<std::string, std::string>> used;
  for (const auto& [definition, overloads] : macros_) used.push_back(definition);
  return used;
}

ExprPtr ExpressionBinder::BindMacroCall(const sql::Call& call,
                                        std::span<const sql::Macro> overloads) {
  if (call.clauses != nullptr) {
    Invalid(Quoted(call.name), " is a macro, so it takes no DISTINCT, ORDER BY, FILTER or OVER");
  }
  const Binding::DepthGuard depth_guard(binding_, 2);
  GivenArguments given;
  const auto add = [&](std::string_view name, const sql::Expr& written) {
    const Uses before = std::exchange(uses_, 0);
    for (ExprPtr& value : BindEach({&written, 1})) {
      const bool is_deferred = deferred_.IsNeededBy(*value);
      given.push_back({name, std::move(value), uses_, is_deferred});
    }
    uses_ |= before;
  };
  for (const sql::Expr& argument : call.args) add("", argument);
  for (const auto& [name, value] : call.named_args) add(name, value);
  const MacroCall chosen = ChooseOverload(binding_, call.name, overloads, given, /*in_from=*/false);

  const Scope body = {.outer = &names(), .arguments = chosen.arguments, .is_macro = true};
  const Scope* const outer_macro = std::exchange(macro_, &body);
  // The body cannot name the parameters of a lambda around the call, but is still within it.
  const std::vector<LambdaParameter> lambda_parameters = lambda_parameters_;
  for (LambdaParameter& parameter : lambda_parameters_) parameter.name = {};
  ExprPtr value = BindMacroBody(binding_, [&] { return Bind(*chosen.macro.value); });
  lambda_parameters_ = lambda_parameters;
  macro_ = outer_macro;
  return value;
}

ExprPtr ExpressionBinder::FindMacroArgument(const sql::ColumnName& name) {
  const MacroArgument* argument =
      names().FindArgument(name.table.empty() ? name.column : name.table);
  if (argument == nullptr) return nullptr;
  if (!name.table.empty() && argument->value->type != TypeId::kJson) return nullptr;
  if (macro_ != nullptr && argument->uses != 0) {
    Use(argument->uses, Concat("the macro's argument ", Quoted(argument->name),
                               ", which has an aggregate, a window or unnest,"));
  }
  if (macro_ == nullptr && argument->is_deferred) {
    Fail(ErrorCode::kUnsupported, "the macro's argument ", Quoted(argument->name),
         " has a subquery or unnest, and is used in a subquery; compute it in FROM first");
  }
  binding_.CountSteps(argument->value->nodes);
  return name.table.empty() ? argument->value : JsonMember(argument->value, name.column);
}

Relation BindTableMacro(Binding& binding, const sql::TableCall& call,
                        std::span<const sql::Macro> overloads, const Scope& scope) {
  const std::string place = Concat("the arguments of ", call.name);
  const Scope inside = {.outer = &scope};
  GivenArguments given;
  const auto add = [&](std::string_view name, const sql::Expr& written) {
    ExpressionBinder binder(binding, inside);
    ExprPtr value = binder.Bind(written, {place});
    if (binder.deferred().IsNeededBy(*value)) {
      value = MakeConstant(BindValue(binding, written, place, scope));
    }
    given.push_back({name, std::move(value)});
  };
  for (const sql::Expr& argument : call.args) add("", argument);
  for (const auto& [name, value] : call.options) add(name, value);
  const MacroCall chosen = ChooseOverload(binding, call.name, overloads, given, /*in_from=*/true);
  const Scope body = {.outer = &scope, .arguments = chosen.arguments, .is_macro = true};
  return BindMacroBody(binding, [&] { return BindRelation(binding, *chosen.macro.query, body); });
}

}  // namespace bind

void CheckMacro(const sql::CreateMacro& statement, bool names_table_function,
                Environment& environment) {
  const std::string name = AsciiLower(statement.name);
  if (names_table_function || name == "kept_events" || bind::IsBuiltInFunction(name) ||
      bind::IsJsonTable(name)) {
    bind::Invalid(Quoted(statement.name), " is a built-in function; give the macro another name");
  }
  for (const sql::Macro& macro : sql::ParseMacros(statement.sql)) {
    bind::CheckNamesOfMacro(macro, environment);
  }
}

}  // namespace quern::internal
