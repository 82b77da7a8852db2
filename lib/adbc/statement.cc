#include "adbc/statement.h"

#include <algorithm>
#include <numeric>

#include "adbc/catalog.h"
#include "adbc/refusal.h"
#include "format/arrow/export.h"
#include "format/arrow/stream.h"
#include "session/session_use.h"
#include "sql/parser.h"

namespace quern::internal::adbc {
namespace {

// The options that give a column of the last write's report.
constexpr std::pair<std::string_view, std::string_view> kCountOptions[] = {
    {"quern.expired_rows", "expired"},
    {"quern.duplicate_rows", "duplicates"},
    {"quern.replaced_rows", "replaced"}};
constexpr std::string_view kTargetTable = "adbc.ingest.target_table";
constexpr std::string_view kIngestMode = "adbc.ingest.mode";
constexpr std::string_view kCreate = "adbc.ingest.mode.create";
constexpr std::string_view kAppend = "adbc.ingest.mode.append";
constexpr std::string_view kReplace = "adbc.ingest.mode.replace";
constexpr std::string_view kCreateOrAppend = "adbc.ingest.mode.create_append";

struct ReadStream {
  explicit ReadStream(ArrowStream stream) {
    schema = stream.schema();
    std::vector<size_t> all(schema.size());
    std::iota(all.begin(), all.end(), 0);
    batches = Collect(*std::move(stream).Read(all), {});
  }

  Schema schema;
  std::vector<Batch> batches;
};

// The results of one query for several rows of parameters, one after another.
class JoinedResults {
 public:
  explicit JoinedResults(const Result& first) : all_(Read(first)) {}

  void Add(const Result& result) {
    ReadStream more = Read(result);
    for (size_t c = 0; c < all_.schema.size(); ++c) {
      Type& type = all_.schema[c].type;
      const Type other = more.schema.at(c).type;
      if (type == TypeId::kNull) type = other;
      if (other == type || other == TypeId::kNull) continue;
      Fail(ErrorCode::kInvalid, "the column ", Quoted(all_.schema[c].name), " is ", type,
           " for one row of parameters and ", other, " for another; cast it");
    }
    std::ranges::move(more.batches, std::back_inserter(all_.batches));
  }

  Result Finish() && {
    for (Batch& batch : all_.batches) {
      for (size_t c = 0; c < all_.schema.size(); ++c) {
        if (batch.columns[c].type() != TypeId::kNull) continue;
        batch.columns[c] = Vector::Constant(Datum::Null(all_.schema[c].type), batch.rows);
      }
    }
    return MakeResult(all_.schema, all_.batches);
  }

 private:
  static ReadStream Read(const Result& result) {
    ArrowOwner<ArrowArrayStream> stream;
    result.ToArrow(stream.get());
    return ReadStream(ArrowStream(stream.get()));
  }

