#include "adbc/connection.h"

#include <algorithm>

#include "adbc/refusal.h"
#include "session/session_use.h"

namespace quern::internal::adbc {
namespace {

constexpr std::string_view kAutocommit = "adbc.connection.autocommit";
constexpr std::string_view kReadOnly = "adbc.connection.readonly";
constexpr std::string_view kCurrentCatalog = "adbc.connection.catalog";
constexpr std::string_view kCurrentSchema = "adbc.connection.db_schema";
constexpr std::string_view kIsolation = "adbc.connection.transaction.isolation_level";

// Whether snapshot isolation is at least as strict as this isolation level.
bool IsMetBySnapshots(std::string_view level) {
  constexpr std::array kLevels = {"default", "read_uncommitted", "read_committed",
                                  "repeatable_read", "snapshot"};
  return std::ranges::any_of(kLevels, [&](const char* met) {
    return level == Concat("adbc.connection.transaction.isolation.", met);
  });
}

std::vector<std::string> KeyValueList(const Options& options) {
  std::vector<std::string> list;
  for (const auto& [key, value] : options) {
    if (key != "uri") list.push_back(Concat(key, '=', value));
  }
  return list;
}

void CheckNotOpen(bool is_open, std::string_view key) {
  if (is_open) throw Refusal(Status::kInvalidState, Quoted(key), " must be set before Init");
}

template <typename T>
T& Opened(std::optional<T>& handle) {
  if (!handle) throw Refusal(Status::kInvalidState, "Init must be called first");
  return *handle;
}

// Options are checked by Init, and ADBC reports one that it does not know as not implemented.
void ApplyingOptions(absl::FunctionRef<void()> open) try { open(); } catch (const Error& error) {
  if (std::string_view(error.sqlstate()) != kUndefinedObject.sqlstate) throw;
  throw Refusal(Status::kNotImplemented, error.what());
}

void CheckFirstInit(bool is_open) {
  if (is_open) throw Refusal(Status::kInvalidState, "Init has been called before");
}

}  // namespace

const std::string& FindOption(const Options& options, std::string_view key) {
  const auto found = options.find(key);
  if (found == options.end()) throw Refusal(Status::kNotFound, Quoted(key), " is not set");
  return found->second;
}

bool ParseSwitch(std::string_view key, std::string_view value) {
  if (value != "true" && value != "false") {
    Fail(ErrorCode::kInvalid, Quoted(key), " is true or false, not ", Quoted(value));
  }
  return value == "true";
}

void DatabaseState::SetOption(const std::string& key, const std::string& value) {
  CheckNotOpen(database_.has_value(), key);
  options_[key] = value;
}

void DatabaseState::Open() {
  CheckFirstInit(database_.has_value());
  ApplyingOptions([&] { database_.emplace(GetOption("uri"), KeyValueList(options_)); });
}

Database& DatabaseState::database() { return Opened(database_); }

void DatabaseState::Close() {
  if (database_) database_->Close();
}

void ConnectionState::SetOption(const std::string& key, const std::string& value) {
  if (key == kAutocommit) {
    const bool autocommit = ParseSwitch(key, value);
    if (autocommit && !autocommit_ && connection_) EndTransaction("COMMIT");
    autocommit_ = autocommit;
  } else if (!key.starts_with("adbc.") || key == kReadOnly) {
    CheckNotOpen(connection_.has_value(), key);
    options_[key == kReadOnly ? "read_only" : key] = value;
  } else if (!(key == kIsolation && IsMetBySnapshots(value)) &&
             !(key == kCurrentCatalog && value == kCatalogName) &&
             !(key == kCurrentSchema && value == kSchemaName)) {
    throw Refusal(Status::kNotImplemented, "Quern cannot set ", Quoted(key), " to ", Quoted(value));
  }
}

std::string ConnectionState::GetOption(std::string_view key) const {
  if (key == kAutocommit) return autocommit_ ? "true" : "false";
  if (key == kReadOnly) return options_.contains("read_only") ? GetOption("read_only") : "false";
  if (key == kCurrentCatalog) return std::string(kCatalogName);
  if (key == kCurrentSchema) return std::string(kSchemaName);
  return FindOption(options_, key);
}

void ConnectionState::Open(DatabaseState& database) {
  CheckFirstInit(connection_.has_value());
  ApplyingOptions([&] { connection_ = database.database().Connect(KeyValueList(options_)); });
}

Connection& ConnectionState::connection() { return Opened(connection_); }

Connection& ConnectionState::ForStatement() {
  if (!autocommit_ && !connection().in_transaction()) connection().Query("BEGIN");
  return connection();
}

void ConnectionState::EndTransaction(std::string_view ending) {
  if (autocommit_) {
    throw Refusal(Status::kInvalidState, "there is nothing to ", ending, " while ", kAutocommit,
                  " is true");
  }
  if (connection().in_transaction()) connection().Query(ending);
}

CancelFlag ConnectionState::NewCancelFlag() {
  auto flag = std::make_shared<std::atomic<bool>>(false);
  const MutexLock lock(flags_mutex_);
  std::erase_if(cancel_flags_, [](const auto& each) { return each.expired(); });
  cancel_flags_.push_back(flag);
  return flag;
}

void ConnectionState::Cancel() {
  bool is_running = SessionUse::SessionOf(connection())->is_busy;
  if (is_running) connection().Cancel();
  const MutexLock lock(flags_mutex_);
  for (const auto& each : cancel_flags_) {
    is_running |= each.use_count() > 1;
    if (const CancelFlag flag = each.lock()) *flag = true;
  }
  if (!is_running) throw Refusal(Status::kInvalidState, "there is no operation to cancel");
}

}  // namespace quern::internal::adbc
