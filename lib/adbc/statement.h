// ADBC's statements: SQL with rows of parameters, or rows to load into a table.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>

#include "adbc/connection.h"
#include "format/arrow/stream.h"
#include "quern/arrow_abi.h"
#include "session/host/result_data.h"
#include "statement/prepared.h"

namespace quern::internal::adbc {

class StatementState {
 public:
  explicit StatementState(std::shared_ptr<ConnectionState> connection);

  void SetOption(const std::string& key, const std::string& value);
  std::string GetOption(std::string_view key) const;
  int64_t GetIntegerOption(std::string_view key) const;
  // Sets the SQL to run. This and the option adbc.ingest.target_table replace each other.
  void SetSql(std::string sql);
  void Prepare();

  // The next Execute consumes the rows.
  void Bind(ArrowOwner<ArrowArrayStream> rows);

  // These two describe the statement without running it.
  void ExportParameterSchema(ArrowSchema* out);
  void ExportSchema(ArrowSchema* out);

  // Returns how many rows were written, or -1. `out` may be null.
  int64_t Execute(ArrowArrayStream* out);
  // From any thread. Stops this statement and its stream, and no other.
  void Cancel();

 private:
  struct Script {
    std::vector<std::string> leading;  // All statements but the last.
    std::unique_ptr<Prepared> last;
    bool is_query;
  };

  Script& script();
  // If `work` throws, an open transaction is void, unless the statement is a query.
  void VoidingOnFailure(absl::FunctionRef<void()> work);
  int64_t Run(ArrowArrayStream* out);
  // Nothing unless `key` is an option such as quern.expired_rows.
  std::optional<int64_t> CountOption(std::string_view key) const;
  Result Ingest(std::optional<ArrowStream> rows);
  // Runs a statement to its end, and adds its write report to `counts_`.
  Result Query(Prepared& statement, std::vector<Datum> parameters = {});
  // The rows that are bound, with their schema read.
  std::optional<ArrowStream>& bound();
  // For parameters with the types of these columns. With none, their types are inferred.
  Description Describe(const Schema& parameters);
  int64_t RunOnce(std::vector<Datum> parameters, ArrowArrayStream* out);
  int64_t RunForEach(const ResultData& parameters, ArrowArrayStream* out);

  const std::shared_ptr<ConnectionState> connection_;
  Options ingest_;
  std::optional<std::string> sql_;
  std::optional<Script> script_;
  ArrowOwner<ArrowArrayStream> unopened_;  // Bound rows whose schema has not been read yet.
  std::optional<ArrowStream> bound_;
  // Whatever runs or streams for this statement holds a reference too.
  const CancelFlag cancelled_ = connection_->NewCancelFlag();
  // The columns of the write reports of the last Execute, each added up.
  std::vector<std::pair<std::string, int64_t>> counts_;
};

}  // namespace quern::internal::adbc
