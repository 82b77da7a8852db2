// VALUES, and single values such as those of LIMIT and of options.
#include <algorithm>

#include "column/vector_builder.h"
#include "function/evaluate.h"
#include "plan/bind/assignment.h"
#include "plan/bind/queries.h"

namespace quern::internal {
namespace bind {
namespace {

// The rows of VALUES. Most are constants, and go into vectors.
class ValueRows {
 public:
  ValueRows(Binding& binding, const sql::Values& values, const Scope& scope,
            std::span<const TableColumn* const> targets)
      : binding_(binding),
        rows_(values.rows),
        scope_{.outer = &scope},
        binder_(binding, scope_),
        targets_(targets) {}

  Relation Bind() {
    const size_t width = rows_[0].size();
    if (width > kMaxColumns)
      Fail(ErrorCode::kLimit, "a query has at most ", kMaxColumns, " columns");
    Batch batch = {.rows = rows_.size()};
    std::vector<std::vector<ExprPtr>> computed(width);
    Schema schema;
    for (size_t c = 0; c < width; ++c) {
      std::optional<Vector> column = PlainColumn(c);
      if (!column) {
        computed[c] = BindColumn(c);
        column = ConstantsOf(computed[c]);
      } else if (!targets_.empty()) {
        column = Assign(*column, *targets_[c]);
      }
      schema.push_back({Concat("col", c), column->type()});
      batch.columns.push_back(std::move(*column));
    }
    if (std::ranges::any_of(computed, [](const auto& column) { return !column.empty(); })) {
      return ComputeRows(batch, computed, schema);
    }
    std::vector<Batch> batches;
    for (size_t first = 0; first < batch.rows; first += kBatchRows) {
      batches.push_back(batch.Slice(first, std::min(kBatchRows, batch.rows - first)));
    }
    return RelationOf(binding_, SourceOfBatches("VALUES", std::move(schema), std::move(batches)));
  }

 private:
  // A column of literals or parameters of one type, which needs no expressions.
  std::optional<Vector> PlainColumn(size_t c) const {
    if (binding_.environment().parameter_types() != nullptr) return std::nullopt;
    std::vector<Datum> parameters;
    const auto value_at = [&](size_t row, size_t& parameter) -> const Datum& {
      const auto* literal = rows_[row][c].As<sql::Literal>();
      return literal != nullptr ? literal->value : parameters[parameter++];
    };
    Type type;
    for (size_t row = 0, parameter = 0; row < rows_.size(); ++row) {
      if (const auto* marker = rows_[row][c].As<sql::Parameter>()) {
        parameters.push_back(binding_.environment().Parameter(marker->index));
      } else if (rows_[row][c].As<sql::Literal>() == nullptr) {
        return std::nullopt;
      }
      const Type given = value_at(row, parameter).type();
      if (type == TypeId::kNull ||
          (IsInteger(type) && IsInteger(given) && given.id() > type.id())) {
        type = given;
      } else if (given != type && given != TypeId::kNull &&
                 !(IsInteger(type) && IsInteger(given))) {
        return std::nullopt;
      }
    }
    VectorBuilder column(type);
    column.Reserve(rows_.size());
    for (size_t row = 0, parameter = 0; row < rows_.size(); ++row)
      column.AddDatum(value_at(row, parameter));
    return column.Finish();
  }

  std::vector<ExprPtr> BindColumn(size_t c) {
    std::vector<ExprPtr> values;
    values.reserve(rows_.size());
    for (const std::vector<sql::Expr>& row : rows_) {
      values.push_back(targets_.empty()
                           ? binder_.Bind(row[c], {"VALUES"})
                           : BindAssignment(binding_, binder_, row[c], *targets_[c], {"VALUES"}));
    }
    if (targets_.empty()) Unify(values, Concat("column ", c + 1, " of VALUES"));
    return values;
  }

