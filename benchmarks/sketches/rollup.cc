// What it costs to add distinct users and latency quantiles to the daily rollup of `ads`, and what
// that gains.
#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "../ingest/ad_events.h"

namespace quern::benchmarks {
namespace {

namespace fs = std::filesystem;

template <typename Work>
double SecondsOf(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct LoadCost {
  double seconds = 0;
  double megabytes = 0;
};

// `change` is run on the schema before `load`.
LoadCost LoadAds(const std::string& folder, const char* change, const char* load) {
  LoadCost cost;
  {
    Database database(folder);
    Connection connection = database.Connect();
    connection.Query(std::string(kAdsSchema) + ";" + change);
    cost.seconds = SecondsOf([&] { connection.Query(std::string(load) + "; CHECKPOINT"); });
    connection.Query("COMPACT ads");
  }
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) cost.megabytes += static_cast<double>(entry.file_size()) / 1e6;
  }
  return cost;
}

void TimeUniques(const std::string& folder, const char* source) {
  Database database(folder);
  Connection connection = database.Connect();
  const auto tenant =
      connection.Query("SELECT tenant FROM ads GROUP BY tenant ORDER BY count(*) DESC LIMIT 1")
          .Get<int64_t>(0, 0);
  Statement query = connection.Prepare(
      "SELECT approx_count_distinct(user_id) FROM ads "
      "WHERE tenant = ? AND ts >= '2026-01-01' AND ts < '2026-02-01'");
  long long uniques = 0;
  std::vector<double> times(21);
  for (double& time : times) {
    time = SecondsOf([&] { uniques = query.Query({tenant}).Get<int64_t>(0, 0); });
  }
  std::sort(times.begin(), times.end());
  std::printf("uniques from the %s: %.2f ms (%lld)\n", source, 1e3 * times[times.size() / 2],
              uniques);
}

void MeasureSketchRollup() {
  const LoadCost plain = LoadAds("plain", "", "COPY ads FROM 'ads.csv'");
  const LoadCost sketched = LoadAds("sketched", R"(
      DROP ROLLUP ads_daily;
      CREATE ROLLUP ads_daily AS
      SELECT date_trunc('day', ts) AS day, tenant, country, device, count(*) AS events,
             sum(spend_micros) AS spend, approx_count_distinct(user_id) AS users,
             approx_quantile(latency_ms, 0.5, 200) AS latency
      FROM ads GROUP BY ALL)",
                                    "COPY ads FROM 'ads.csv'");
  std::printf("load: %.2f s, and %.2f s with sketches (%.2fx)\n", plain.seconds, sketched.seconds,
              sketched.seconds / plain.seconds);
  TimeUniques("plain", "events");
  TimeUniques("sketched", "rollup");
  const LoadCost narrow = LoadAds(
      "narrow", "ALTER TABLE ads DROP COLUMN user_id; ALTER TABLE ads DROP COLUMN latency_ms",
      "INSERT INTO ads BY NAME SELECT * EXCLUDE (user_id, latency_ms) FROM 'ads.csv'");
  std::printf("disk: %.1f MB of sketches, %.1f MB of the two event columns\n",
              sketched.megabytes - plain.megabytes, plain.megabytes - narrow.megabytes);
}

}  // namespace
}  // namespace quern::benchmarks

int main(int argc, char** argv) try {
  namespace fs = std::filesystem;
  if (argc != 3 || argv[1][0] == '-') {
    throw std::runtime_error("usage: sketch_rollup ADS_CSV NEW_FOLDER");
  }
  const fs::path events = fs::canonical(argv[1]);
  const fs::path folder = fs::absolute(argv[2]);
  if (!fs::create_directory(folder)) throw std::runtime_error(folder.string() + " exists already");
  fs::current_path(folder);
  fs::create_symlink(events, "ads.csv");
  quern::benchmarks::MeasureSketchRollup();
  fs::remove_all(folder);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
