// COPY FROM STDIN and COPY TO STDOUT.
#pragma once

#include <cstdint>

#include "channel.h"
#include "command.h"
#include "quern/connection.hpp"

namespace quern::server {

// Receives all of the data before it loads any, so that a slow client holds up none of the
// database's threads. Gives the library's report.
Result CopyIn(const command::Copy& copy, Connection& connection, Channel& channel);

// Gives the number of rows.
uint64_t CopyOut(const command::Copy& copy, Connection& connection, Channel& channel);

}  // namespace quern::server