  ReadStream all_;
};

// Parameters keep their SQL types, with the same exceptions as in the other APIs: a NULL has no
// type, and small integers and floats are widened so that arithmetic does not overflow.
Type Widened(Type type) {
  return IsInteger(type) ? TypeId::kBigInt : type == TypeId::kReal ? TypeId::kDouble : type;
}

std::vector<Datum> ParametersOf(const ResultData& rows, size_t row) {
  std::vector<Datum> parameters;
  for (size_t c = 0; c < rows.schema().size(); ++c) {
    const Vector& column = rows.column(c);
    if (column.IsNull(row)) {
      parameters.emplace_back();
    } else if (IsInteger(column.type())) {
      parameters.push_back(Datum::BigInt(column.At<int64_t>(row)));
    } else if (column.type() == TypeId::kReal) {
      parameters.push_back(Datum::Double(column.At<double>(row)));
    } else {
      parameters.push_back(column.Get(row));
    }
  }
  return parameters;
}

Result WriteReportOf(std::span<const std::pair<std::string, int64_t>> counts) {
  Schema schema;
  Batch row = {.rows = 1};
  for (const auto& [name, count] : counts) {
    schema.push_back({name, TypeId::kBigInt});
    row.columns.push_back(Vector::Constant(Datum::BigInt(count), 1));
  }
  return MakeResult(schema, {&row, 1}, /*is_write_report=*/true);
}

// ADBC reports rows that do not match the table as a table that already exists.
const TableColumn& ColumnToAppendTo(const Table& table, std::string_view name) try {
  return ResolveColumn(table, name);
} catch (const Error& error) {
  throw Refusal(Status::kAlreadyExists, error.what());
}

// Registers `rows` under this name. If they are for an existing `table`, the stream itself converts
// them to its columns, since only the stream knows in which row a value is refused.
void RegisterForIngest(Connection& connection, std::string_view name, ArrowStream rows,
                       const std::optional<std::string>& table) {
  Session& session = *SessionUse::SessionOf(connection);
  const SessionUse use(session);
  const SnapshotPtr snapshot = session.transaction ? session.transaction->changes->snapshot()
                                                   : session.client->instance().engine->Latest();
  const std::shared_ptr<const Table> target = table ? snapshot->FindTable(*table) : nullptr;
  const Schema given = rows.schema();
  for (size_t c = 0; c < given.size(); ++c) {
    ColumnDefinition fitted = {given[c].name, given[c].type};
    if (target != nullptr) {
      const TableColumn& column = ColumnToAppendTo(*target, given[c].name);
      fitted = {column.name, column.stored.type, column.not_null};
    }
    rows.Convert(c, fitted);
  }
  session.arrow_tables.Add(name, std::move(rows), nullptr);
}

int64_t RowsWritten(const Result& result) {
  return result.is_write_report() ? result.Get<int64_t>(0, 0) : -1;
}

int64_t Deliver(const Result& result, ArrowArrayStream* out) {
  if (out != nullptr) result.ToArrow(out);
  return RowsWritten(result);
}

Result NamingParameterRow(size_t row, absl::FunctionRef<Result()> work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    Fail(CauseOf(error), "row ", row + 1, " of the parameters, ", error.what());
  }
}

// Runs `work` in the transaction that is open, or else in one of its own.
template <typename Work>
void Atomically(Connection& connection, Work work) {
  if (connection.in_transaction()) return work();
  connection.Query("BEGIN");
  try {
    work();
  } catch (...) {
    if (connection.in_transaction()) connection.Query("ROLLBACK");
    throw;
  }
  connection.Query("COMMIT");
}

}  // namespace

StatementState::StatementState(std::shared_ptr<ConnectionState> connection)
    : connection_(std::move(connection)),
      ingest_{{std::string(kIngestMode), std::string(kCreate)}} {
  connection_->connection();
}

void StatementState::SetOption(const std::string& key, const std::string& value) {
  if (key == kTargetTable) {
    sql_.reset();
    script_.reset();
  } else if (key == kIngestMode) {
    if (value != kCreate && value != kAppend && value != kReplace && value != kCreateOrAppend) {
      Fail(ErrorCode::kInvalid, Quoted(value), " is not a mode of ingest, such as ", kAppend);
    }
  } else if (key == "adbc.ingest.target_catalog") {
    CheckPlace(value.c_str(), nullptr);
  } else if (key == "adbc.ingest.target_db_schema") {
    CheckPlace(nullptr, value.c_str());
  } else if ((key != "adbc.ingest.temporary" && key != "adbc.statement.exec.incremental") ||
             ParseSwitch(key, value)) {
    throw Refusal(Status::kNotImplemented, "Quern cannot set ", Quoted(key), " to ", Quoted(value));
  }
  ingest_[key] = value;
}

std::optional<int64_t> StatementState::CountOption(std::string_view key) const {
  for (const auto& [option, column] : kCountOptions) {
    if (key != option) continue;
    for (const auto& [name, count] : counts_) {
      if (name == column) return count;
    }
    return 0;
  }
  return std::nullopt;
}

