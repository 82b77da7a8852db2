// The table of calls that a driver manager gets from the library.

#include <algorithm>

#include "adbc/catalog.h"
#include "adbc/one_batch.h"
#include "adbc/refusal.h"
#include "adbc/statement.h"
#include "api/c/error.h"

namespace quern::internal::adbc {
namespace {

// Statements share their connection, so handles may be released in any order.
template <typename State>
std::shared_ptr<State>& Held(Handle* handle) {
  if (Given(handle, "handle")->private_data == nullptr) {
    throw Refusal(Status::kInvalidState, "the handle is not made yet, or has been released");
  }
  return *static_cast<std::shared_ptr<State>*>(handle->private_data);
}

template <typename State>
void Hold(Handle* handle, std::shared_ptr<State> state) {
  Given(handle, "handle")->private_data = new std::shared_ptr<State>(std::move(state));
}

template <typename State>
void New(Handle* handle) {
  Hold(handle, std::make_shared<State>());
}

template <typename State>
void Release(Handle* handle) {
  delete &Held<State>(handle);
  handle->private_data = nullptr;
}

template <typename State>
void SetOption(Handle* handle, Text key, Text value) {
  Held<State>(handle)->SetOption(Given(key, "key"), Given(value, "value"));
}

template <typename State>
void SetOptionInt(Handle* handle, Text key, int64_t value) {
  SetOption<State>(handle, key, Concat(value).c_str());
}

template <typename State>
void GetOption(Handle* handle, Text key, char* out, size_t* length) {
  const std::string value = Held<State>(handle)->GetOption(Given(key, "key"));
  if (std::exchange(*Given(length, "length"), value.size() + 1) <= value.size()) return;
  std::copy_n(value.c_str(), value.size() + 1, Given(out, "value"));
}

void InitDatabase(Handle* database) { Held<DatabaseState>(database)->Open(); }

void ReleaseDatabase(Handle* handle) {
  const std::shared_ptr<DatabaseState> database = Held<DatabaseState>(handle);
  Release<DatabaseState>(handle);
  database->Close();
}

void InitConnection(Handle* connection, Handle* database) {
  Held<ConnectionState>(connection)->Open(*Held<DatabaseState>(database));
}

Connection& ConnectionOf(Handle* handle) { return Held<ConnectionState>(handle)->connection(); }

void Commit(Handle* connection) { Held<ConnectionState>(connection)->EndTransaction("COMMIT"); }
void Rollback(Handle* connection) { Held<ConnectionState>(connection)->EndTransaction("ROLLBACK"); }
void CancelConnection(Handle* connection) { Held<ConnectionState>(connection)->Cancel(); }

void GetInfo(Handle* /*connection*/, const uint32_t* codes, size_t count, ArrowArrayStream* out) {
  ExportInfo(codes == nullptr ? std::nullopt : std::optional(std::span(codes, count)),
             Given(out, "out"));
}

void GetObjects(Handle* connection, int depth, Text catalog, Text schema, Text table,
                const Text* table_types, Text column, ArrowArrayStream* out) {
  ExportObjects(ConnectionOf(connection), {depth, catalog, schema, table, table_types, column},
                Given(out, "out"));
}

void GetTableSchema(Handle* connection, Text catalog, Text schema, Text table, ArrowSchema* out) {
  CheckPlace(catalog, schema);
  ExportTableSchema(ConnectionOf(connection), Given(table, "table_name"), Given(out, "schema"));
}

void GetTableTypes(Handle* /*connection*/, ArrowArrayStream* out) {
  ExportTableTypes(Given(out, "out"));
}

void NewStatement(Handle* connection, Handle* statement) {
  Hold(statement, std::make_shared<StatementState>(Held<ConnectionState>(connection)));
}

StatementState& StatementOf(Handle* handle) { return *Held<StatementState>(handle); }

void SetSql(Handle* statement, Text sql) { StatementOf(statement).SetSql(Given(sql, "query")); }
void Prepare(Handle* statement) { StatementOf(statement).Prepare(); }
void CancelStatement(Handle* statement) { StatementOf(statement).Cancel(); }

void GetStatementInteger(Handle* statement, Text key, int64_t* out) {
  *Given(out, "value") = StatementOf(statement).GetIntegerOption(Given(key, "key"));
}

void BindStream(Handle* statement, ArrowArrayStream* rows) {
  ArrowOwner owned(Given(rows, "stream"));
  StatementOf(statement).Bind(std::move(owned));
}

void Bind(Handle* statement, ArrowArray* values, ArrowSchema* schema) {
  ArrowOwner batch(Given(values, "values"));
  // Quern asks a stream for its schema once.
  const auto columns = std::make_shared<ArrowOwner<ArrowSchema>>(Given(schema, "schema"));
  const bool has_columns = (*columns)->n_children > 0;
  ArrowOwner<ArrowArrayStream> rows;
  if (has_columns) {
    StreamOfOneBatch([columns](ArrowSchema* out) { columns->MoveTo(out); }, std::move(batch),
                     rows.get());
  }
  StatementOf(statement).Bind(std::move(rows));
}

void Execute(Handle* statement, ArrowArrayStream* out, int64_t* rows_affected) {
  const int64_t rows = StatementOf(statement).Execute(out);
  if (rows_affected != nullptr) *rows_affected = rows;
}

void GetParameterSchema(Handle* statement, ArrowSchema* out) {
  StatementOf(statement).ExportParameterSchema(Given(out, "schema"));
}

void ExecuteSchema(Handle* statement, ArrowSchema* out) {
  StatementOf(statement).ExportSchema(Given(out, "schema"));
}

// kCall<F> is F with one more argument, through which it reports what F throws.
template <auto kBody, typename... Arguments>
constexpr auto Reporting(void (* /*signature*/)(Arguments...)) {
  return +[](Arguments... arguments, Report* report) {
    try {
      kBody(arguments...);
      return Status::kOk;
    } catch (...) {
      return ReportCurrentError(report);
    }
  };
}
template <auto kBody>
constexpr auto kCall = Reporting<kBody>(kBody);

constexpr Calls11 kCalls = {
    .first =
        {
            .release = [](Calls10*, Report*) { return Status::kOk; },
            .database_init = kCall<InitDatabase>,
            .database_new = kCall<New<DatabaseState>>,
            .database_set_option = kCall<SetOption<DatabaseState>>,
            .database_release = kCall<ReleaseDatabase>,
            .connection_commit = kCall<Commit>,
            .connection_get_info = kCall<GetInfo>,
            .connection_get_objects = kCall<GetObjects>,
            .connection_get_table_schema = kCall<GetTableSchema>,
            .connection_get_table_types = kCall<GetTableTypes>,
            .connection_init = kCall<InitConnection>,
            .connection_new = kCall<New<ConnectionState>>,
            .connection_set_option = kCall<SetOption<ConnectionState>>,
            .connection_release = kCall<Release<ConnectionState>>,
            .connection_rollback = kCall<Rollback>,
            .statement_bind = kCall<Bind>,
            .statement_bind_stream = kCall<BindStream>,
            .statement_execute_query = kCall<Execute>,
            .statement_get_parameter_schema = kCall<GetParameterSchema>,
            .statement_new = kCall<NewStatement>,
            .statement_prepare = kCall<Prepare>,
            .statement_release = kCall<Release<StatementState>>,
            .statement_set_option = kCall<SetOption<StatementState>>,
            .statement_set_sql_query = kCall<SetSql>,
        },
    .database_get_option = kCall<GetOption<DatabaseState>>,
    .database_set_option_int = kCall<SetOptionInt<DatabaseState>>,
    .connection_cancel = kCall<CancelConnection>,
    .connection_get_option = kCall<GetOption<ConnectionState>>,
    .connection_set_option_int = kCall<SetOptionInt<ConnectionState>>,
    .statement_cancel = kCall<CancelStatement>,
    .statement_execute_schema = kCall<ExecuteSchema>,
    .statement_get_option = kCall<GetOption<StatementState>>,
    .statement_get_option_int = kCall<GetStatementInteger>,
};

void FillCalls(int version, void* driver) {
  if (version == kVersion10) {
    *static_cast<Calls10*>(Given(driver, "driver")) = kCalls.first;
  } else if (version == kVersion11) {
    *static_cast<Calls11*>(Given(driver, "driver")) = kCalls;
  } else {
    throw Refusal(Status::kNotImplemented, "Quern is a driver for ADBC 1.0 and 1.1");
  }
}

}  // namespace

// A driver manager looks for the first name, which it makes from the file's, or else the second.
extern "C" QUERN_API Status AdbcQuernInit(int version, void* driver, Report* report) {
  return kCall<FillCalls>(version, driver, report);
}

extern "C" QUERN_API Status AdbcDriverInit(int version, void* driver, Report* report) {
  return kCall<FillCalls>(version, driver, report);
}

}  // namespace quern::internal::adbc
