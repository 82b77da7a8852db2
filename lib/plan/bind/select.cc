// SELECT. All clauses are bound first, as expressions of the rows of FROM; then the plan is built
// in the order in which the clauses apply.
#include <algorithm>

#include "function/evaluate.h"
#include "plan/bind/fill.h"
#include "plan/bind/grouping.h"
#include "plan/bind/queries.h"

namespace quern::internal::bind {
namespace {

constexpr Clause kOrderBy = {"ORDER BY", kAggregates | kWindows};

class SelectBinder {
 public:
  SelectBinder(Binding& binding, Relation rows, const sql::Select& select, const Scope& outer)
      : binding_(binding),
        select_(select),
        rows_(std::move(rows)),
        input_(std::move(rows_.columns)),
        scope_{&outer, input_},
        binder_(binding, scope_, select.windows) {
    binder_.SeeAliases(items_);
  }

  Relation Bind(const sql::Query& query) {
    items_.reserve(select_.items.size());
    for (const sql::SelectItem& item : select_.items) BindItem(item);
    if (items_.empty()) Invalid("EXCLUDE leaves no column to select");
    if (select_.where) where_ = ForAllColumns([&] { return binder_.BindWhere(*select_.where); });
    if (select_.group_by) BindKeys(*select_.group_by);
    binder_.SeeGroups(keys_);
    if (select_.having) {
      having_ = ForAllColumns([&] {
        return binder_.BindCondition(*select_.having, {"HAVING", kAggregates});
      });
    }
    if (select_.qualify)
      qualify_ = binder_.BindCondition(*select_.qualify, {"QUALIFY", kAggregates | kWindows});
    for (const sql::Expr& key : select_.distinct_on) {
      binder_.ExpandColumns([&](const auto&) {
        distinct_on_.push_back(BindResultKey(key, {"DISTINCT ON", kOrderBy.allowed}));
      });
    }
    for (const sql::OrderItem& item : query.order_by) BindOrder(item);

    deferred().Filter(binding_, rows_, where_);
    if (IsGrouped()) Group();
    deferred().AddWindowsToPlan(binding_, rows_);
    deferred().Filter(binding_, rows_, qualify_);
    Finish(BindLimit(binding_, query, *scope_.outer));
    return std::move(rows_);
  }

 private:
  DeferredColumns& deferred() { return binder_.deferred(); }

  void AddItem(Item item) {
    if (items_.size() == kMaxColumns)
      Fail(ErrorCode::kLimit, "a query has at most ", kMaxColumns, " columns");
    items_.push_back(std::move(item));
  }

  void BindItem(const sql::SelectItem& item) {
    if (const auto* star = item.expr.As<sql::Star>()) return ExpandStar(*star);
    binder_.ExpandColumns([&](const ColumnExpansion& expansion) {
      ExprPtr value = binder_.Bind(item.expr, kSelectList);
      AddItem({std::move(value), NameOf(item, expansion), item.aliased, binder_.uses()});
    });
  }

  std::string NameOf(const sql::SelectItem& item, const ColumnExpansion& expansion) const {
    if (expansion.current() != nullptr) return expansion.NameFor(item.aliased ? item.name : "");
    // A column keeps the spelling that its table gave it.
    const auto* name = item.aliased ? nullptr : item.expr.As<sql::ColumnName>();
    const NamedColumn* column = name != nullptr ? scope_.FindHere(*name) : nullptr;
    return column != nullptr ? column->name : item.name;
  }

  void ExpandStar(const sql::Star& star) {
    for (StarColumn& column : ResolveStar(scope_, star)) {
      if (column.replacement == nullptr) {
        AddItem({binding_.Reference(column.id), std::move(column.name), column.renamed});
      } else {
        AddItem(
            {binder_.Bind(*column.replacement, kSelectList), column.name, true, binder_.uses()});
      }
    }
  }

