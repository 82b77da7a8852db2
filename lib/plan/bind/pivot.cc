// PIVOT. One aggregation groups by the rows' and the columns' keys together, so a rollup can serve
// it like any GROUP BY. A second one puts each of those groups into its cell.
#include <algorithm>
#include <set>

#include "plan/bind/grouping.h"
#include "plan/bind/queries.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

// One value of a key, or one combination of the values of several.
struct PivotHeading {
  std::string name;
  std::vector<Datum> values;
};

std::string JoinedName(std::string_view first, std::string_view second) {
  return Concat(first, first.empty() || second.empty() ? "" : "_", second);
}

PivotHeading HeadingOf(std::vector<Datum> values) {
  std::string name;
  for (const Datum& value : values) {
    const std::string text = value.ToString();
    name = JoinedName(name, text.empty() ? "''" : text);
  }
  std::ranges::replace(name, '\0', ' ');
  return {std::move(name), std::move(values)};
}

[[noreturn]] void RefuseWidePivot() {
  Fail(ErrorCode::kLimit, "this PIVOT would give more than ", kMaxColumns,
       " columns; list the values that you want with IN (...)");
}

class PivotBinder {
 public:
  PivotBinder(Binding& binding, const sql::Pivot& pivot, const Scope& outer)
      : binding_(binding),
        pivot_(pivot),
        outer_(outer),
        rows_(BindInput(binding, pivot, outer)),
        input_(rows_.columns),
        scope_{&outer, input_},
        binder_(binding, scope_) {}

  Relation Bind() {
    std::vector<PivotHeading> headings(1);
    for (const sql::Pivot::Key& key : pivot_.keys) headings = Combine(headings, BindKey(key));
    BindAggregates();
    if (headings.size() * aggregates_.size() > kMaxColumns) RefuseWidePivot();
    BindGroups();
    Aggregate();
    Spread(headings);
    return std::move(rows_);
  }

 private:
  struct Cell {
    ExprPtr value;
    std::string name;  // Empty if the heading alone names the column.
    ExprPtr if_no_rows;
  };

  // The input is read twice if it has to be asked for a key's values.
  static Relation BindInput(Binding& binding, const sql::Pivot& pivot, const Scope& outer) {
    Relation rows = BindFrom(binding, *pivot.input, outer);
    const auto is_open = [](const auto& key) { return key.values.empty() && key.query == nullptr; };
    if (std::ranges::none_of(pivot.keys, is_open) || IsRepeatable(*rows.plan) ||
        outer.UsedBy(*rows.plan)) {
      return rows;
    }
    std::vector<NamedColumn> columns = rows.columns;
    Relation fixed = RelationOf(binding, RunNow(binding, "PIVOT", std::move(rows)));
    for (size_t i = 0; i < columns.size(); ++i) columns[i].id = fixed.columns[i].id;
    fixed.columns = std::move(columns);
    return fixed;
  }

  static std::vector<PivotHeading> Combine(std::span<const PivotHeading> firsts,
                                           std::span<const PivotHeading> seconds) {
    if (firsts.size() * seconds.size() > kMaxColumns) RefuseWidePivot();
    std::vector<PivotHeading> both;
    for (const PivotHeading& first : firsts) {
      for (const PivotHeading& second : seconds) {
        both.push_back({JoinedName(first.name, second.name), first.values});
        std::ranges::copy(second.values, std::back_inserter(both.back().values));
      }
    }
    return both;
  }

  std::vector<PivotHeading> BindKey(const sql::Pivot::Key& key) {
    std::vector<ExprPtr> fields;
    for (const sql::Expr& field : key.expr.Fields()) {
      fields.push_back(keys_.emplace_back(binder_.Bind(field, {"a key of PIVOT"})));
      if (fields.back()->is_constant() || !IsDeterministic(*fields.back())) {
        Invalid("a key of PIVOT is a column, or is computed from columns; text goes after IN");
      }
      binder_.deferred().AddToPlan(binding_, rows_, fields.back());
    }
    std::vector<PivotHeading> headings =
        key.query != nullptr ? HeadingsOfRows(BindRelation(binding_, *key.query, outer_))
        : key.values.empty() ? DiscoverHeadings(fields)
                             : ListedHeadings(key.values);
    for (const PivotHeading& heading : headings) {
      if (heading.values.size() == fields.size()) continue;
      Invalid("the value ", Quoted(heading.name), " of PIVOT has ", heading.values.size(),
              " fields, and its key has ", fields.size());
    }
    return headings;
  }

