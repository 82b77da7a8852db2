// What a Statement holds. The ADBC driver uses it directly, for what the public API cannot say.
#pragma once

#include "statement/execute.h"

namespace quern::internal {

struct Prepared {
  // What one run is given.
  struct Inputs {
    std::vector<Datum> parameters;  // Of any SQL type.
    CancelFlag cancelled;           // If set, it stops the run in place of Connection::Cancel.
  };

  // `sql` is one statement.
  static std::unique_ptr<Prepared> Make(Connection& connection, std::string_view sql);

  Prepared(std::shared_ptr<Session> session, std::string_view text, sql::Statement statement)
      : session(std::move(session)), text(text), parsed(std::move(statement)) {}

  size_t parameter_count() const { return parsed.statement.parameters; }
  void DeclareParameters(ListOf<Type> types);
  Description Describe() { return Describe(declared_); }
  // As if the first parameters were declared with these types.
  Description Describe(std::vector<Type> types);
  Result Query(Inputs inputs);
  ResultStream Stream(Inputs inputs);
  Result Query(ListOf<Value> values);
  ResultStream Stream(ListOf<Value> values);

  std::shared_ptr<Session> session;
  std::string text;
  ParsedStatement parsed;

 private:
  std::vector<Datum> Converted(ListOf<Value> values) const;

  std::vector<Type> declared_;  // Of the first parameters. The type NULL declares nothing.
};

}  // namespace quern::internal