  // A condition that has COLUMNS must hold for each of them.
  ExprPtr ForAllColumns(absl::FunctionRef<ExprPtr()> bind_condition) {
    std::vector<ExprPtr> tests;
    binder_.ExpandColumns([&](const auto&) { tests.push_back(bind_condition()); });
    return MakeConjunction(std::move(tests));
  }

  // The item that a number such as the 2 of ORDER BY 2 stands for.
  Item* ItemAt(const sql::Expr& expr, std::string_view clause) {
    const auto* literal = expr.As<sql::Literal>();
    if (literal == nullptr || !IsInteger(literal->value.type())) return nullptr;
    const auto position = literal->value.as<int64_t>();
    if (position < 1 || position > std::ssize(items_)) {
      Invalid(clause, " ", position,
              " is not among the columns of the select list, which are 1 to ", items_.size());
    }
    return &items_[position - 1];
  }

  Item* ItemNamed(std::string_view name) {
    Item* found = nullptr;
    for (Item& item : items_) {
      if (!SameName(item.name, name)) continue;
      if (found == nullptr || (item.aliased && !found->aliased)) {
        found = &item;
      } else if (item.aliased == found->aliased && !SameExpr(item.expr, found->expr)) {
        Invalid("the select list has more than one column ", Quoted(name), "; give its position");
      }
    }
    return found;
  }

  ExprPtr ValueOf(Item& item) { return item.expr = binder_.Once(item.expr); }

  // A position or a bare name means a column of the result, if it can.
  ExprPtr BindResultKey(const sql::Expr& expr, Clause clause) {
    Item* item = ItemAt(expr, clause.name);
    const auto* name = expr.As<sql::ColumnName>();
    if (name != nullptr && name->table.empty() && scope_.FindArgument(name->column) == nullptr)
      item = ItemNamed(name->column);
    return item != nullptr ? ValueOf(*item) : binder_.Bind(expr, clause);
  }

  void BindOrder(const sql::OrderItem& order) {
    if (order.expr.As<sql::Star>() == nullptr) {
      RefuseOrderByLiteral(order.expr);
      binder_.ExpandColumns([&](const auto&) {
        order_.push_back(
            {BindResultKey(order.expr, kOrderBy), order.descending, order.nulls_first});
      });
      return;
    }
    for (Item& item : items_)
      order_.push_back({ValueOf(item), order.descending, order.nulls_first});
  }

  void BindKeys(const sql::GroupBy& group_by) {
    if (group_by.keys.size() > kMaxColumns)
      Fail(ErrorCode::kLimit, "GROUP BY has at most ", kMaxColumns, " keys");
    for (const sql::Expr& key : group_by.keys) {
      Item* item = ItemAt(key, "GROUP BY");
      if (item != nullptr && (item->uses & ~kUnnests) != 0) {
        Invalid("GROUP BY cannot have ", Quoted(item->name), ", which is an aggregate or a window");
      }
      keys_.push_back(item != nullptr ? ValueOf(*item) : binder_.Bind(key, {"GROUP BY", kUnnests}));
    }
    if (!group_by.all) return;
    for (Item& item : items_) {
      if ((item.uses & ~kUnnests) == 0 && !item.expr->is_constant()) keys_.push_back(ValueOf(item));
    }
  }

  bool IsGrouped() {
    return !keys_.empty() || having_ != nullptr || select_.fill != nullptr ||
           !deferred().aggregates.empty() || !deferred().groupings.empty() ||
           (select_.group_by && !select_.group_by->all);
  }

  // Of all that comes after HAVING, but for ORDER BY.
  void ForEachLateExpr(absl::FunctionRef<void(ExprPtr&)> visit) {
    for (Item& item : items_) visit(item.expr);
    for (ExprPtr& key : distinct_on_) visit(key);

    if (qualify_ != nullptr) visit(qualify_);
    deferred().ForEachLateExpr(visit);
  }

