// Functions of the host's own, for SQL to call. Database::Register takes them.
//
//   database.Register(quern::ScalarFunction{
//       .name = "score", .parameters = {TypeId::kDouble}, .result = TypeId::kDouble,
//       .compute = [&](const quern::Result& arguments, quern::Output& output) {
//         const std::vector<double> scores = model.Predict(arguments.Column<double>(0));
//         output.AppendColumns({{scores, arguments.Nulls(0)}});
//       }});
//
// What a function throws fails the statement: a quern::Error as it is, and any other as kData.
// It may read the database through another connection, but not change it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "quern/definition.hpp"
#include "quern/result.hpp"

namespace quern {

namespace internal {
class RowGatherer;
}  // namespace internal

// Where a function puts its rows, as into an Appender. It is good for the one call.
class QUERN_EXPORT Output {
 public:
  explicit Output(internal::RowGatherer& rows) : rows_(rows) {}

  void AppendRow(ListOf<Value> row);
  void AppendColumns(ListOf<ColumnView> columns);

 private:
  internal::RowGatherer& rows_;
};

// It cannot be part of a rollup or a default, since those outlive the process.
struct ScalarFunction {
  std::string name;
  std::vector<Type> parameters;
  Type result;
  // Gives one value for each row of `arguments`, NULLs included. Several threads call it at once.
  std::function<void(Result arguments, Output& output)> compute;
  bool is_volatile = false;  // Whether the same arguments may give different values.
};

// A table for FROM, such as `FROM sessions('eu')`.
struct TableFunction {
  // Gives the next rows, or none at the end. One thread at a time calls it.
  using Reader = std::function<void(Output& output)>;

  std::string name;
  std::vector<Type> parameters;
  std::vector<ColumnDefinition> columns;
  // Starts one reading of the table. `arguments` has one row.
  std::function<Reader(Result arguments)> open;
};

}  // namespace quern
