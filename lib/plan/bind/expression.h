// Gives expressions their types, and their names a meaning.
#pragma once

#include "function/lambda.h"
#include "plan/bind/deferred_columns.h"
#include "plan/bind/stars.h"

namespace quern::internal::bind {

inline constexpr Uses kAggregates = 1;
inline constexpr Uses kWindows = 2;
inline constexpr Uses kUnnests = 4;

struct Clause {
  std::string_view name;
  Uses allowed = 0;
};

inline constexpr Clause kSelectList = {"the select list", kAggregates | kWindows | kUnnests};

// One column of a select list.
struct Item {
  ExprPtr expr;
  std::string name;
  bool aliased = false;
  Uses uses = 0;
};

// Binds the expressions of one SELECT, or of something simpler.
class ExpressionBinder {
 public:
  ExpressionBinder(Binding& binding, const Scope& scope,
                   std::span<const sql::NamedWindow> windows = {})
      : binding_(binding), scope_(scope), named_windows_(windows) {}

  ExprPtr Bind(const sql::Expr& expr, Clause clause);
  // Of the type BOOLEAN.
  ExprPtr BindCondition(const sql::Expr& expr, Clause clause);
  // Like BindCondition, for the WHERE of a query. In a plan for the cache, conditions with
  // parameters become placeholders (see late_conditions.h).
  ExprPtr BindWhere(const sql::Expr& condition);
  // Binds the condition of a placeholder. `names` are what its column names meant when the plan was
  // made.
  ExprPtr BindAgain(const sql::Expr& test, std::span<const ExprPtr> names);
  // Calls `bind`, and again for each further column if what it binds has COLUMNS.
  void ExpandColumns(absl::FunctionRef<void(const ColumnExpansion&)> bind);
  // What the expression that was bound last holds.
  Uses uses() const { return uses_; }

  // From now on a name that is no column may be an alias among these, which may still grow.
  void SeeAliases(std::vector<Item>& items) { items_ = &items; }
  // From now on the alias of an aggregate hides a column of its name, unless that is in `keys`.
  void SeeGroups(const std::vector<ExprPtr>& keys) { keys_ = &keys; }

  // Returns an expression that computes `value` only once, for a value that is used in several
  // places and must be the same in each.
  ExprPtr Once(ExprPtr value);

  DeferredColumns& deferred() { return deferred_; }

 private:
  class Within;

  struct LambdaParameter {
    std::string_view name;
    ExprPtr value;
    // Where the lambda is. An aggregate inside the lambda cannot see the parameter.
    std::string_view clause;
  };

  ExprPtr Bind(const sql::Expr& expr);
  ExprPtr BindNode(const sql::Expr& expr);
  std::vector<ExprPtr> BindEach(std::span<const sql::Expr> exprs);
  ExprPtr AsCondition(ExprPtr value, std::string_view place);
  void Use(Uses uses, std::string_view what);

  ExprPtr BindName(const sql::ColumnName& name);
  Item* FindAlias(const sql::ColumnName& name, const NamedColumn* column) const;
  ExprPtr BindShorthand(const sql::Shorthand& shorthand);
  ExprPtr BindRowComparison(const sql::Call& call);
  ExprPtr BindSubquery(const sql::Subquery& subquery);

  // lambdas.cc
  ExprPtr BindLambdaCall(const sql::Call& call);
  Lambda BindLambda(const sql::Lambda& written, std::string_view function,
                    std::initializer_list<Type> types);
  // Null if the name is not of a lambda's parameter, or of a member of one.
  ExprPtr FindLambdaParameter(const sql::ColumnName& name) const;

  // macros.cc
  ExprPtr BindMacroCall(const sql::Call& call, std::span<const sql::Macro> overloads);
  // Null if the name is not of a macro's argument, or of a member of one.
  ExprPtr FindMacroArgument(const sql::ColumnName& name);
  // Where names are looked up.
  const Scope& names() const { return macro_ != nullptr ? *macro_ : scope_; }

  // stars.cc
  ExprPtr BindStarColumn(const StarColumn& column);
  ExprPtr BindColumns(const sql::Columns& columns);
  void UnpackColumns(const sql::Columns& columns, std::vector<ExprPtr>& values);

  // late_conditions.cc
  ExprPtr BindOrRecallName(const sql::ColumnName& name);

  // calls.cc
  ExprPtr BindCall(const sql::Call& call);
  ExprPtr BindScalar(const sql::Call& call);
  ExprPtr Call(std::string_view name, std::vector<ExprPtr> args);
  ExprPtr BindOtherCall(const sql::Call& call);
  ExprPtr BindAggregateCall(const sql::Call& call);
  AggregateCall BindAggregateArguments(const sql::Call& call);
  ExprPtr BindGrouping(const sql::Call& call);
  ExprPtr BindUnnest(const sql::Call& call);

  // windows.cc
  ExprPtr BindWindowCall(const sql::Call& call);
  const sql::Frame* BindWindow(const sql::Window& window, std::span<const sql::NamedWindow> known,
                               WindowNode& node);

  Binding& binding_;
  const Scope& scope_;
  const std::span<const sql::NamedWindow> named_windows_;
  std::vector<Item>* items_ = nullptr;
  const std::vector<ExprPtr>* keys_ = nullptr;
  DeferredColumns deferred_;
  Clause clause_;
  Uses uses_ = 0;
  const Scope* macro_ = nullptr;  // Set while the body of a macro is bound.
  std::optional<ColumnExpansion> expansion_;
  std::vector<LambdaParameter> lambda_parameters_;  // The innermost lambda's are last.
  std::optional<std::vector<ExprPtr>> names_bound_;
  std::span<const ExprPtr> names_given_;
};

// Narrows what is allowed while the arguments of something are bound.
class ExpressionBinder::Within {
 public:
  Within(ExpressionBinder& binder, Clause clause) : binder_(binder), outer_(binder.clause_) {
    binder.clause_ = {clause.name, clause.allowed & outer_.allowed};
  }
  Within(const Within&) = delete;
  Within& operator=(const Within&) = delete;
  ~Within() { binder_.clause_ = outer_; }

 private:
  ExpressionBinder& binder_;
  const Clause outer_;
};

// Compares two lists of one length, field by field.
ExprPtr CompareFields(std::string_view comparison, std::span<const ExprPtr> left,
                      std::span<const ExprPtr> right);

// Whether it is the name of an operator such as = or <, or of IN.
bool IsComparison(std::string_view name);

// Of values that are compared, which are bound from `written`. If one is a REAL, reads a literal
// such as 1e-3, or a parameter, as the REAL that it would be stored as.
void ReadLiteralsAsReals(std::span<const sql::Expr> written, std::span<ExprPtr> values);

// While a statement is only described: if `value` is a parameter, it is expected to have this type.
ExprPtr Expecting(Binding& binding, ExprPtr value, Type type);

// json.key
ExprPtr JsonMember(ExprPtr json, std::string_view key);

// Throws for ORDER BY 'name' and the like, which would order nothing. NULL and integers pass.
void RefuseOrderByLiteral(const sql::Expr& key);

// For an UnnestNode.
Computed ElementsOf(Binding& binding, ExprPtr list);

// Functions that only the binder knows, such as row_number and unnest.
bool IsWindowFunction(std::string_view name);
std::vector<std::string> BinderFunctionNames();
// Of any kind, but for the table functions that the environment has.
bool IsBuiltInFunction(std::string_view name);

}  // namespace quern::internal::bind
