// A database in memory, for one test.
#pragma once

#include <gtest/gtest.h>

#include "quern/quern.hpp"
#include "support/expect_error.h"

namespace quern::testing {

using std::chrono_literals::operator""h;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

inline constexpr Date kNewYear = std::chrono::year(2026) / 1 / 1;

class ApiTest : public ::testing::Test {
 protected:
  std::string Rows(std::string_view sql, ListOf<Value> parameters = {}) {
    return connection_.Query(sql, parameters).ToString();
  }

  void CreateHits() {
    connection_.Query(R"(
      CREATE TABLE hits (ts TIMESTAMP NOT NULL, site VARCHAR, bytes INTEGER DEFAULT 7)
        PARTITION BY day(ts);
      CREATE ROLLUP hits_hourly AS
        SELECT date_trunc('hour', ts) AS hour, site, sum(bytes) AS bytes FROM hits GROUP BY ALL)");
  }

  Database database_{":memory:", {"threads=2"}, [] { return Timestamp(kNewYear + 12h); }};
  Connection connection_ = database_.Connect();
};

}  // namespace quern::testing