  // What is left over from WHERE or an aggregate's arguments would seem to read ungrouped columns.
  void DropUnusedDeferredColumns() {
    if (deferred().subqueries.empty() && deferred().random_values.empty()) return;
    std::vector<ExprPtr> users = distinct_on_;
    users.insert(users.end(), {having_, qualify_});
    for (const Item& item : items_) users.push_back(item.expr);
    for (const OrderKey& key : order_) users.push_back(key.expr);
    deferred().DropUnused(std::move(users));
  }

  // After SELECT date_trunc('day', ts) AS ts ... GROUP BY 1, HAVING and ORDER BY can mean only the
  // bucket by ts.
  std::vector<Computed> KeysNamedAsColumns(const Grouping& grouping) const {
    std::vector<Computed> keys;
    for (const Item& item : items_) {
      const Computed* key = item.aliased && item.uses == 0 ? grouping.FindKey(item.expr) : nullptr;
      if (key == nullptr) continue;
      for (const NamedColumn& column : input_) {
        if (!SameName(column.name, item.name)) continue;
        ExprPtr value =
            MakeImplicitCast(binding_.Reference(key->id), binding_.field(column.id).type);
        if (value != nullptr) keys.push_back({column.id, std::move(value)});
      }
    }
    return keys;
  }

  void Group() {
    const ExprPtr bucket =
        select_.fill != nullptr ? BindResultKey(select_.fill->bucket, {"FILL"}) : nullptr;
    std::span<const std::vector<size_t>> sets;
    if (select_.group_by) sets = select_.group_by->sets;
    if (bucket != nullptr && sets.size() > 1) Invalid("FILL cannot be used with grouping sets");
    const Grouping grouping(binding_, rows_, deferred(), keys_, sets);
    DropUnusedDeferredColumns();
    const std::vector<Computed> aliases = having_ != nullptr || !order_.empty()
                                              ? KeysNamedAsColumns(grouping)
                                              : std::vector<Computed>();
    for (OrderKey& key : order_) key.expr = grouping.Translate(key.expr, aliases);
    ForEachLateExpr([&](ExprPtr& expr) { expr = grouping.Translate(expr); });
    if (having_ != nullptr)
      deferred().Filter(binding_, rows_, grouping.Translate(having_, aliases));
    if (bucket != nullptr) Fill(*select_.fill, bucket, grouping.keys());
  }

  int64_t BindFillBound(const std::optional<sql::Expr>& bound, int64_t otherwise) {
    if (!bound) return otherwise;
    const ExprPtr time =
        MakeImplicitCast(MakeConstant(BindValue(binding_, *bound, "FILL")), TypeId::kTimestamp);
    const Datum value = time != nullptr ? EvaluateConstant(*time) : Datum();
    if (value.is_null()) Invalid("FROM and TO of FILL each take a time");
    return value.as<int64_t>();
  }

  Item& FilledItem(const std::string& name) {
    Item* item = ItemNamed(name);
    if (item == nullptr || item->uses != kAggregates) {
      Invalid("FILL sets columns of the result that are aggregates, and ", Quoted(name),
              " is not one");
    }
    deferred().AddToPlan(binding_, rows_, item->expr);
    return *item;
  }

