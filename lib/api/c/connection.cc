// The C API's databases, connections and prepared statements.
#include "api/c/handles.h"
#include "api/c/sized.h"

using quern::internal::Catching;
using quern::internal::FromC;
using quern::internal::Given;
using quern::internal::GivenArray;
using quern::internal::MakeHandle;
using quern::internal::ReadSized;

namespace {

// Runs a call whose `out` may be NULL, in which case the result is dropped.
template <typename Run>
quern_error* RunForResult(quern_result** out, Run run) {
  return out == nullptr ? Catching(run) : MakeHandle(out, run);
}

std::vector<quern::Value> Parameters(const quern_value* parameters, size_t count) {
  return FromC(GivenArray(parameters, count, "parameters"));
}

}  // namespace

const char* quern_version() { return quern::Version().data(); }

quern_error* quern_open(const char* path, const char* const* options, quern_database** out) {
  return MakeHandle(out, [&] { return quern::Database(Given(path, "path"), FromC(options)); });
}

quern_error* quern_open_with_clock(const char* path, const char* const* options,
                                   int64_t (*clock)(void* data), void* data, quern_database** out) {
  return MakeHandle(out, [&] {
    const auto now = [clock = Given(clock, "clock"), data] {
      return quern::Timestamp(std::chrono::microseconds(clock(data)));
    };
    return quern::Database(Given(path, "path"), FromC(options), now);
  });
}

quern_error* quern_on_maintenance_failure(
    quern_database* database,
    void (*callback)(void* data, const quern_maintenance_failure* failure), void* data) {
  return Catching([&] {
    const auto report = [=](const quern::MaintenanceFailure& failure) {
      const quern_maintenance_failure converted = {
          sizeof(converted),       failure.table.c_str(),
          failure.work.c_str(),    static_cast<quern_code>(failure.code),
          failure.message.c_str(), failure.time.time_since_epoch().count()};
      callback(data, &converted);
    };
    Given(database, "database")
        ->database.OnMaintenanceFailure(callback == nullptr ? quern::MaintenanceCallback()
                                                            : report);
  });
}

quern_error* quern_close(quern_database* database) {
  const std::unique_ptr<quern_database> owner(database);
  return owner == nullptr ? nullptr : Catching([&] { owner->database.Close(); });
}

quern_error* quern_connect(quern_database* database, quern_connection** out) {
  return quern_connect_with_options(database, nullptr, out);
}

quern_error* quern_connect_with_options(quern_database* database, const char* const* options,
                                        quern_connection** out) {
  return MakeHandle(out,
                    [&] { return Given(database, "database")->database.Connect(FromC(options)); });
}

void quern_disconnect(quern_connection* connection) { delete connection; }

quern_error* quern_query(quern_connection* connection, const char* sql, quern_result** out) {
  return RunForResult(
      out, [&] { return Given(connection, "connection")->connection.Query(Given(sql, "sql")); });
}

bool quern_in_transaction(const quern_connection* connection) {
  return connection->connection.in_transaction();
}

void quern_cancel(quern_connection* connection) { connection->connection.Cancel(); }

quern_error* quern_on_progress(quern_connection* connection,
                               void (*callback)(void* data, uint64_t rows_read,
                                                uint64_t rows_expected),
                               void* data) {
  return Catching([&] {
    quern::ProgressCallback report;
    if (callback != nullptr) report = std::bind_front(callback, data);
    Given(connection, "connection")->connection.OnProgress(std::move(report));
  });
}

size_t quern_statement_length(const char* sql) { return quern::StatementLength(sql); }

quern_error* quern_prepare(quern_connection* connection, const char* sql, quern_statement** out) {
  return MakeHandle(
      out, [&] { return Given(connection, "connection")->connection.Prepare(Given(sql, "sql")); });
}

size_t quern_statement_parameter_count(const quern_statement* statement) {
  return statement->statement.parameter_count();
}

const char* quern_statement_parameter_name(const quern_statement* statement, size_t index) {
  return statement->statement.parameter_name(index).data();
}

quern_error* quern_statement_declare_parameters(quern_statement* statement, const quern_type* types,
                                                size_t count) {
  return Catching([&] {
    Given(statement, "statement")
        ->statement.DeclareParameters(FromC(GivenArray(types, count, "types")));
  });
}

quern_error* quern_statement_describe(quern_statement* statement, quern_type* parameter_types,
                                      quern_result** out) {
  return RunForResult(out, [&] {
    quern::Description description = Given(statement, "statement")->statement.Describe();
    if (parameter_types != nullptr) {
      std::ranges::transform(description.parameter_types, parameter_types, quern::internal::ToC);
    }
    return std::move(description.header);
  });
}

quern_error* quern_statement_query_named(quern_statement* statement, const char* const* names,
                                         const quern_value* values, size_t count,
                                         quern_result** out) {
  return RunForResult(out, [&] {
    const std::vector<quern::Value> converted = Parameters(values, count);
    std::vector<quern::NamedParameter> parameters;
    for (const char* name : GivenArray(names, count, "names")) {
      parameters.push_back({Given(name, "a name"), converted[parameters.size()]});
    }
    return Given(statement, "statement")->statement.QueryNamed(parameters);
  });
}

quern_error* quern_statement_query(quern_statement* statement, const quern_value* parameters,
                                   size_t count, quern_result** out) {
  return RunForResult(out, [&] {
    return Given(statement, "statement")->statement.Query(Parameters(parameters, count));
  });
}

quern_error* quern_statement_stream(quern_statement* statement, const quern_value* parameters,
                                    size_t count, quern_stream** out) {
  return MakeHandle(out, [&] {
    return Given(statement, "statement")->statement.Stream(Parameters(parameters, count));
  });
}

void quern_statement_free(quern_statement* statement) { delete statement; }

quern_error* quern_create_table_sized(quern_connection* connection,
                                      const quern_table_definition* given, size_t size) {
  return Catching([&] {
    const quern_table_definition table = ReadSized(given, size, "table");
    quern::TableDefinition definition = {.name = Given(table.name, "name"),
                                         .time_column = FromC(table.time_column),
                                         .cluster_by = FromC(table.cluster_by),
                                         .retention = FromC(table.retention),
                                         .keep_events = !table.discard_events,
                                         .primary_key = FromC(table.primary_key),
                                         .on_conflict = FromC(table.on_conflict),
                                         .version = FromC(table.version),
                                         .key_retention = FromC(table.key_retention)};
    if (table.partition_by != nullptr) definition.partition_by = table.partition_by;
    definition.columns = FromC(GivenArray(table.columns, table.column_count, "columns"));
    Given(connection, "connection")->connection.CreateTable(definition);
  });
}

quern_error* quern_create_rollup_sized(quern_connection* connection,
                                       const quern_rollup_definition* given, size_t size) {
  return Catching([&] {
    const quern_rollup_definition rollup = ReadSized(given, size, "rollup");
    quern::RollupDefinition definition = {.name = Given(rollup.name, "name"),
                                          .table = Given(rollup.table, "table"),
                                          .bucket = FromC(rollup.bucket),
                                          .keys = FromC(rollup.keys),
                                          .cluster_by = FromC(rollup.cluster_by),
                                          .retention = FromC(rollup.retention)};
    for (const auto& measure : GivenArray(rollup.measures, rollup.measure_count, "measures")) {
      definition.measures.push_back({Given(measure.name, "name"),
                                     Given(measure.function, "function"), FromC(measure.column)});
    }
    Given(connection, "connection")->connection.CreateRollup(definition);
  });
}
