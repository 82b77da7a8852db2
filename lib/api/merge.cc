#include "api/merge.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "api/change_rows.h"
#include "api/listing.h"
#include "base/error.h"
#include "column/list.h"
#include "sql/parser.h"

namespace quern::internal {
namespace {

using MergeClause = sql::Merge::Clause;

// No SQL text can spell it.
constexpr std::string_view kMergeSource("merge\0source", 12);

// Rows of a table, known by their values: equal rows meet the same conditions, so MERGE does the
// same to all of them.
class RowsByValue {
 public:
  explicit RowsByValue(const Table& table) : table_(table), ranges_(table.columns.size()) {}

  // The table's columns are the first of the batch.
  void Add(const Batch& batch) {
    const auto columns = std::span(batch.columns).first(ranges_.size());
    ListWriter row;
    for (size_t r = 0; r < batch.rows; ++r) rows_->emplace(Encode(columns, r, row));
    for (size_t c = 0; c < columns.size(); ++c) ranges_[c].Widen(columns[c]);
    count_ += batch.rows;
  }

  // With repeats.
  uint64_t count() const { return count_; }

  // True for just these rows. The ranges let the scan skip most others.
  ExprPtr Condition() const {
    std::vector<ExprPtr> columns;
    std::vector<ExprPtr> conditions;
    for (size_t c = 0; c < ranges_.size(); ++c) {
      const StoredColumn& stored = table_.columns[c].stored;
      const ExprPtr& column = columns.emplace_back(MakeColumn(stored.id, stored.type));
      const auto& [least, most] = ranges_[c];
      if (most.is_null() || stored.type == TypeId::kJson) continue;
      conditions.push_back(MakeCall(">=", {column, MakeConstant(least)}));
      conditions.push_back(MakeCall("<=", {column, MakeConstant(most)}));
    }
    const auto is_member = [rows = rows_](std::span<const Vector> args, size_t size,
                                          const Context&) {
      Vector found = Vector::Flat(TypeId::kBoolean, size);
      ListWriter row;
      for (size_t r = 0; r < size; ++r) {
        found.mutable_values<int64_t>()[r] = rows->contains(Encode(args, r, row));
      }
      return found;
    };
    conditions.push_back(MakeHostCall({.name = "merge", .kernel = is_member, .can_fail = false},
                                      TypeId::kBoolean, std::move(columns)));
    return MakeConjunction(std::move(conditions));
  }

 private:
  // NULL is greatest, so `most` is NULL if any value is.
  struct Range {
    void Widen(const Vector& values) {
      size_t low = 0;
      size_t high = 0;
      for (size_t r = 1; r < values.size(); ++r) {
        if (CompareRows(values, r, values, low) < 0) low = r;
        if (CompareRows(values, r, values, high) > 0) high = r;
      }
      const bool is_first = most.type() != values.type();
      if (is_first || values.Get(low).CompareTo(least) < 0) least = values.Get(low);
      if (is_first || values.Get(high).CompareTo(most) > 0) most = values.Get(high);
    }

    Datum least;
    Datum most;
  };

  static absl::string_view Encode(std::span<const Vector> columns, size_t row, ListWriter& out) {
    out.Clear();
    for (const Vector& column : columns) out.AddRow(column, row);
    return {out.bytes().data(), out.bytes().size()};
  }

  const Table& table_;
  std::shared_ptr<absl::flat_hash_set<std::string>> rows_ =
      std::make_shared<absl::flat_hash_set<std::string>>();
  std::vector<Range> ranges_;
  uint64_t count_ = 0;
};

class Merger {
 public:
  Merger(const sql::Merge& statement, StatementRun& run)
      : run_(run),
        transaction_(run.Change()),
        table_(run.snapshot().GetTable(statement.table)),
        alias_(statement.alias.empty() ? statement.table : statement.alias),
        removed_(*table_) {}

  // Once, since it may be a pipe.
  void ReadSource() {
    sql::From source = FreshStatement().source;
    const auto* table = std::get_if<sql::TableName>(&source.source);
    source_alias_ = source.alias.empty() && table != nullptr ? table->name : source.alias;
    if (source_alias_.empty()) source_alias_ = kMergeSource;
    sql::Select all = {.from = std::make_unique<sql::From>(std::move(source))};
    all.items.push_back({{sql::Star{}}});
    Query query = BindQuery({.body = std::move(all)}, run_);
    source_schema_ = query.schema;
    run_.DefineRelation(std::string(kMergeSource),
                        TableOfBatches(source_schema_, run_.Run(std::move(query))));
  }