std::string StatementState::GetOption(std::string_view key) const {
  const std::optional<int64_t> count = CountOption(key);
  return count ? Concat(*count) : FindOption(ingest_, key);
}

int64_t StatementState::GetIntegerOption(std::string_view key) const {
  if (const std::optional<int64_t> count = CountOption(key)) return *count;
  throw Refusal(Status::kNotFound, "a statement has no integer option ", Quoted(key));
}

void StatementState::SetSql(std::string sql) {
  sql_ = std::move(sql);
  script_.reset();
  ingest_.erase(std::string(kTargetTable));
}

void StatementState::Bind(ArrowOwner<ArrowArrayStream> rows) {
  unopened_ = std::move(rows);
  bound_.reset();
}

void StatementState::Prepare() {
  VoidingOnFailure([&] { script(); });
}

// Much can fail before the connection sees a statement: parsing, a check of the ingest mode, or
// reading the bound rows.
void StatementState::VoidingOnFailure(absl::FunctionRef<void()> work) {
  const bool is_write = ingest_.contains(kTargetTable) || (sql_ && !sql::HasOnlyQueries(*sql_));
  is_write ? AsOneStatement(connection_->connection(), work) : work();
}

StatementState::Script& StatementState::script() {
  if (script_) return *script_;
  if (!sql_) throw Refusal(Status::kInvalidState, "the statement has no SQL yet");
  const std::vector<sql::Statement> statements = sql::Parse(*sql_);
  const size_t split = statements.size() > 1 ? statements.back().offset : 0;
  auto last = Prepared::Make(connection_->connection(), sql_->substr(split));
  std::vector<std::string> leading;
  for (size_t i = 0; i + 1 < statements.size(); ++i) {
    leading.push_back(sql_->substr(statements[i].offset, statements[i].length));
  }
  const bool is_query = std::holds_alternative<sql::QueryPtr>(statements.back().node);
  return script_.emplace(Script{std::move(leading), std::move(last), is_query});
}

void StatementState::ExportParameterSchema(ArrowSchema* out) {
  Schema parameters(script().last->parameter_count());
  if (!parameters.empty()) {
    const std::vector<Type> types = Describe({}).parameter_types;
    const std::vector<std::string>& names = script().last->parsed.statement.parameter_names;
    for (size_t i = 0; i < types.size(); ++i) {
      parameters[i] = {names.empty() ? "" : names[i], types[i]};
    }
  }
  ExportArrowSchema(parameters, out);
}

void StatementState::ExportSchema(ArrowSchema* out) {
  ExportResultSchema(Describe(bound() ? bound()->schema() : Schema()).header, out);
}

std::optional<ArrowStream>& StatementState::bound() {
  if (!unopened_.empty()) bound_.emplace(ArrowOwner(std::move(unopened_)).get());
  return bound_;
}

Description StatementState::Describe(const Schema& parameters) {
  const Script& described = script();
  if (!described.leading.empty()) {
    throw Refusal(Status::kNotImplemented,
                  "only a single statement is described before it has run");
  }
  std::vector<Type> types;
  for (const Field& parameter : parameters) types.push_back(Widened(parameter.type));
  if (!types.empty()) CheckParameterCount(described.last->parameter_count(), types.size());
  return described.last->Describe(std::move(types));
}

int64_t StatementState::Execute(ArrowArrayStream* out) {
  const CancelFlag held_while_running = cancelled_;
  int64_t rows = 0;
  VoidingOnFailure([&] { rows = Run(out); });
  return rows;
}

void StatementState::Cancel() {
  if (cancelled_.use_count() == 1)
    throw Refusal(Status::kInvalidState, "there is no query to cancel");
  *cancelled_ = true;
}

