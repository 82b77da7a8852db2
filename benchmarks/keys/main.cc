// What a primary key costs a stream of events with random ids, into a table that is already large.
//
//   keys [--events 50000000] [--batches 500] [--batch 10000] [--memory 512MB] [--sync full]
//        [--folder DIRECTORY]
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <map>
#include <quern/quern.hpp>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace quern::benchmarks {
namespace {

using Flags = std::map<std::string, std::string>;
using Clock = std::chrono::steady_clock;

constexpr int64_t kEventsPerSecond = 20;
constexpr Timestamp kStart = Date(std::chrono::year(2026) / 1 / 1);

struct EventBatch {
  std::vector<Timestamp> times;
  std::vector<std::string> ids;
  std::vector<int32_t> tenants;
  std::vector<int64_t> units;
};

void MakeEvents(int64_t first, size_t count, std::mt19937_64& random, EventBatch& batch) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  batch.times.resize(count);
  batch.ids.resize(count, "00000000-0000-0000-0000-000000000000");
  batch.tenants.resize(count);
  batch.units.resize(count);
  for (size_t i = 0; i < count; ++i) {
    batch.times[i] =
        kStart + std::chrono::seconds((first + static_cast<int64_t>(i)) / kEventsPerSecond);
    uint64_t bits = 0;
    for (int digits = 0; char& digit : batch.ids[i]) {
      if (digit == '-') continue;
      if (digits++ % 16 == 0) bits = random();
      digit = kDigits[std::exchange(bits, bits >> 4) & 15];
    }
    bits = random();
    batch.tenants[i] = static_cast<int32_t>(bits % 5000);
    batch.units[i] = static_cast<int64_t>((bits >> 32) % 4000);
  }
}

// Returns the events a second. Making them is not timed, but sealing the last of them is.
double Measure(const Flags& flags, bool has_key) {
  const std::filesystem::path path = std::filesystem::path(flags.at("--folder")) / "quern-keys";
  const int64_t events = std::stoll(flags.at("--events"));
  const int64_t batches = std::stoll(flags.at("--batches"));
  const int64_t batch_rows = std::stoll(flags.at("--batch"));
  std::filesystem::remove_all(path);
  Database database(path.string(),
                    {"memory_limit=" + flags.at("--memory"), "sync=" + flags.at("--sync")});
  Connection connection = database.Connect();
  connection.CreateTable({.name = "usage",
                          .columns = {{"ts", TypeId::kTimestamp},
                                      {"id", TypeId::kUuid},
                                      {"tenant", TypeId::kInteger},
                                      {"units", TypeId::kBigInt}},
                          .time_column = "ts",
                          .cluster_by = {"tenant"},
                          .primary_key = std::vector<std::string>(has_key ? 1 : 0, "id"),
                          .on_conflict = has_key ? "ignore" : ""});
  // In parts, so that the index has the segments that background compaction leaves.
  constexpr int64_t kPartRows = 1'000'000;
  const Clock::time_point load_start = Clock::now();
  for (int64_t first = 0; first < events; first += kPartRows) {
    connection.Query(
        "INSERT INTO usage SELECT ? + i // ? * INTERVAL 1 SECOND, uuid(), (hash(i) % "
        "5000)::INTEGER, "
        "i % 4000 FROM range(?, ?) t(i)",
        {kStart, kEventsPerSecond, first, std::min(events, first + kPartRows)});
  }
  const std::chrono::duration<double> load_time = Clock::now() - load_start;

  Appender appender = connection.OpenAppender("usage");
  std::mt19937_64 random;
  EventBatch batch;
  std::chrono::duration<double> time{};
  for (int64_t i = 0; i < batches; ++i) {
    MakeEvents(events + i * batch_rows, batch_rows, random, batch);
    const Clock::time_point start = Clock::now();
    appender.AppendColumns({batch.times, batch.ids, batch.tenants, batch.units});
    appender.Commit();
    if (i + 1 == batches) connection.Query("CHECKPOINT");
    time += Clock::now() - start;
  }

  const double rate = static_cast<double>(batches * batch_rows) / time.count();
  std::printf("%-14s %5.1f s to fill, then %9.0f events a second",
              has_key ? "with a key" : "without a key", load_time.count(), rate);
  if (has_key) {
    const Result index = connection.Query("SELECT bytes / keys, segments FROM quern_keys()");
    std::printf("; %.1f bytes a key in %" PRId64 " segments", index.Get<double>(0, 0),
                index.Get<int64_t>(0, 1));
  }
  std::puts("");
  database.Close();
  std::filesystem::remove_all(path);
  return rate;
}

}  // namespace
}  // namespace quern::benchmarks

int main(int argc, char** argv) try {
  quern::benchmarks::Flags flags = {
      {"--events", "50000000"}, {"--batches", "500"},
      {"--batch", "10000"},     {"--memory", "512MB"},
      {"--sync", "full"},       {"--folder", std::filesystem::temp_directory_path()}};
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc || !flags.contains(argv[i])) {
      std::fputs("usage: keys [FLAG VALUE]..., with these flags and defaults:\n", stderr);
      for (const auto& [flag, value] : flags)
        std::fprintf(stderr, "  %s %s\n", flag.c_str(), value.c_str());
      return 2;
    }
    flags[argv[i]] = argv[i + 1];
  }
  const double without_key = quern::benchmarks::Measure(flags, false);
  const double with_key = quern::benchmarks::Measure(flags, true);
  std::printf("The key leaves %.2f of the rate.\n", with_key / without_key);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
