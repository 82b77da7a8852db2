// ADBC's statements: SQL with rows of parameters, or rows to load into a table.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>

#include "adbc/connection.h"
#include "format/arrow_owner.h"
#include "quern/arrow_abi.h"

namespace quern::internal::adbc {

class StatementState {
 public:
  explicit StatementState(std::shared_ptr<ConnectionState> connection);

  void SetOption(const std::string& key, const std::string& value);
  std::string GetOption(std::string_view key) const { return FindOption(ingest_, key); }
  // The last of this and the option adbc.ingest.target_table says what the statement does.
  void SetSql(std::string sql);
  void Prepare();

  // The next Execute uses the rows up.
  void Bind(ArrowOwner<ArrowArrayStream> rows) { bound_ = std::move(rows); }

  // Neither runs anything.
  void ExportParameterSchema(ArrowSchema* out);
  void ExportSchema(ArrowSchema* out);

  // Returns how many rows were written, or -1. `out` may be null.
  int64_t Execute(ArrowArrayStream* out);
  // From any thread.
  void Cancel();

 private:
  struct Script {
    std::string leading;  // All statements but the last.
    Statement last;
    bool is_query;
  };

  Script& script();
  // If `work` throws, an open transaction is void, unless the statement is a query.
  void VoidingOnFailure(absl::FunctionRef<void()> work);
  int64_t Run(ArrowArrayStream* out);
  Result Ingest(ArrowOwner<ArrowArrayStream> rows);
  int64_t RunOnce(ListOf<Value> parameters, ArrowArrayStream* out);
  int64_t RunForEach(Result parameters, ArrowArrayStream* out);

  const std::shared_ptr<ConnectionState> connection_;
  Options ingest_;
  std::optional<std::string> sql_;
  std::optional<Script> script_;
  ArrowOwner<ArrowArrayStream> bound_;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace quern::internal::adbc
