// Bills usage: takes retries, corrects an event, erases a person while the totals stay, closes a
// month, and bills its late events in the next.
#include <chrono>
#include <iostream>
#include <quern/quern.hpp>

namespace {

using namespace std::chrono_literals;

constexpr int kTenant = 7;

void CreateSchema(quern::Connection& connection) {
  connection.Query(R"(
    CREATE TABLE usage (
      ts TIMESTAMP NOT NULL, tenant INTEGER, id VARCHAR, person VARCHAR, units BIGINT,
      PRIMARY KEY (tenant, id)
    ) PARTITION BY day(ts) WITH (on_conflict = 'ignore');
    CREATE ROLLUP usage_daily AS
      SELECT ts::DATE AS day, tenant, person, sum(units) AS units, max(units) AS peak
      FROM usage GROUP BY ALL)");
}

// Sends events `first` to `last`, one a day from 1 March. The key makes sending them twice safe.
void Send(quern::Connection& connection, int first, int last) {
  quern::Appender appender = connection.OpenAppender("usage");
  for (int day = first; day <= last; ++day) {
    const quern::Timestamp time = quern::Date(2026y / 3 / 1) + (day - 1) * 24h + 9h;
    appender.AppendRow(
        {time, kTenant, "call-" + std::to_string(day), day % 2 == 1 ? "ada" : "bo", 100});
  }
  const quern::CommitReport report = appender.Commit();
  std::cout << "sent " << report.rows << ", " << report.duplicates << " of them again\n";
}

void PrintBill(quern::Connection& connection, const char* title) {
  const quern::Result bill = connection.Query(R"(
    SELECT coalesce(person, 'anonymous'), sum(units), max(units) FROM usage
    WHERE tenant = ? AND ts >= '2026-03-01' AND ts < '2026-04-01' GROUP BY ALL ORDER BY ALL)",
                                              {kTenant});
  std::cout << title << ":";
  for (size_t row = 0; row < bill.row_count(); ++row) {
    std::cout << ' ' << bill.Text(row, 0) << ' ' << bill.Text(row, 1) << " (peak "
              << bill.Text(row, 2) << ')';
  }
  std::cout << '\n';
}

// The units before `end` that were known when a month was closed. The answer never changes.
int64_t UnitsAtClose(quern::Connection& connection, const char* snapshot, quern::Date end) {
  return connection
      .Query("SELECT sum(units) FROM usage AT (SNAPSHOT => ?) WHERE tenant = ? AND ts < ?",
             {snapshot, kTenant, end})
      .Get<int64_t>(0, 0);
}

// An invoice has its own month's units, and those of earlier time that the last one missed.
void PrintInvoices(quern::Connection& connection) {
  const int64_t march = UnitsAtClose(connection, "march_close", 2026y / 4 / 1);
  const int64_t march_by_now = UnitsAtClose(connection, "april_close", 2026y / 4 / 1);
  const int64_t april = UnitsAtClose(connection, "april_close", 2026y / 5 / 1) - march_by_now;
  std::cout << "invoices: March " << march << ", April " << april << " and " << march_by_now - march
            << " late\n";
}

}  // namespace

int main() try {
  // In memory, on the day after April. Give it a folder to keep the data.
  quern::Database database(":memory:", {},
                           [] { return quern::Timestamp(quern::Date(2026y / 5 / 1)); });
  quern::Connection connection = database.Connect();
  CreateSchema(connection);

  // The gateway missed the reply to its first batch, so the second one overlaps it.
  Send(connection, 1, 6);
  Send(connection, 4, 10);
  PrintBill(connection, "metered");

  // A correction reaches every rollup at once, maxima too.
  connection.Query("UPDATE usage SET units = ? WHERE tenant = ? AND id = ?",
                   {250, kTenant, "call-8"});
  PrintBill(connection, "corrected");

  // By the time someone asks to be forgotten, only the rollup may be left of their events.
  connection.Query("ALTER TABLE usage DROP EVENTS BEFORE '2026-03-08'");
  connection.Query("UPDATE usage SET person = NULL WHERE person = ?", {"ada"});
  connection.Query("PURGE usage");  // Now no file has the name either.
  PrintBill(connection, "erased");

  // March is closed. The events of its last two days come only afterwards, with three of April.
  connection.Query("CREATE SNAPSHOT march_close");
  Send(connection, 30, 34);
  connection.Query("CREATE SNAPSHOT april_close");
  PrintInvoices(connection);
} catch (const quern::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
