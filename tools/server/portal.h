// Prepared statements, and portals: statements with their parameters, perhaps half read.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "command.h"
#include "decode.h"
#include "quern/connection.hpp"
#include "rows.h"

namespace quern::server {

// What a connection's statements and portals may hold together.
inline constexpr size_t kMaxHeldBytes = size_t{256} << 20;

// Counts against that limit while it lives. It adds an estimate of what the library holds.
class Charge {
 public:
  Charge(size_t& total, size_t bytes);
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge() { total_ -= bytes_; }

 private:
  size_t& total_;
  const size_t bytes_;
};

struct Prepared {
  Prepared(std::string_view text, size_t& held_bytes)
      : charge(held_bytes, text.size()), sql(text), command(ParseCommand(sql)) {}

  // Gives the parameters that have no type the one that their use suggests, or else text.
  Description InferParameters();

  const Charge charge;
  const std::string sql;
  const Command command;
  // The library's part of the command, if it has one. A simple query is not prepared.
  std::optional<Statement> statement;
  std::vector<Oid> parameter_oids;
  // The columns that the client was last told of.
  std::optional<std::vector<Oid>> described;
};

struct Portal {
  Portal(std::shared_ptr<Prepared> prepared, size_t& held_bytes, size_t own_bytes)
      : charge(held_bytes, own_bytes), prepared(std::move(prepared)) {}

  // Starts the library's part: the prepared statement with the parameters, or else `sql`.
  ResultStream Stream(Connection& connection, std::string_view sql) const;

  const Charge charge;
  const std::shared_ptr<Prepared> prepared;
  std::vector<Parameter> parameters;
  Formats formats;
  bool is_bound = false;  // By a Bind message.
  bool outlives_transaction = false;
  uint64_t number = 0;  // How many portals the connection had opened before this one.

  // The rest is set when the command runs.
  bool has_run = false;
  std::string tag;             // For CommandComplete. SELECT and FETCH still lack their count.
  std::shared_ptr<Rows> rows;  // Null if it gives none. A FETCH shares its cursor's.
  uint64_t rows_left = UINT64_MAX;
};

}  // namespace quern::server
