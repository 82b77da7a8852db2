// The C API's appenders.

#include "api/c/columns.h"
#include "api/c/handles.h"
#include "api/c/sized.h"

using quern::internal::Catching;
using quern::internal::FromC;
using quern::internal::Given;
using quern::internal::GivenArray;
using quern::internal::MakeHandle;

quern_error* quern_appender_open(quern_connection* connection, const char* table,
                                 const char* const* columns, quern_appender** out) {
  return MakeHandle(out, [&] {
    return Given(connection, "connection")
        ->connection.OpenAppender(Given(table, "table"), FromC(columns));
  });
}

quern_error* quern_appender_header(quern_appender* appender, quern_result** out) {
  return MakeHandle(out, [&] { return Given(appender, "appender")->appender.Header(); });
}

quern_error* quern_appender_row(quern_appender* appender, const quern_value* values, size_t count) {
  return Catching([&] {
    Given(appender, "appender")->appender.AppendRow(FromC(GivenArray(values, count, "values")));
  });
}

quern_error* quern_appender_columns(quern_appender* appender, const quern_column* columns,
                                    size_t count, size_t rows) {
  return Catching([&] {
    const quern::internal::CColumns arrays(GivenArray(columns, count, "columns"), rows);
    Given(appender, "appender")->appender.AppendColumns(arrays.views());
  });
}

quern_error* quern_appender_json(quern_appender* appender, const char* events, size_t size) {
  return Catching([&] {
    Given(appender, "appender")->appender.AppendJson(FromC(quern_bytes{events, size}));
  });
}

quern_error* quern_appender_commit_sized(quern_appender* appender,
                                         const quern_source_position* positions, size_t count,
                                         quern_commit_report* out, size_t size) {
  return Catching([&] {
    std::vector<quern::SourcePosition> sources;
    for (const auto& [source, after, position] : GivenArray(positions, count, "positions")) {
      sources.push_back({Given(source, "source"), position, after});
    }
    const auto [applied, rows, expired, duplicates, replaced] =
        Given(appender, "appender")->appender.Commit(sources);
    if (out != nullptr)
      quern::internal::WriteSized({applied, rows, expired, duplicates, replaced}, out, size);
  });
}

void quern_appender_rollback(quern_appender* appender) { appender->appender.Rollback(); }

void quern_appender_free(quern_appender* appender) { delete appender; }
