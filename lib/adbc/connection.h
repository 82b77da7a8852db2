// ADBC's databases and connections, which gather options before they open.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "quern/quern.hpp"
#include "statement/statement_run.h"

namespace quern::internal::adbc {

// The names that information_schema gives them.
inline constexpr std::string_view kCatalogName = "quern";
inline constexpr std::string_view kSchemaName = "main";

using Options = std::map<std::string, std::string, std::less<>>;

// Throws if the option is not set.
const std::string& FindOption(const Options& options, std::string_view key);
bool ParseSwitch(std::string_view key, std::string_view value);

class DatabaseState {
 public:
  void SetOption(const std::string& key, const std::string& value);
  std::string GetOption(std::string_view key) const { return FindOption(options_, key); }

  void Open();
  Database& database();
  void Close();

 private:
  Options options_ = {{"uri", ":memory:"}};
  std::optional<Database> database_;
};

class ConnectionState {
 public:
  void SetOption(const std::string& key, const std::string& value);
  std::string GetOption(std::string_view key) const;

  void Open(DatabaseState& database);
  Connection& connection();
  // The connection on which to run a statement. Without autocommit, this first begins a transaction
  // if none is open.
  Connection& ForStatement();
  // `ending` is COMMIT or ROLLBACK.
  void EndTransaction(std::string_view ending);

  // Gives a new statement a flag of its own, so that it can be cancelled alone.
  CancelFlag NewCancelFlag();
  // From any thread. Stops every statement and stream of the connection.
  void Cancel();

 private:
  Options options_;
  bool autocommit_ = true;
  std::optional<Connection> connection_;
  Mutex flags_mutex_;
  std::vector<CancelFlag::weak_type> cancel_flags_ ABSL_GUARDED_BY(flags_mutex_);
};

}  // namespace quern::internal::adbc
