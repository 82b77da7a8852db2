// SET and SHOW, of the settings that PostgreSQL's clients rely on and of the library's.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "channel.h"
#include "transaction.h"

namespace quern::server {

// Names are in lower case.
class Settings {
 public:
  // SET cannot change any of `options`, the "key=value" that the connection was opened with.
  Settings(Connection& connection, Transaction& transaction, std::vector<std::string> options);

  // Takes the parameters of the startup message, which RESET then goes back to.
  void Start(const std::map<std::string, std::string>& parameters);

  void Set(const command::Set& set);
  void ResetAll();
  // Undoes SET LOCAL.
  void EndTransaction();

  std::string Get(const std::string& name);
  // 0 for none.
  std::chrono::milliseconds statement_timeout() const { return statement_timeout_; }

  // Sends a ParameterStatus for each that clients track, if it has changed since the last call.
  void Report(Channel& channel);

 private:
  void Assign(const std::string& name, const std::optional<std::string>& value);
  void AssignInLibrary(const std::string& name, const std::optional<std::string>& value);
  Result Run(const std::string& sql);
  bool HasOption(const std::string& prefix) const;

  Connection& connection_;
  Transaction& transaction_;
  const std::vector<std::string> options_;
  std::map<std::string, std::string> values_;  // Those of PostgreSQL's that were set.
  std::chrono::milliseconds statement_timeout_{0};
  std::set<std::string> assigned_;
  std::map<std::string, std::string> at_start_;
  std::map<std::string, std::string> before_local_;
  std::map<std::string, std::string> reported_;
  bool may_have_changed_ = true;
  bool was_read_only_ = false;  // By default, at the last Report.
};

}  // namespace quern::server