  std::vector<PivotHeading> ListedHeadings(std::span<const sql::SelectItem> items) {
    std::vector<PivotHeading> headings;
    for (const sql::SelectItem& item : items) {
      std::vector<Datum> values;
      for (const sql::Expr& field : item.expr.Fields()) {
        const auto* word = field.As<sql::ColumnName>();
        values.push_back(word != nullptr && outer_.FindArgument(word->column) == nullptr
                             ? Datum::Varchar(word->column)
                             : BindValue(binding_, field, "a value of PIVOT", outer_));
      }
      headings.push_back(HeadingOf(std::move(values)));
      if (item.aliased) headings.back().name = item.name;
    }
    return headings;
  }

  std::vector<PivotHeading> DiscoverHeadings(std::vector<ExprPtr> fields) {
    Relation copy = {.height = rows_.height};
    std::vector<ColumnId> ids = OutputsOf(*rows_.plan);
    const std::vector<ColumnId> originals = ids;
    copy.plan = CopyPlan(binding_, *rows_.plan, ids);
    std::vector<Computed> counterparts;
    for (size_t i = 0; i < ids.size(); ++i) {
      counterparts.push_back({originals[i], binding_.Reference(ids[i])});
    }
    for (ExprPtr& field : fields) field = Substitute(field, counterparts);
    copy.Project(binding_, fields, std::vector<std::string>(fields.size(), "key"));
    RemoveRepeats(binding_, copy);
    copy.Push(LimitNode{kMaxColumns + 2});
    std::vector<PivotHeading> headings = HeadingsOfRows(std::move(copy));
    std::ranges::sort(headings, {}, &PivotHeading::name);
    return headings;
  }

  // In the order of the rows, without repeats and NULLs.
  std::vector<PivotHeading> HeadingsOfRows(Relation rows) {
    if (outer_.UsedBy(*rows.plan)) {
      Invalid("a PIVOT that refers to the query around it must list its values with IN (...)");
    }
    std::vector<PivotHeading> headings;
    std::set<std::vector<std::string>> seen;
    for (const Batch& batch : binding_.Run(std::move(rows.plan), rows.Ids())) {
      for (size_t row = 0; row < batch.rows; ++row) {
        std::vector<Datum> values;
        std::vector<std::string> texts;
        for (const Vector& column : batch.columns) {
          const Datum& value = values.emplace_back(column.Get(row));
          texts.push_back(Concat(value.is_null() ? "" : "=", value));
        }
        if (std::ranges::all_of(values, &Datum::is_null) || !seen.insert(texts).second) continue;
        if (headings.size() == kMaxColumns) RefuseWidePivot();
        headings.push_back(HeadingOf(std::move(values)));
      }
    }
    return headings;
  }

  void BindAggregates() {
    DeferredColumns& deferred = binder_.deferred();
    for (const sql::SelectItem& item : pivot_.aggregates) {
      ExprPtr value = binder_.Bind(item.expr, {"the values of PIVOT", kAggregates});
      if (binder_.uses() != kAggregates) {
        Invalid("the values of PIVOT are aggregates, such as sum(x), and ", Quoted(item.name),
                " is not one");
      }
      const bool is_named = item.aliased || pivot_.aggregates.size() > 1 || keys_.empty();
      aggregates_.push_back({std::move(value), is_named ? item.name : ""});
    }
    if (aggregates_.empty() && !keys_.empty()) {
      aggregates_.push_back({deferred.NeedState(binding_, MakeState("count", {}))});
    }
    // Any other state is NULL when it has seen no rows.
    std::vector<Computed> empty_states;
    for (const auto& [id, state] : deferred.states) {
      empty_states.push_back(
          {id, state.name == "count" ? BigIntConstant(0) : NullConstant(state.type())});
    }
    for (Cell& cell : aggregates_) {
      cell.if_no_rows = Substitute(cell.value, empty_states);
      if (!cell.if_no_rows->is_constant()) cell.if_no_rows = NullConstant(cell.value->type);
    }
  }

  // Without GROUP BY, those are the columns that neither a key nor an aggregate reads.
  void BindGroups() {
    for (const sql::SelectItem& item : pivot_.group_by) {
      groups_.push_back(binder_.Bind(item.expr, {"GROUP BY"}));
      if (item.expr.As<sql::Literal>() != nullptr) Invalid("GROUP BY of PIVOT takes columns");
      names_.push_back(item.name);
    }
    if (!groups_.empty()) return;
    std::vector<ColumnId> ids;
    const auto note = [&](const ExprPtr& expr) {
      ForEachColumn(*expr, [&](ColumnId id) { ids.push_back(id); });
      return expr;
    };
    std::ranges::for_each(keys_, note);
    for (const auto& [id, state] : binder_.deferred().states) RewriteState(state, note);
    const ColumnSet read(std::move(ids));
    for (const NamedColumn& column : input_) {
      if (column.needs_table || read.Has(column.id)) continue;
      groups_.push_back(binding_.Reference(column.id));
      names_.push_back(column.name);
    }
  }

