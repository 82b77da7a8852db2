// The C API's ways in and out through Arrow.

#include "api/c/handles.h"
#include "format/arrow/owner.h"
#include "quern/arrow_abi.h"

using quern::internal::ArrowOwner;
using quern::internal::Catching;
using quern::internal::Given;

quern_error* quern_result_to_arrow(const quern_result* result, ArrowArrayStream* out) {
  return Catching([&] { Given(result, "result")->result.ToArrow(Given(out, "out")); });
}

quern_error* quern_stream_to_arrow(quern_stream* stream, ArrowArrayStream* out) {
  const std::unique_ptr<quern_stream> owned(stream);
  return Catching([&] { std::move(Given(stream, "stream")->stream).ToArrow(Given(out, "out")); });
}

quern_error* quern_appender_arrow(quern_appender* appender, ArrowArrayStream* rows) {
  return Catching([&] {
    ArrowOwner owned(Given(rows, "rows"));
    Given(appender, "appender")->appender.AppendArrow(owned.get());
  });
}

quern_error* quern_register_arrow(quern_connection* connection, const char* name,
                                  ArrowArrayStream* rows) {
  return Catching([&] {
    ArrowOwner owned(Given(rows, "rows"));
    Given(connection, "connection")->connection.RegisterArrow(Given(name, "name"), owned.get());
  });
}

quern_error* quern_register_arrow_opener(quern_connection* connection, const char* name,
                                         quern_error* (*open)(void* data, ArrowArrayStream* out),
                                         void* data) {
  return Catching([&] {
    const auto opener = [open = Given(open, "open"), data](ArrowArrayStream* out) {
      quern::internal::ThrowIfError(open(data, out));
    };
    Given(connection, "connection")->connection.RegisterArrow(Given(name, "name"), opener);
  });
}

quern_error* quern_unregister_arrow(quern_connection* connection, const char* name) {
  return Catching(
      [&] { Given(connection, "connection")->connection.UnregisterArrow(Given(name, "name")); });
}
