// The C API for JavaScript. Whatever may take long returns a promise. It is for the code in lib/,
// which checks arguments and never has two calls under way on one connection or appender.
#include <array>
#include <utility>

#include "jobs.h"
#include "values.h"

namespace quern::node {
namespace {

using Arguments = std::array<napi_value, 4>;

// A list of text that ends in NULL, as the C API takes options and names.
class TextList {
 public:
  TextList(const JavaScript& js, napi_value strings) {
    for (napi_value text : js.Elements(strings)) texts_.push_back(js.ToBytes(text));
  }

  std::vector<const char*> Pointers() const {
    std::vector<const char*> pointers;
    for (const std::string& text : texts_) pointers.push_back(text.c_str());
    pointers.push_back(nullptr);
    return pointers;
  }

 private:
  std::vector<std::string> texts_;
};

// Closing a database can fail, unlike freeing any other handle.
struct OpenDatabase {
  ~OpenDatabase() { quern_error_free(quern_close(handle)); }

  quern_database* handle = nullptr;
};

Completion Giving(std::shared_ptr<void> handle) {
  return [handle = std::move(handle)](const JavaScript& js) { return js.Wrap(handle); };
}

Completion GivingRows(std::shared_ptr<quern_result> result) {
  return [result = std::move(result)](const JavaScript& js) { return ResultToJs(js, result); };
}

napi_value Version(const JavaScript& js, const Arguments& /*args*/) {
  return js.String(quern_version());
}

// (path, options)
napi_value Open(const JavaScript& js, const Arguments& args) {
  return Jobs::Of(js).Start(js, [path = js.ToBytes(args[0]), options = TextList(js, args[1])] {
    auto database = std::make_shared<OpenDatabase>();
    Check(quern_open(path.c_str(), options.Pointers().data(), &database->handle));
    return Giving(std::move(database));
  });
}

// (database)
napi_value Close(const JavaScript& js, const Arguments& args) {
  const auto database = js.Unwrap<OpenDatabase>(args[0]);
  js.Take(args[0]);
  return Jobs::Of(js).Start(js, [database] {
    Check(quern_close(std::exchange(database->handle, nullptr)));
    return Completion();
  });
}

// (handles), for those whose freeing may roll back or stop some work.
napi_value Release(const JavaScript& js, const Arguments& args) {
  std::vector<std::shared_ptr<void>> handles;
  for (napi_value handle : js.Elements(args[0])) handles.push_back(js.Take(handle));
  return Jobs::Of(js).Start(js, [handles = std::move(handles)] { return Completion(); });
}

// (handle), for a result or a statement.
napi_value Free(const JavaScript& js, const Arguments& args) {
  js.Take(args[0]);
  return js.Null();
}

// (database, options)
napi_value Connect(const JavaScript& js, const Arguments& args) {
  return js.Wrap(MakeOwned(quern_disconnect, quern_connect_with_options,
                           js.Unwrap<OpenDatabase>(args[0])->handle,
                           TextList(js, args[1]).Pointers().data()));
}

// (connection)
napi_value Cancel(const JavaScript& js, const Arguments& args) {
  quern_cancel(js.Unwrap<quern_connection>(args[0]).get());
  return js.Null();
}

// (connection). Cancelling holds until the connection's next use, and would meanwhile fail its
// other streams. Any use ends it, and this one changes nothing else.
napi_value EndCancelling(const JavaScript& js, const Arguments& args) {
  quern_error_free(quern_on_progress(js.Unwrap<quern_connection>(args[0]).get(), nullptr, nullptr));
  return js.Null();
}

// (connection)
napi_value InTransaction(const JavaScript& js, const Arguments& args) {
  return js.Boolean(quern_in_transaction(js.Unwrap<quern_connection>(args[0]).get()));
}

// (connection, sql)
napi_value Query(const JavaScript& js, const Arguments& args) {
  const auto connection = js.Unwrap<quern_connection>(args[0]);
  const auto work = [connection, sql = js.ToBytes(args[1])] {
    return GivingRows(MakeOwned(quern_result_free, quern_query, connection.get(), sql.c_str()));
  };
  return Jobs::Of(js).Start(js, work, connection);
}

// (connection, sql) gives {handle, names}, with null for a parameter that has no name.
napi_value Prepare(const JavaScript& js, const Arguments& args) {
  return Jobs::Of(js).Start(
      js,
      [connection = js.Unwrap<quern_connection>(args[0]),
       sql = js.ToBytes(args[1])]() -> Completion {
        const auto statement =
            MakeOwned(quern_statement_free, quern_prepare, connection.get(), sql.c_str());
        return [statement](const JavaScript& js) {
          std::vector<napi_value> names(quern_statement_parameter_count(statement.get()));
          for (size_t i = 0; i < names.size(); ++i) {
            const char* name = quern_statement_parameter_name(statement.get(), i);
            names[i] = name == nullptr ? js.Null() : js.String(name);
          }
          return js.Object({{"handle", js.Wrap(statement)}, {"names", js.Array(names)}});
        };
      });
}

// (connection, statement, parameters)
napi_value StartStatement(const JavaScript& js, const Arguments& args,
                          Completion (*run)(quern_statement*, const Parameters&)) {
  const auto work = [statement = js.Unwrap<quern_statement>(args[1]),
                     given = std::make_shared<Parameters>(js, args[2]), run] {
    // The run refuses a wrong number of values.
    const size_t count = std::min(given->size(), quern_statement_parameter_count(statement.get()));
    Check(quern_statement_declare_parameters(statement.get(), given->types(), count));
    return run(statement.get(), *given);
  };
  return Jobs::Of(js).Start(js, work, js.Unwrap<quern_connection>(args[0]));
}

napi_value Execute(const JavaScript& js, const Arguments& args) {
  return StartStatement(js, args, [](quern_statement* statement, const Parameters& given) {
    return GivingRows(MakeOwned(quern_result_free, quern_statement_query, statement, given.values(),
                                given.size()));
  });
}

napi_value Stream(const JavaScript& js, const Arguments& args) {
  return StartStatement(js, args, [](quern_statement* statement, const Parameters& given) {
    return Giving(MakeOwned(quern_stream_free, quern_statement_stream, statement, given.values(),
                            given.size()));
  });
}

// Gives {header, parameterTypes}.
napi_value Describe(const JavaScript& js, const Arguments& args) {
  return StartStatement(js, args, [](quern_statement* statement, const Parameters&) -> Completion {
    std::vector<quern_type> types(quern_statement_parameter_count(statement));
    const auto header =
        MakeOwned(quern_result_free, quern_statement_describe, statement, types.data());
    return [header, types](const JavaScript& js) {
      std::vector<napi_value> converted;
      for (const quern_type type : types) converted.push_back(TypeToJs(js, type));
      return js.Object(
          {{"header", ResultToJs(js, header)}, {"parameterTypes", js.Array(converted)}});
    };
  });
}

// (connection, stream) gives a result, or null at the end.
napi_value Next(const JavaScript& js, const Arguments& args) {
  const auto work = [stream = js.Unwrap<quern_stream>(args[1])] {
    return GivingRows(MakeOwned(quern_result_free, quern_stream_next, stream.get()));
  };
  return Jobs::Of(js).Start(js, work, js.Unwrap<quern_connection>(args[0]));
}

// (result, column, first, end)
napi_value ReadColumn(const JavaScript& js, const Arguments& args) {
  const auto row = [&](size_t i) {
    return static_cast<size_t>(js.Call<int64_t>(napi_get_value_int64, args[i]));
  };
  return ColumnToJs(js, js.Unwrap<quern_result>(args[0]).get(), js.ToIndex(args[1]), row(2),
                    row(3));
}

// (connection, table, columns) gives {handle, header}.
napi_value OpenAppender(const JavaScript& js, const Arguments& args) {
  return Jobs::Of(js).Start(
      js,
      [connection = js.Unwrap<quern_connection>(args[0]), table = js.ToBytes(args[1]),
       columns = TextList(js, args[2])]() -> Completion {
        const auto appender = MakeOwned(quern_appender_free, quern_appender_open, connection.get(),
                                        table.c_str(), columns.Pointers().data());
        const auto header = MakeOwned(quern_result_free, quern_appender_header, appender.get());
        return [appender, header](const JavaScript& js) {
          return js.Object({{"handle", js.Wrap(appender)}, {"header", ResultToJs(js, header)}});
        };
      });
}

// (appender, events)
napi_value AppendJson(const JavaScript& js, const Arguments& args) {
  return Jobs::Of(js).Start(
      js, [appender = js.Unwrap<quern_appender>(args[0]), events = js.ToBytes(args[1])] {
        Check(quern_appender_json(appender.get(), events.data(), events.size()));
        return Completion();
      });
}

// (appender, positions), where each is [source, after, position].
napi_value Commit(const JavaScript& js, const Arguments& args) {
  std::vector<std::string> sources;
  std::vector<quern_source_position> positions;
  for (napi_value position : js.Elements(args[1])) {
    const std::vector<napi_value> parts = js.Elements(position);
    sources.push_back(js.ToBytes(parts.at(0)));
    positions.push_back({nullptr, js.ToInt64(parts.at(1)), js.ToInt64(parts.at(2))});
  }
  return Jobs::Of(js).Start(
      js,
      [appender = js.Unwrap<quern_appender>(args[0]), sources, positions]() mutable -> Completion {
        for (size_t i = 0; i < sources.size(); ++i) positions[i].source = sources[i].c_str();
        quern_commit_report report;
        Check(quern_appender_commit(appender.get(), positions.data(), positions.size(), &report));
        return [report](const JavaScript& js) {
          const auto count = [&](uint64_t rows) { return js.Number(static_cast<double>(rows)); };
          return js.Object({{"applied", js.Boolean(report.applied)},
                            {"rows", count(report.rows)},
                            {"expired", count(report.expired)},
                            {"duplicates", count(report.duplicates)},
                            {"replaced", count(report.replaced)}});
        };
      });
}

// (appender)
napi_value Rollback(const JavaScript& js, const Arguments& args) {
  return Jobs::Of(js).Start(js, [appender = js.Unwrap<quern_appender>(args[0])] {
    quern_appender_rollback(appender.get());
    return Completion();
  });
}

struct Export {
  const char* name;
  napi_value (*function)(const JavaScript&, const Arguments&);
};

constexpr Export kExports[] = {
    {"version", Version},
    {"open", Open},
    {"close", Close},
    {"release", Release},
    {"free", Free},
    {"connect", Connect},
    {"cancel", Cancel},
    {"endCancelling", EndCancelling},
    {"inTransaction", InTransaction},
    {"query", Query},
    {"prepare", Prepare},
    {"execute", Execute},
    {"stream", Stream},
    {"describe", Describe},
    {"next", Next},
    {"readColumn", ReadColumn},
    {"openAppender", OpenAppender},
    {"appendJson", AppendJson},
    {"commit", Commit},
    {"rollback", Rollback},
};

// Runs `body`, and throws in JavaScript what it throws here.
template <typename Body>
napi_value Throwing(napi_env env, Body body) noexcept {
  const JavaScript js(env);
  try {
    try {
      return body(js);
    } catch (...) {
      napi_throw(env, js.CurrentError());
    }
  } catch (const std::exception&) {
    // Node-API refuses calls once a worker is being terminated.
  }
  return nullptr;
}

napi_value Dispatch(napi_env env, napi_callback_info call) {
  return Throwing(env, [&](const JavaScript& js) {
    Arguments args;
    size_t count = args.size();
    const void* exported = js.Call<void*>(napi_get_cb_info, call, &count, args.data(), nullptr);
    return static_cast<const Export*>(exported)->function(js, args);
  });
}

napi_value Initialize(const JavaScript& js, napi_value exports) {
  Jobs::Install(js);
  for (const Export& each : kExports) {
    napi_value function = js.Call(napi_create_function, each.name, NAPI_AUTO_LENGTH, Dispatch,
                                  const_cast<Export*>(&each));
    Check(napi_set_named_property(js.env(), exports, each.name, function));
  }
  return exports;
}

}  // namespace
}  // namespace quern::node

NAPI_MODULE_INIT() {
  return quern::node::Throwing(
      env, [&](const quern::node::JavaScript& js) { return quern::node::Initialize(js, exports); });
}
