// Binds a rollup's stored statement again, for the types that its table's columns have now.
#include "catalog/layouts.h"
#include "plan/bind/binding.h"
#include "sql/parser.h"

namespace quern::internal {
namespace {

// What the statement saw when it was run: one table, its parameters, macros and a setting.
class RollupSourceEnvironment final : public Environment {
 public:
  RollupSourceEnvironment(const RollupSource& source, const Table& table)
      : source_(source), options_{.integer_division = source.integer_division} {
    Table as_written = {.name = table.name, .time = table.time};
    for (const auto& [id, name, last_type] : source.columns) {
      const size_t position = PositionOf(table, id);
      const bool is_dropped = position == table.columns.size();
      const Type type = is_dropped ? last_type : table.columns[position].stored.type;
      as_written.columns.push_back({{id, type, Datum::Null(type)}, name});
    }
    table_ = std::make_shared<const Table>(std::move(as_written));
  }

  std::optional<NamedRelation> FindRelation(std::string_view /*name*/) override {
    return NamedRelation{table_};
  }
  std::optional<std::string> FindMacro(std::string_view name, bool /*or_temporary*/) override {
    for (const auto& [known, sql] : source_.macros) {
      if (SameName(known, name)) return sql;
    }
    return std::nullopt;
  }
  Datum Parameter(size_t index) override { return source_.parameters.at(index); }
  const PlanOptions& options() override { return options_; }
  std::vector<std::string> RelationNames() override { return {}; }
  ExprPtr CallHostFunction(std::string_view /*name*/, std::span<const ExprPtr> /*args*/) override {
    return nullptr;
  }

  TableSource CallTableFunction(std::string_view /*name*/, std::vector<Datum> /*args*/,
                                std::vector<NamedValue> /*options*/) override {
    Refuse();
  }
  TableSource ReadFile(std::string_view /*path*/) override { Refuse(); }
  int64_t Now() override { Refuse(); }
  std::vector<Batch> Run(Query /*query*/) override { Refuse(); }

 private:
  [[noreturn]] static void Refuse() { bind::Invalid("a rollup can read only its table"); }

  const RollupSource& source_;
  const PlanOptions options_;
  std::shared_ptr<const Table> table_;
};

}  // namespace

Rollup RebindRollup(const RollupSource& source, const Table& table) {
  const std::vector<sql::Statement> statements = sql::Parse(source.sql);
  RollupSourceEnvironment environment(source, table);
  return BindRollupQuery(std::get<sql::CreateRollup>(statements.at(0).node), environment).rollup;
}

}  // namespace quern::internal
