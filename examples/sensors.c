/* Appends a day of readings as whole columns, and reads the daily extremes from a rollup. */
#include <inttypes.h>
#include <quern/quern.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMinutes = 24 * 60 };

static void Check(quern_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", quern_error_message(error));
  quern_error_free(error);
  exit(1);
}

static void AppendDay(quern_connection* connection) {
  const int64_t midnight = INT64_C(1767225600000000); /* 2026-01-01, in microseconds. */
  int64_t times[kMinutes];
  double degrees[kMinutes];
  for (int minute = 0; minute < kMinutes; ++minute) {
    times[minute] = midnight + minute * INT64_C(60000000);
    degrees[minute] = 21 - abs(minute - 840) / 80.0;
  }
  const quern_column columns[] = {{QUERN_TYPE_TIMESTAMP, times, NULL},
                                  {QUERN_TYPE_DOUBLE, degrees, NULL}};
  quern_appender* appender;
  Check(quern_appender_open(connection, "readings", NULL, &appender));
  Check(quern_appender_columns(appender, columns, 2, kMinutes));
  quern_commit_report report;
  Check(quern_appender_commit(appender, NULL, 0, &report));
  if (report.expired > 0) {
    fprintf(stderr, "%" PRIu64 " readings were past every retention\n", report.expired);
  }
  quern_appender_free(appender);
}

int main(void) {
  quern_database* database;
  quern_connection* connection;
  Check(quern_open(":memory:", NULL, &database));
  Check(quern_connect(database, &connection));
  Check(quern_query(connection,
                    "CREATE TABLE readings (ts TIMESTAMP NOT NULL, degrees DOUBLE)"
                    "  PARTITION BY day(ts) WITH (keep_events = false);"
                    "CREATE ROLLUP readings_hourly AS"
                    "  SELECT date_trunc('hour', ts) AS hour, min(degrees) AS low,"
                    "    max(degrees) AS high FROM readings GROUP BY ALL",
                    NULL));
  AppendDay(connection);

  quern_result* result;
  Check(quern_query(connection,
                    "SELECT ts::DATE, min(degrees), max(degrees) FROM readings GROUP BY ALL",
                    &result));
  for (size_t row = 0; row < quern_result_row_count(result); ++row) {
    printf("%s: %s to %s\n", quern_result_text(result, row, 0), quern_result_text(result, row, 1),
           quern_result_text(result, row, 2));
  }
  quern_result_free(result);
  quern_disconnect(connection);
  Check(quern_close(database));
  return 0;
}
