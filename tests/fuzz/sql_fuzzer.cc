// Parses any text, binds it against one empty table, and compiles what is a query. Only a crash or
// an internal error is a failure.
#include "base/error.h"
#include "plan/binder.h"
#include "plan/build.h"
#include "sql/parser.h"

namespace quern::internal {
namespace {

// Every name stands for the table, except for `v`, which is a view. The only macro is the one
// that the text made last.
class FuzzedEnvironment final : public Environment {
 public:
  FuzzedEnvironment() {
    const auto statements = sql::Parse(
        "CREATE TABLE t (ts TIMESTAMP, a INTEGER DEFAULT 1, b BIGINT, x DOUBLE, d DECIMAL(9,2),"
        " s VARCHAR, j JSON, l INTEGER[]) PARTITION BY day(ts)");
    table_ = std::make_shared<Table>(
        BindCreateTable(std::get<sql::CreateTable>(statements[0].node), *this));
  }

  void Bind(const sql::QueryPtr& query) {
    Query bound = BindQuery(*query, *this);
    Compile(bound, options_);
  }
  void Bind(const sql::Insert& statement) { BindInsert(statement, *table_, *this); }
  void Bind(const sql::Delete& statement) { BindDelete(statement, *table_, *this); }
  void Bind(const sql::Update& statement) { BindUpdate(statement, *table_, *this); }
  void Bind(const sql::Merge& statement) { BindMerge(statement, *table_, *this); }
  void Bind(const sql::CreateTable& statement) { BindCreateTable(statement, *this); }
  void Bind(const sql::CreateRollup& statement) { BindCreateRollup(statement, *this); }
  void Bind(const sql::CreateMacro& statement) {
    CheckMacro(statement, /*names_table_function=*/false, *this);
    macro_ = statement;
  }
  // What is stored of a view must parse again.
  static void Bind(const sql::CreateView& statement) {
    try {
      sql::ParseQuery(statement.sql);
    } catch (const Error& error) {
      QUERN_CHECK(error.code() == ErrorCode::kLimit);
    }
  }
  template <typename Other>
  void Bind(const Other& /*statement*/) {}

  std::optional<NamedRelation> FindRelation(std::string_view name) override {
    if (name == "v") return NamedRelation{.view = "SELECT s, sum(a) AS a FROM t GROUP BY s"};
    return NamedRelation{table_};
  }
  std::optional<std::string> FindMacro(std::string_view name, bool /*or_temporary*/) override {
    return SameName(name, macro_.name) ? std::optional(macro_.sql) : std::nullopt;
  }
  void ForgetMacro() { macro_ = {}; }
  std::vector<std::string> RelationNames() override { return {"t", "v"}; }
  TableSource CallTableFunction(std::string_view name, std::vector<Datum> /*args*/,
                                std::vector<NamedValue> /*options*/) override {
    return ReadFile(name);
  }
  TableSource ReadFile(std::string_view path) override {
    const auto open = [](const std::vector<size_t>& /*positions*/) { return MakeBatchSource({}); };
    return {std::string(path), {{"i", TypeId::kBigInt}}, open};
  }
  ExprPtr CallHostFunction(std::string_view /*name*/, std::span<const ExprPtr> /*args*/) override {
    return nullptr;
  }
  Datum Parameter(size_t index) override {
    return index % 2 == 0 ? Datum::BigInt(3) : Datum::Varchar("3");
  }
  int64_t Now() override { return 0; }
  const PlanOptions& options() override { return options_; }

  // A recursive query may have no end.
  std::vector<Batch> Run(Query query) override {
    MemoryBudget memory(size_t{64} << 20);
    const Context context = {
        .memory = &memory,
        .deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(200)};
    const SourcePtr rows = Compile(query, options_);
    return Collect(*rows, context);
  }

 private:
  PlanOptions options_;
  sql::CreateMacro macro_;
  std::shared_ptr<const Table> table_;
};

}  // namespace
}  // namespace quern::internal

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static quern::internal::FuzzedEnvironment environment;
  environment.ForgetMacro();
  try {
    for (const auto& statement : quern::internal::sql::Parse({data, size})) {
      std::visit([](const auto& node) { environment.Bind(node); }, statement.node);
    }
  } catch (const quern::Error& error) {
    if (error.code() == quern::ErrorCode::kInternal) throw;
  }
  return 0;
}
