// What a durable correction of one event by its key costs, beside a durable insert of one event.
//
//   corrections [--events 20000000] [--rounds 2000] [--folder DIRECTORY]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <quern/quern.hpp>
#include <random>
#include <string>
#include <vector>

namespace quern::benchmarks {
namespace {

constexpr int kTenants = 1000;
constexpr int kDays = 30;

constexpr const char* kSchema = R"(
  CREATE TABLE usage (ts TIMESTAMP NOT NULL, tenant INTEGER, id UUID, meter VARCHAR, person BIGINT,
                      units BIGINT, PRIMARY KEY (tenant, id))
    PARTITION BY day(ts) CLUSTER BY (tenant) WITH (on_conflict = 'replace');
  CREATE ROLLUP usage_hourly AS
    SELECT date_trunc('hour', ts) AS hour, tenant, sum(units), max(units),
           approx_count_distinct(person)
    FROM usage GROUP BY ALL;
  CREATE ROLLUP usage_daily AS
    SELECT ts::DATE AS day, tenant, meter, sum(units), max(units), approx_count_distinct(person)
    FROM usage GROUP BY ALL)";

// Event number i, where $1 events fill the days. Its id is random, but can be made again.
const std::string kEvent = "SELECT TIMESTAMP '2026-01-01' + i * " + std::to_string(kDays * 86400) +
                           " // $1 * INTERVAL 1 SECOND, (hash(i) % " + std::to_string(kTenants) +
                           ")::INTEGER, md5(i::VARCHAR)::UUID, 'meter' || i % 7, "
                           "(hash(-i) % 100000)::BIGINT, 1 + i % 997 FROM ";

struct Options {
  int64_t events = 20'000'000;
  int rounds = 2000;
  std::filesystem::path folder = std::filesystem::temp_directory_path();
};

struct Write {
  const char* name;
  Statement statement;
  // Makes the statement's parameters from an event.
  std::vector<Value> (*parameters)(const Result& event);
  std::vector<double> micros = {};
};

std::vector<Value> KeyOf(const Result& event) {
  return {event.Get<int64_t>(0, 1), event.Text(0, 2)};
}

std::vector<Value> WholeEvent(const Result& event) {
  return {event.Get<Timestamp>(0, 0), event.Get<int64_t>(0, 1), event.Text(0, 2),
          event.Text(0, 3),           event.Get<int64_t>(0, 4), 5000};
}

void Report(const Write& write, double insert_median) {
  const std::vector<double>& micros = write.micros;
  double total = 0;
  for (const double each : micros) total += each;
  std::printf("%-8s %10.0f %10.0f %10.0f %9.2fx\n", write.name, micros[micros.size() / 2],
              total / static_cast<double>(micros.size()), micros[micros.size() * 99 / 100],
              micros[micros.size() / 2] / insert_median);
}

void Run(const Options& options, const std::string& path) {
  Database database(path);
  Connection connection = database.Connect();
  connection.Query(kSchema);
  connection.Query("INSERT INTO usage " + kEvent + "range($1) t(i)", {options.events});
  connection.Query("COMPACT usage");

  const char* const insert = "INSERT INTO usage VALUES (?, ?, ?::UUID, ?, ?, ?)";
  const std::string by_key = " WHERE tenant = ? AND id = ?::UUID";
  std::vector<Write> writes;
  writes.push_back({"insert", connection.Prepare(insert), WholeEvent});
  writes.push_back({"replace", connection.Prepare(insert), WholeEvent});
  writes.push_back({"update", connection.Prepare("UPDATE usage SET units = 0" + by_key), KeyOf});
  writes.push_back({"delete", connection.Prepare("DELETE FROM usage" + by_key), KeyOf});
  Statement make_event = connection.Prepare(kEvent + "(SELECT $2::BIGINT AS i)");

  // The kinds take turns, so that a change in the disk's speed affects them alike.
  std::mt19937_64 random;
  for (int round = 0; round < options.rounds; ++round) {
    for (Write& write : writes) {
      const int64_t number = &write == &writes.front()
                                 ? options.events + round
                                 : static_cast<int64_t>(random() % options.events);
      const Result event = make_event.Query({options.events, number});
      const std::vector<Value> parameters = write.parameters(event);
      const auto start = std::chrono::steady_clock::now();
      write.statement.Query(parameters);
      const auto time = std::chrono::steady_clock::now() - start;
      write.micros.push_back(std::chrono::duration<double, std::micro>(time).count());
    }
  }
  std::printf("%-8s %10s %10s %10s %10s\n", "us", "median", "mean", "99th", "to insert");
  for (Write& write : writes) std::ranges::sort(write.micros);
  for (Write& write : writes) Report(write, writes.front().micros[options.rounds / 2]);
  // Compares the rollups with the events.
  connection.Query("CHECKPOINT; CHECK DATABASE");
}

}  // namespace
}  // namespace quern::benchmarks

int main(int argc, char** argv) try {
  quern::benchmarks::Options options;
  for (int i = 1; i < argc; i += 2) {
    const std::string flag = i + 1 < argc ? argv[i] : "";
    if (flag == "--events") {
      options.events = std::max(1LL, std::stoll(argv[i + 1]));
    } else if (flag == "--rounds") {
      options.rounds = std::max(1, std::stoi(argv[i + 1]));
    } else if (flag == "--folder") {
      options.folder = argv[i + 1];
    } else {
      std::fputs("usage: corrections [--events N] [--rounds N] [--folder DIRECTORY]\n", stderr);
      return 2;
    }
  }
  const std::filesystem::path path = options.folder / "quern-corrections";
  std::filesystem::remove_all(path);
  quern::benchmarks::Run(options, path);
  std::filesystem::remove_all(path);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