  // If all are constants, this takes them out of `values`.
  static Vector ConstantsOf(std::vector<ExprPtr>& values) {
    VectorBuilder column(values[0]->type);
    if (std::ranges::all_of(values, [](const ExprPtr& value) { return value->is_constant(); })) {
      for (const ExprPtr& value : std::exchange(values, {})) column.AddDatum(value->constant);
    }
    return column.Finish();
  }

  // Each row is a query of its own.
  Relation ComputeRows(const Batch& constants, std::span<const std::vector<ExprPtr>> computed,
                       const Schema& schema) {
    std::vector<Relation> inputs;
    for (size_t row = 0; row < rows_.size(); ++row) {
      Relation& input = inputs.emplace_back(OneRow());
      std::vector<ExprPtr> values;
      std::vector<std::string> names;
      for (size_t c = 0; c < schema.size(); ++c) {
        values.push_back(computed[c].empty() ? MakeConstant(constants.columns[c].Get(row))
                                             : computed[c][row]);
        names.push_back(schema[c].name);
        binder_.deferred().AddToPlan(binding_, input, values.back());
      }
      input.Project(binding_, std::move(values), std::move(names));
    }
    return inputs.size() == 1 ? std::move(inputs[0]) : UnionOf(binding_, std::move(inputs));
  }

  Binding& binding_;
  const std::vector<std::vector<sql::Expr>>& rows_;
  const Scope scope_;
  ExpressionBinder binder_;
  const std::span<const TableColumn* const> targets_;
};

}  // namespace

Relation BindValues(Binding& binding, const sql::Values& values, const Scope& scope,
                    std::span<const TableColumn* const> targets) {
  return ValueRows(binding, values, scope, targets).Bind();
}

Datum BindValue(Binding& binding, const sql::Expr& expr, std::string_view place,
                const Scope& scope) {
  if (const auto* literal = expr.As<sql::Literal>()) return literal->value;
  const Scope inside = {.outer = &scope};
  ExpressionBinder binder(binding, inside);
  const ExprPtr value = binder.Bind(expr, {place});
  if (value->is_constant()) return value->constant;
  Relation row = OneRow();
  binder.deferred().AddToPlan(binding, row, value);
  row.Project(binding, {value}, {"value"});
  if (scope.UsedBy(*row.plan)) Invalid(place, " cannot depend on a column");
  if (ColumnsOf(*value).empty()) return EvaluateConstant(*value);
  return binding.Run(std::move(row.plan), row.Ids()).at(0).columns[0].Get(0);
}

std::vector<NamedValue> BindOptionValues(Binding& binding, const sql::Options& options,
                                         const Scope& scope) {
  std::vector<NamedValue> values;
  for (const auto& [name, value] : options) {
    if (std::ranges::find(values, name, &NamedValue::name) != values.end()) {
      Invalid("the option ", Quoted(name), " is given twice");
    }
    const auto* word = value.As<sql::ColumnName>();
    const bool is_text =
        word != nullptr && word->table.empty() && scope.FindArgument(word->column) == nullptr;
    values.push_back({name, is_text ? Datum::Varchar(word->column)
                                    : BindValue(binding, value, "a constant", scope)});
  }
  return values;
}

}  // namespace bind

Datum BindConstant(const sql::Expr& expr, Environment& environment, std::optional<Type> type) {
  bind::Binding binding(environment);
  Datum value = bind::BindValue(binding, expr, "a constant");
  if (!type) return value;
  // An option without a value is read as true, which would convert to 1.
  if (value.type() == TypeId::kBoolean && *type != TypeId::kBoolean) {
    Fail(ErrorCode::kInvalid, "a value of the type ", *type, " is needed here");
  }
  return EvaluateConstant(*MakeCast(MakeConstant(std::move(value)), *type, CastMode::kAssign));
}

std::vector<NamedValue> BindOptions(const sql::Options& options, Environment& environment) {
  bind::Binding binding(environment);
  return bind::BindOptionValues(binding, options, {});
}

}  // namespace quern::internal
