// Meters API calls: appends events, keeps only their hourly rollup, and bills a tenant from it.
#include <chrono>
#include <iostream>
#include <quern/quern.hpp>

int main() try {
  using namespace std::chrono_literals;

  quern::Database database;  // In memory. Give it a folder to keep the data.
  quern::Connection connection = database.Connect();
  connection.Query(R"(
    CREATE TABLE calls (ts TIMESTAMP NOT NULL, tenant INTEGER, endpoint VARCHAR, bytes BIGINT)
      PARTITION BY day(ts) WITH (keep_events = false);
    CREATE ROLLUP calls_hourly AS
      SELECT date_trunc('hour', ts) AS hour, tenant, endpoint, sum(bytes) AS bytes
      FROM calls GROUP BY ALL)");

  quern::Appender appender = connection.OpenAppender("calls");
  const quern::Timestamp start = quern::Date(2026y / 1 / 1);
  for (int i = 0; i < 10'000; ++i) {
    appender.AppendRow({start + i * 1s, i % 10, i % 4 == 1 ? "/upload" : "/search", 512});
  }
  // Sent again after a crash, batch 1 of this gateway would be recognized and not counted twice.
  const quern::CommitReport report = appender.Commit({{.source = "gateway", .position = 1}});
  if (report.expired > 0) std::cerr << report.expired << " calls were past every retention\n";

  const quern::Result bill = connection.Query(
      "SELECT endpoint, sum(bytes) FROM calls WHERE tenant = ? GROUP BY ALL ORDER BY ALL", {7});
  for (size_t row = 0; row < bill.row_count(); ++row) {
    std::cout << bill.Text(row, 0) << ": " << bill.Get<int64_t>(row, 1) << " bytes\n";
  }
} catch (const quern::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
