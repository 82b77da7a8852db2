// The C API's host functions.
#include "api/c/columns.h"
#include "api/c/handles.h"
#include "api/c/sized.h"

using quern::internal::Catching;
using quern::internal::FromC;
using quern::internal::Given;
using quern::internal::GivenArray;
using quern::internal::ReadSized;
using quern::internal::ThrowIfError;

namespace {

quern::TableFunction::Reader OpenCReader(const quern_table_function& function,
                                         quern::Result arguments) {
  quern_result borrowed = {std::move(arguments)};
  void* opened = nullptr;
  ThrowIfError(function.open(function.data, &borrowed, &opened));
  const std::shared_ptr<void> reader(opened, [close = function.close](void* reader) {
    if (close != nullptr) close(reader);
  });
  return [reader, read = function.read](quern::Output& output) {
    quern_output handle = {output};
    ThrowIfError(read(reader.get(), &handle));
  };
}

}  // namespace

quern_error* quern_output_row(quern_output* output, const quern_value* values, size_t count) {
  return Catching([&] {
    Given(output, "output")->output.AppendRow(FromC(GivenArray(values, count, "values")));
  });
}

quern_error* quern_output_columns(quern_output* output, const quern_column* columns, size_t count,
                                  size_t rows) {
  return Catching([&] {
    const quern::internal::CColumns arrays(GivenArray(columns, count, "columns"), rows);
    Given(output, "output")->output.AppendColumns(arrays.views());
  });
}

quern_error* quern_register_scalar_function_sized(quern_database* database,
                                                  const quern_scalar_function* given, size_t size) {
  return Catching([&] {
    const quern_scalar_function function = ReadSized(given, size, "function");
    const auto compute = [compute = Given(function.compute, "compute"), data = function.data](
                             quern::Result arguments, quern::Output& output) {
      quern_result borrowed = {std::move(arguments)};
      quern_output handle = {output};
      ThrowIfError(compute(data, &borrowed, &handle));
    };
    quern::ScalarFunction scalar = {
        Given(function.name, "name"),
        FromC(GivenArray(function.parameters, function.parameter_count, "parameters")),
        FromC(function.result), compute, function.is_volatile};
    Given(database, "database")->database.Register(std::move(scalar));
  });
}

quern_error* quern_register_table_function_sized(quern_database* database,
                                                 const quern_table_function* given, size_t size) {
  return Catching([&] {
    const quern_table_function function = ReadSized(given, size, "function");
    Given(function.open, "open");
    Given(function.read, "read");
    quern::TableFunction table = {
        Given(function.name, "name"),
        FromC(GivenArray(function.parameters, function.parameter_count, "parameters")),
        FromC(GivenArray(function.columns, function.column_count, "columns")),
        std::bind_front(OpenCReader, function)};
    Given(database, "database")->database.Register(std::move(table));
  });
}
