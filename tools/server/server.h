// Serves a database over PostgreSQL's protocol, as a host of the library like any other.
//
// Each client has a thread, which blocks on its socket or runs its statement. The main thread
// accepts clients, and cuts off those that are past a deadline.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "quern/database.hpp"

namespace quern::server {

struct Options {
  std::string listen;    // HOST:PORT
  std::string password;  // Of the user quern. Empty for no such user.
  std::string users_path;
  std::string certificate_path;
  std::string key_path;
  bool writable = false;
  size_t max_connections = 1000;
  double login_timeout = 10;  // Seconds.
  double stall_timeout = 300;
};

// Checks the options, calls `open`, and serves that database until SIGTERM or SIGINT. It then ends
// every connection and closes the database. Call it before the process has other threads.
void Serve(const Options& options, const std::function<Database()>& open);

// What a users file holds in place of the password.
std::string VerifierOf(std::string_view password);

}  // namespace quern::server
