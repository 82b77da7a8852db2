// Filtering on a path of a JSON column, beside filtering on a column of the same values.
#include <benchmark/benchmark.h>

#include "quern/quern.hpp"

namespace quern {
namespace {

Database LoadDocuments() {
  Database database(":memory:", {"threads=1"});
  database.Connect().Query(R"(
      CREATE TABLE events AS
      SELECT plan, millis,
             json_object('id', i, 'user', json_object('plan', plan), 'millis', millis) AS doc
      FROM (SELECT i, 'plan' || hash(i) % 40 AS plan, (hash(i, 1) % 5000)::BIGINT AS millis
            FROM range(2000000) t(i));
      CHECKPOINT)");
  return database;
}

void FilterDocuments(benchmark::State& state, const std::string& condition) {
  static Database database = LoadDocuments();
  Connection connection = database.Connect();
  const std::string query = "SELECT count(*) FROM events WHERE " + condition;
  for (int run = 0; run < 10; ++run) connection.Query(query);
  for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(connection.Query(query));
}

BENCHMARK_CAPTURE(FilterDocuments, text_column, "plan = 'plan7'");
BENCHMARK_CAPTURE(FilterDocuments, text_path, "doc->'user'->>'plan' = 'plan7'");
BENCHMARK_CAPTURE(FilterDocuments, number_column, "millis > 4000");
BENCHMARK_CAPTURE(FilterDocuments, number_path, "(doc->>'millis')::BIGINT > 4000");

}  // namespace
}  // namespace quern
