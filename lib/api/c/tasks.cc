// The C API's split queries and staged loads.
#include "quern/tasks.h"

#include "api/c/handles.h"
#include "quern/tasks.hpp"

struct quern_buffer {
  std::string bytes;
};

struct quern_split {
  quern::SplitQuery split;
};

using quern::internal::FromC;
using quern::internal::Given;
using quern::internal::GivenArray;
using quern::internal::MakeHandle;

namespace {

std::vector<std::string_view> ViewsOfBytes(std::span<const quern_bytes> list) {
  std::vector<std::string_view> views;
  for (const quern_bytes bytes : list) views.push_back(FromC(bytes));
  return views;
}

}  // namespace

quern_bytes quern_buffer_bytes(const quern_buffer* buffer) {
  return {buffer->bytes.data(), buffer->bytes.size()};
}

void quern_buffer_free(quern_buffer* buffer) { delete buffer; }

quern_error* quern_split_query(quern_connection* connection, const char* sql,
                               const quern_value* parameters, size_t count, size_t most_tasks,
                               quern_split** out) {
  return MakeHandle(out, [&] {
    return quern::SplitQuery(Given(connection, "connection")->connection, Given(sql, "sql"),
                             FromC(GivenArray(parameters, count, "parameters")), most_tasks);
  });
}

size_t quern_split_task_count(const quern_split* split) { return split->split.task_count(); }

quern_error* quern_split_task(const quern_split* split, size_t number, quern_buffer** out) {
  return MakeHandle(out, [&] { return Given(split, "split")->split.Task(number); });
}

quern_error* quern_split_merge(quern_split* split, const quern_bytes* partials, size_t count,
                               quern_result** out) {
  return MakeHandle(out, [&] {
    return Given(split, "split")
        ->split.Merge(ViewsOfBytes(GivenArray(partials, count, "partials")));
  });
}

void quern_split_free(quern_split* split) { delete split; }

quern_error* quern_run_task(quern_connection* connection, quern_bytes task, quern_buffer** out) {
  return MakeHandle(out, [&] {
    return quern::RunTask(Given(connection, "connection")->connection, FromC(task));
  });
}

quern_error* quern_stage(quern_connection* connection, const char* sql,
                         const quern_value* parameters, size_t count, quern_buffer** out) {
  return MakeHandle(out, [&] {
    return quern::Stage(Given(connection, "connection")->connection, Given(sql, "sql"),
                        FromC(GivenArray(parameters, count, "parameters")));
  });
}

quern_error* quern_append_staged(quern_connection* connection, const quern_bytes* staged,
                                 size_t count, quern_result** out) {
  return MakeHandle(out, [&] {
    return quern::AppendStaged(Given(connection, "connection")->connection,
                               ViewsOfBytes(GivenArray(staged, count, "staged")));
  });
}