  // Finds what one clause does, and changes nothing yet.
  void Plan(size_t index) {
    sql::Merge statement = FreshStatement();
    MergeClause& clause = statement.clauses[index];
    if (clause.action == MergeClause::Action::kNothing) return;
    sql::Select select = {.from = JoinFor(statement, clause.when),
                          .where = ConditionFor(std::span(statement.clauses).first(index + 1))};
    const bool removes = clause.action != MergeClause::Action::kInsert;
    const bool adds = clause.action != MergeClause::Action::kDelete;
    if (removes) {
      for (const TableColumn& column : table_->columns) Select(select, Target(column));
    }
    const auto old_columns = static_cast<ptrdiff_t>(select.items.size());
    const std::vector<std::string> names =
        adds ? SelectNewRow(clause, select) : std::vector<std::string>();

    Query query = BindQuery({.body = std::move(select)}, run_);
    Schema schema(query.schema.begin() + old_columns, query.schema.end());
    std::vector<Batch> rows = run_.Run(std::move(query));
    for (Batch& batch : rows) {
      if (removes) removed_.Add(batch);
      if (!removes) inserted_ += batch.rows;
      batch.columns.erase(batch.columns.begin(), batch.columns.begin() + old_columns);
    }
    if (!adds) return;
    added_.push_back(FitToTable(QueryOf(TableOfBatches(std::move(schema), std::move(rows))), names,
                                *table_, run_));
  }

  WriteCount Apply() {
    if (removed_.count() > 0) {
      const uint64_t rows = transaction_.Delete(*table_, removed_.Condition(), run_.context()).rows;
      run_.ChangeIsHalfDone();
      if (rows != removed_.count()) {
        Fail(ErrorCode::kData, "MERGE would change a row of ", Quoted(table_->name),
             " more than once; keep one source row for each key, as with QUALIFY row_number()");
      }
    }
    WriteCount count = {removed_.count() + inserted_};
    for (Query& rows : added_) {
      count.expired +=
          AppendQuery(std::move(rows), *transaction_.FindTable(table_->name), run_).expired;
      run_.ChangeIsHalfDone();
    }
    return count;
  }

 private:
  // A syntax tree cannot be copied, and each query is put together from pieces of one.
  sql::Merge FreshStatement() const {
    return std::get<sql::Merge>(std::move(sql::Parse(run_.sql())[0].node));
  }

  sql::Expr Target(const TableColumn& column) const {
    return {sql::ColumnName{alias_, column.name}};
  }

  static void Select(sql::Select& select, sql::Expr value) {
    select.items.push_back({std::move(value), Concat("#", select.items.size())});
  }

  std::unique_ptr<sql::From> JoinFor(sql::Merge& statement, MergeClause::When when) const {
    sql::Join join = {
        when == MergeClause::When::kMatched ? sql::Join::Kind::kInner : sql::Join::Kind::kAnti,
        std::make_unique<sql::From>(sql::From{sql::TableName{table_->name}, alias_}),
        std::make_unique<sql::From>(
            sql::From{sql::TableName{std::string(kMergeSource)}, source_alias_}),
        std::move(statement.on), std::move(statement.using_columns)};
    if (when == MergeClause::When::kNotMatched) std::swap(join.left, join.right);
    return std::make_unique<sql::From>(sql::From{std::move(join)});
  }

  // Whether the last of `clauses` is the first of its kind that applies.
  static sql::Expr ConditionFor(std::span<MergeClause> clauses) {
    const auto truth = [](bool value) { return sql::Expr{sql::Literal{Datum::Boolean(value)}}; };
    sql::Call cases = {"case"};
    for (MergeClause& clause : clauses) {
      if (clause.when != clauses.back().when) continue;
      cases.args.push_back(clause.condition ? *std::move(clause.condition) : truth(true));
      cases.args.push_back(truth(&clause == &clauses.back()));
    }
    cases.args.push_back(truth(false));
    return {std::move(cases)};
  }

  // Returns the columns that the selected values go to. The others get their defaults.
  std::vector<std::string> SelectNewRow(MergeClause& clause, sql::Select& select) const {
    if (clause.values.empty()) {
      for (const Field& field : source_schema_) {
        clause.columns.push_back(field.name);
        clause.values.push_back({sql::ColumnName{source_alias_, field.name}});
      }
    }
    const std::vector<const TableColumn*> assigned = NamedColumns(*table_, clause.columns);
    if (assigned.size() != clause.values.size()) {
      Fail(ErrorCode::kInvalid, "a clause of MERGE has ", clause.values.size(), " values for ",
           assigned.size(), " columns");
    }
    std::vector<std::string> names;
    for (const TableColumn& column : table_->columns) {
      const size_t i = std::find(assigned.begin(), assigned.end(), &column) - assigned.begin();
      if (i == assigned.size() && clause.action == MergeClause::Action::kInsert) continue;
      sql::Expr value = i == assigned.size() ? Target(column) : std::move(clause.values[i]);
      if (value.As<sql::Default>() != nullptr) continue;
      names.push_back(column.name);
      Select(select, std::move(value));
    }
    return names;
  }

  StatementRun& run_;
  Transaction& transaction_;
  const std::shared_ptr<const Table> table_;
  const std::string alias_;
  std::string source_alias_;
  Schema source_schema_;
  RowsByValue removed_;
  std::vector<Query> added_;
  uint64_t inserted_ = 0;
};

}  // namespace

Outcome Execute(const sql::Merge& statement, StatementRun& run) {
  Merger merger(statement, run);
  merger.ReadSource();
  for (size_t clause = 0; clause < statement.clauses.size(); ++clause) merger.Plan(clause);
  return WriteReport(merger.Apply(), run);
}

}  // namespace quern::internal