  // Afterwards the groups, keys and cells are expressions of the aggregation's columns.
  void Aggregate() {
    DeferredColumns& deferred = binder_.deferred();
    std::vector<ExprPtr> all = groups_;
    all.insert(all.end(), keys_.begin(), keys_.end());
    const Grouping grouping(binding_, rows_, deferred, all, {});
    deferred.ForEachLateExpr([&](ExprPtr& expr) { expr = grouping.Translate(expr); });
    for (ExprPtr& group : groups_) group = grouping.Translate(group);
    for (ExprPtr& key : keys_) key = grouping.Translate(key);
    std::vector<Computed> finished;
    for (Cell& cell : aggregates_) {
      finished.push_back(binding_.Compute(grouping.Translate(cell.value)));
      deferred.AddToPlan(binding_, rows_, finished.back().expr);
      cell.value = binding_.Reference(finished.back().id);
    }
    rows_.Extend(binding_, std::move(finished));
  }

  ExprPtr IsUnder(const PivotHeading& heading) const {
    std::vector<ExprPtr> tests;
    for (size_t i = 0; i < keys_.size(); ++i) {
      ExprPtr value = MakeConstant(heading.values[i]);
      if (keys_[i]->type == TypeId::kVarchar) value = MakeCast(value, TypeId::kVarchar);
      tests.push_back(heading.values[i].is_null() ? MakeCall("is_null", {keys_[i]})
                                                  : MakeCall("=", {keys_[i], value}));
    }
    return MakeConjunction(std::move(tests));
  }

  void Spread(std::span<const PivotHeading> headings) {
    AggregateNode cells;
    std::vector<ExprPtr> values;
    for (const ExprPtr& group : groups_) {
      values.push_back(binding_.Reference(cells.keys.emplace_back(binding_.Compute(group)).id));
    }
    for (const PivotHeading& heading : headings) {
      const ExprPtr filter = IsUnder(heading);
      const auto add = [&](State state) {
        state.filter = filter;
        cells.states.push_back({binding_.AddColumn(heading.name, state.type()), state});
        return binding_.Reference(cells.states.back().id);
      };
      for (const Cell& cell : aggregates_) {
        ExprPtr value = add(MakeState("min", {cell.value}));
        if (!cell.if_no_rows->constant.is_null()) {
          const ExprPtr has_rows = MakeCall(">", {add(MakeState("count", {})), BigIntConstant(0)});
          value = MakeCall("case", {has_rows, value, cell.if_no_rows});
        }
        values.push_back(std::move(value));
        names_.push_back(JoinedName(heading.name, cell.name));
      }
    }
    if (values.empty()) Invalid("this PIVOT has no columns, since its key has no values");
    if (values.size() > kMaxColumns) RefuseWidePivot();
    rows_.Push(std::move(cells));
    rows_.Project(binding_, std::move(values), DistinctNames());
  }

  // Values that differ only in letter case would be one name.
  std::vector<std::string> DistinctNames() const {
    std::map<std::string, size_t> repeats;
    std::vector<std::string> names;
    for (const std::string& wanted : names_) {
      std::string name = wanted;
      while (!repeats.try_emplace(AsciiLower(name)).second) {
        name = Concat(wanted, "_", ++repeats[AsciiLower(wanted)]);
      }
      names.push_back(std::move(name));
    }
    return names;
  }

  Binding& binding_;
  const sql::Pivot& pivot_;
  const Scope& outer_;
  Relation rows_;
  const std::vector<NamedColumn> input_;
  const Scope scope_;
  ExpressionBinder binder_;

  std::vector<ExprPtr> groups_;
  std::vector<ExprPtr> keys_;  // The fields of all keys.
  std::vector<Cell> aggregates_;
  std::vector<std::string> names_;  // Of the result's columns.
};

}  // namespace

Relation BindPivot(Binding& binding, const sql::Pivot& pivot, const Scope& scope) {
  return PivotBinder(binding, pivot, scope).Bind();
}

}  // namespace quern::internal::bind
