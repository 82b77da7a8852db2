// What a small commit costs: beside heavy work on the same database, and among many tables.
#include <absl/cleanup/cleanup.h>
#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <functional>
#include <future>
#include <random>
#include <thread>

#include "base/text.h"
#include "quern/quern.hpp"

namespace quern::internal {
namespace {

using CommitClock = std::chrono::steady_clock;

class TemporaryDatabase {
 public:
  ~TemporaryDatabase() {
    database_.Close();
    std::filesystem::remove_all(path_);
  }
  Connection Connect() { return database_.Connect(); }

 private:
  const std::string path_ =
      std::filesystem::temp_directory_path() / Concat("quern-", std::random_device()());
  // Without syncs, which would hide Quern's own waits behind the disk's.
  Database database_{path_, {"sync=off"}};
};

std::string CreateEvents(std::string_view name) {
  return Concat("CREATE TABLE ", name,
                " (ts TIMESTAMP NOT NULL, id BIGINT, site INTEGER, v BIGINT) PARTITION BY day(ts);"
                "CREATE ROLLUP ",
                name, "_hourly AS SELECT date_trunc('hour', ts), site, sum(v) FROM ", name,
                " GROUP BY ALL");
}

std::string GeneratedEvents(int64_t first, int64_t count) {
  return Concat("SELECT TIMESTAMP '2026-01-01' + to_seconds(i % 345600) AS ts, i AS id, ",
                "i * 7 % 100 AS site, i % 1000 AS v FROM range(", first, ", ", first + count,
                ") r(i)");
}

// Calls `request` once a millisecond until `done`, and returns the microseconds that each call
// took.
std::vector<double> Latencies(const std::atomic<bool>& done, const std::function<void()>& request) {
  std::vector<double> micros;
  while (!done) {
    const auto start = CommitClock::now();
    request();
    micros.push_back(std::chrono::duration<double, std::micro>(CommitClock::now() - start).count());
    std::this_thread::sleep_until(start + std::chrono::milliseconds(1));
  }
  std::ranges::sort(micros);
  return micros;
}

double P99(const std::vector<double>& sorted) { return sorted[sorted.size() * 99 / 100]; }

// The latencies of appends of 200 events to `table`, and of a dashboard's query, while `work` runs.
std::array<std::vector<double>, 2> LatenciesDuring(const std::function<void()>& work,
                                                   std::string_view table,
                                                   TemporaryDatabase& database) {
  Connection writer = database.Connect();
  Connection reader = database.Connect();
  std::atomic<bool> done = false;
  const std::string insert = Concat("INSERT INTO ", table, " ", GeneratedEvents(-200, 200));
  auto appends = std::async(std::launch::async,
                            [&] { return Latencies(done, [&] { writer.Query(insert); }); });
  auto queries = std::async(std::launch::async, [&] {
    int site = 0;
    return Latencies(done, [&] {
      reader.Query("SELECT hour(ts), sum(v) FROM quiet WHERE site = ? GROUP BY ALL",
                   {++site % 100});
    });
  });
  const absl::Cleanup stop = [&] { done = true; };
  work();
  done = true;
  return {appends.get(), queries.get()};
}

// `statement` works on the table `big`. The appends go to `target`, which is `big` or `live`.
void LatencyBeside(benchmark::State& state, const std::string& statement, std::string_view target) {
  constexpr int64_t kLoads = 24;
  constexpr int64_t kRowsPerLoad = 500'000;
  TemporaryDatabase database;
  Connection connection = database.Connect();
  for (const char* table : {"big", "live", "quiet"}) connection.Query(CreateEvents(table));
  connection.Query("INSERT INTO quiet " + GeneratedEvents(0, kRowsPerLoad));
  for (int64_t load = 0; load < kLoads; ++load) {
    connection.Query("INSERT INTO big " + GeneratedEvents(load * kRowsPerLoad, kRowsPerLoad));
  }
  const auto rest = [] { std::this_thread::sleep_for(std::chrono::seconds(3)); };
  rest();  // For the compactions that the loads have caused.
  const auto idle = LatenciesDuring(rest, target, database);
  for ([[maybe_unused]] auto round : state) {
    const auto busy = LatenciesDuring([&] { connection.Query(statement); }, target, database);
    for (size_t i = 0; const std::string name : {"append", "query"}) {
      state.counters[name + "_p99_us"] = P99(busy[i]);
      state.counters[name + "_p99_over_idle"] = P99(busy[i]) / P99(idle[i]);
      state.counters[name + "_max_us"] = busy[i++].back();
    }
  }
}

void Once(benchmark::internal::Benchmark* each) {
  each->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(LatencyBeside, delete, "DELETE FROM big WHERE hash(id, v) % 3 = 0", "live")
    ->Apply(Once);
BENCHMARK_CAPTURE(LatencyBeside, merge,
                  "MERGE INTO big USING (" + GeneratedEvents(11'000'000, 2'000'000) +
                      ") feed USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT",
                  "live")
    ->Apply(Once);
BENCHMARK_CAPTURE(LatencyBeside, compact, "COMPACT big", "big")->Apply(Once);

// One event and one source position, in a database with this many tables and as many sources.
void CommitAmongMany(benchmark::State& state) {
  TemporaryDatabase database;
  Connection connection = database.Connect();
  for (int64_t i = 0; i < state.range(0); ++i) {
    connection.Query(Concat("BEGIN; CREATE TABLE t", i, " (n BIGINT);", "COMMIT WITH (source = 's",
                            i, "', position = 1)"));
  }
  Appender appender = connection.OpenAppender(Concat("t", state.range(0) / 2));
  int64_t position = 1;
  for ([[maybe_unused]] auto round : state) {
    appender.AppendRow({position});
    appender.Commit({{"s0", ++position}});
  }
}

BENCHMARK(CommitAmongMany)
    ->RangeMultiplier(10)
    ->Range(10, 10'000)
    ->Iterations(100'000)
    ->UseRealTime();

}  // namespace
}  // namespace quern::internal
