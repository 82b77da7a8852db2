// The start of a connection: encryption, the startup message and the password.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

#include "channel.h"
#include "tls.h"
#include "users.h"

namespace quern::server {

struct LoginRules {
  Users users;
  std::optional<TlsContext> tls;
  bool requires_tls = true;
};

// What a client must show to cancel a connection's statement.
struct CancelKey {
  uint32_t process = 0;
  uint32_t secret = 0;

  friend bool operator==(const CancelKey&, const CancelKey&) = default;
};

struct LoggedIn {
  std::string name;
  std::vector<std::string> options;
  std::map<std::string, std::string> parameters;  // Of the startup message, in lower case.
};

// Gives a user who has proved the password, or the key of a CancelRequest. Otherwise it throws
// FatalError or Disconnected.
std::variant<LoggedIn, CancelKey> LogIn(const LoginRules& rules, UpgradableTransport& transport,
                                        Channel& channel);

}  // namespace quern::server