int64_t StatementState::Run(ArrowArrayStream* out) {
  *cancelled_ = false;
  counts_.clear();
  std::optional<ArrowStream> rows = std::exchange(bound(), std::nullopt);
  if (ingest_.contains(kTargetTable)) return Deliver(Ingest(std::move(rows)), out);
  Connection& connection = connection_->ForStatement();
  const std::vector<std::string>& leading = script().leading;
  if (!rows) {
    for (const std::string& sql : leading) Query(*Prepared::Make(connection, sql));
    return RunOnce({}, out);
  }
  if (!leading.empty()) Fail(ErrorCode::kInvalid, "SQL with parameters must be one statement");
  ReadStream parameters(*std::move(rows));
  return RunForEach(ResultData(parameters.schema, parameters.batches), out);
}

Result StatementState::Ingest(std::optional<ArrowStream> rows) {
  constexpr std::string_view kRowsName = "the rows bound for ingest";
  if (!rows) throw Refusal(Status::kInvalidState, "bind the rows to ingest first");
  Connection& connection = connection_->ForStatement();
  const std::string table = GetOption(kTargetTable);
  const std::string mode = GetOption(kIngestMode);
  if (mode == kAppend) CheckHasTable(connection, table);
  const bool appends = mode != kReplace && HasTable(connection, table);
  if (appends && mode == kCreate) {
    throw Refusal(Status::kAlreadyExists, "there already is a table ", Quoted(table), "; set ",
                  kIngestMode, " to ", kAppend);
  }
  const std::string_view create = mode == kReplace ? "CREATE OR REPLACE TABLE " : "CREATE TABLE ";
  RegisterForIngest(connection, kRowsName, *std::move(rows),
                    appends ? std::optional(table) : std::nullopt);
  try {
    Result report = Query(*Prepared::Make(
        connection,
        Concat(appends ? "INSERT INTO " : create, sql::QuoteName(table),
               appends ? " BY NAME" : " AS", " SELECT * FROM ", sql::QuoteName(kRowsName))));
    connection.UnregisterArrow(kRowsName);
    return report;
  } catch (...) {
    connection.UnregisterArrow(kRowsName);
    throw;
  }
}

Result StatementState::Query(Prepared& statement, std::vector<Datum> parameters) {
  Result result = statement.Query({std::move(parameters), cancelled_});
  for (size_t c = 0; result.is_write_report() && c < result.column_count(); ++c) {
    const std::string& name = result.column_name(c);
    auto total =
        std::ranges::find_if(counts_, [&](const auto& each) { return each.first == name; });
    if (total == counts_.end()) total = counts_.emplace(total, name, 0);
    total->second += result.Get<int64_t>(0, c);
  }
  return result;
}

int64_t StatementState::RunOnce(std::vector<Datum> parameters, ArrowArrayStream* out) {
  Script& run = script();
  if (!run.is_query || out == nullptr) return Deliver(Query(*run.last, std::move(parameters)), out);
  run.last->Stream({std::move(parameters), cancelled_}).ToArrow(out);
  return -1;
}

int64_t StatementState::RunForEach(const ResultData& parameters, ArrowArrayStream* out) {
  const size_t count = parameters.rows();
  if (count == 1) return RunOnce(ParametersOf(parameters, 0), out);

  Script& run = script();
  std::optional<JoinedResults> results;
  Atomically(connection_->connection(), [&] {
    for (size_t row = 0; row < count; ++row) {
      const Result result =
          NamingParameterRow(row, [&] { return Query(*run.last, ParametersOf(parameters, row)); });
      if (!run.is_query || out == nullptr) continue;
      if (results) {
        results->Add(result);
      } else {
        results.emplace(result);
      }
    }
  });
  if (!run.is_query) {
    if (counts_.empty()) counts_ = {{"rows", 0}, {"expired", 0}};
    return Deliver(WriteReportOf(counts_), out);
  }
  if (results) return Deliver(std::move(*results).Finish(), out);
  return Deliver(Describe(parameters.schema()).header, out);
}

}  // namespace quern::internal::adbc