  void Fill(const sql::Fill& fill, const ExprPtr& bucket, std::span<const Computed> keys) {
    FillSpec spec = {
        .span = {BindFillBound(fill.from, kStartOfTime), BindFillBound(fill.to, kEndOfTime)}};
    for (const Computed& key : keys) {
      if (SameExpr(key.expr, bucket)) {
        spec.bucket = key;
      } else {
        spec.series.push_back(binding_.Reference(key.id));
      }
    }
    if (spec.bucket.expr == nullptr) Invalid("the bucket of FILL must be a key of GROUP BY");
    std::vector<Item*> named;
    for (const auto& [name, value] : fill.columns) {
      const ExprPtr& expr = named.emplace_back(&FilledItem(name))->expr;
      spec.values.push_back({expr, value
                                       ? MakeCast(MakeConstant(BindValue(binding_, *value, "FILL")),
                                                  expr->type, CastMode::kAssign)
                                       : nullptr});
    }
    for (const ExprPtr& call : deferred().aggregates)
      spec.values.push_back({call, NullConstant(call->type)});

    std::vector<ExprPtr> before;
    for (const FillSpec::Value& value : spec.values) before.push_back(value.expr);
    before.insert(before.end(), spec.series.begin(), spec.series.end());
    before.push_back(binding_.Reference(spec.bucket.id));
    const std::vector<ExprPtr> after = FillGaps(binding_, rows_, spec);
    const auto use_filled = [&](ExprPtr& expr) {
      expr = Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
        const auto found =
            std::ranges::find_if(before, [&](const ExprPtr& old) { return SameExpr(old, part); });
        return found == before.end() ? nullptr : after[found - before.begin()];
      });
    };
    ForEachLateExpr(use_filled);
    for (OrderKey& key : order_) use_filled(key.expr);
    for (size_t i = 0; i < named.size(); ++i) named[i]->expr = after[i];
  }

  // Computes each value once, so that ORDER BY sees the very values that are selected.
  void Finish(std::optional<LimitNode> limit) {
    std::vector<Computed> columns;
    columns.reserve(items_.size() + order_.size());
    for (Item& item : items_) {
      deferred().AddToPlan(binding_, rows_, item.expr);
      columns.push_back(binding_.Compute(item.expr, item.name));
    }
    const auto as_column = [&](ExprPtr& key) {
      auto column = std::ranges::find_if(
          columns, [&](const Computed& known) { return SameExpr(known.expr, key); });
      if (column == columns.end()) {
        if (select_.distinct)
          Invalid("with SELECT DISTINCT, each key of ORDER BY must be in the select list");
        if (columns.size() >= 2 * kMaxColumns)
          Fail(ErrorCode::kLimit, "ORDER BY has at most ", kMaxColumns, " keys");
        deferred().AddToPlan(binding_, rows_, key);
        column = columns.insert(column, binding_.Compute(key));
      }
      key = binding_.Reference(column->id);
    };
    for (ExprPtr& key : distinct_on_) as_column(key);
    for (OrderKey& key : order_) as_column(key.expr);

    rows_.columns.clear();
    rows_.columns.reserve(items_.size());
    for (size_t i = 0; i < items_.size(); ++i)
      rows_.columns.push_back({columns[i].id, std::move(items_[i].name)});
    if (select_.distinct) {
      rows_.Push(AggregateNode{std::move(columns)});
    } else {
      rows_.Push(ProjectNode{std::move(columns)});
    }
    if (!distinct_on_.empty()) {
      rows_.Filter(
          {MakeCall("=", {rows_.NumberRows(binding_, distinct_on_, order_), BigIntConstant(1)})});
    }
    if (!order_.empty()) rows_.Push(SortNode{std::move(order_)});
    if (limit) rows_.Push(*limit);
  }

  Binding& binding_;
  const sql::Select& select_;
  Relation rows_;
  const std::vector<NamedColumn> input_;
  const Scope scope_;
  ExpressionBinder binder_;

  std::vector<Item> items_;
  ExprPtr where_;
  std::vector<ExprPtr> keys_;
  ExprPtr having_;
  ExprPtr qualify_;
  std::vector<ExprPtr> distinct_on_;
  std::vector<OrderKey> order_;
};

}  // namespace

Relation BindSelect(Binding& binding, const sql::Select& select, const sql::Query& query,
                    const Scope& scope) {
  Relation rows = select.from != nullptr ? BindFrom(binding, *select.from, scope) : OneRow();
  return SelectBinder(binding, std::move(rows), select, scope).Bind(query);
}

Relation BindOrderAndLimit(Binding& binding, Relation rows, const sql::Query& query,
                           const Scope& scope) {
  sql::Select all;
  all.items.push_back({{sql::Star{}}});
  return SelectBinder(binding, std::move(rows), all, scope).Bind(query);
}

}  // namespace quern::internal::bind
