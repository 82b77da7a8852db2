// How fast events go in: whole columns at a time, and one durable commit at a time.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>

#include "ad_events.h"

namespace quern::benchmarks {
namespace {

using Flags = std::map<std::string, uint64_t, std::less<>>;

constexpr const char* kUsage = R"(usage: ingest NEW_FOLDER [FLAG=NUMBER]...
  --events=50000000      Events through the column appender
  --batch=8192           Of those, how many in a call
  --commit-every=1000000 And how many in a commit
  --memory-mb=800        The database's memory_limit
  --durable=5000         Single-event commits with sync=full
  --unsynced=1000000     Single-event commits with sync=off
A count of 0 leaves that measurement out.)";

Flags ReadFlags(std::span<char*> arguments) {
  Flags flags = {{"--events", 50'000'000}, {"--batch", 8192},   {"--commit-every", 1'000'000},
                 {"--memory-mb", 800},     {"--durable", 5000}, {"--unsynced", 1'000'000}};
  for (const std::string argument : arguments) {
    const size_t equals = argument.find('=');
    const auto flag = flags.find(argument.substr(0, equals));
    if (flag == flags.end() || equals == std::string::npos) throw std::runtime_error(kUsage);
    flag->second = std::stoull(argument.substr(equals + 1));
  }
  if (flags.at("--batch") == 0) throw std::runtime_error(kUsage);
  return flags;
}

template <typename Work>
double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// A fresh database with the table and its rollups.
struct Target {
  Target(const std::string& folder, ListOf<std::string> options)
      : database(folder, options), connection(database.Connect()) {
    connection.Query(kAdsSchema);
  }

  void ExpectEvents(uint64_t count) {
    for (const char* sql : {"SELECT count(page) FROM ads", "SELECT sum(events) FROM ads_hourly",
                            "SELECT sum(events) FROM ads_daily"}) {
      if (connection.Query(sql).Get<uint64_t>(0, 0) != count) {
        throw std::runtime_error(std::string("wrong count from ") + sql);
      }
    }
  }

  Database database;
  Connection connection;
};

// The time runs until all is in segments, and includes making up the events.
void MeasureColumns(const Flags& flags) {
  const uint64_t total = flags.at("--events");
  Target target("columns", {"memory_limit=" + std::to_string(flags.at("--memory-mb")) + "MB"});
  Appender appender = target.connection.OpenAppender("ads");
  AdEvents events(total);
  double generating = 0;
  const double seconds = Seconds([&] {
    for (uint64_t sent = 0, committed = 0; sent < total;) {
      const uint64_t count = std::min(flags.at("--batch"), total - sent);
      generating += Seconds([&] { events.Generate(count); });
      events.AppendColumns(appender);
      sent += count;
      if (sent == total || sent - committed >= flags.at("--commit-every")) {
        committed += appender.Commit().rows;
      }
    }
    target.connection.Query("CHECKPOINT");
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("columns:        %9.0f events/s  (%.1f s, %.1f s of it generating; peak %ld MB)\n",
              total / seconds, seconds, generating, usage.ru_maxrss / 1024);
  target.ExpectEvents(total);
}

// Commits events one by one.
class Committer {
 public:
  Committer(const std::string& sync, uint64_t total)
      : target_("sync-" + sync, {"sync=" + sync}),
        appender_(target_.connection.OpenAppender("ads")),
        events_(total) {
    events_.Generate(total);
  }

  void Commit(uint64_t count) {
    for (const uint64_t end = done_ + count; done_ < end; ++done_) {
      events_.AppendRow(done_, appender_);
      appender_.Commit();
    }
  }

  void Check() { target_.ExpectEvents(done_); }

 private:
  Target target_;
  Appender appender_;
  AdEvents events_;
  uint64_t done_ = 0;
};

void AppendAndSync(int file, uint64_t count) {
  const std::string record(160, 'x');
  for (uint64_t i = 0; i < count; ++i) {
    if (write(file, record.data(), record.size()) < 0 || fdatasync(file) != 0) {
      throw std::system_error(errno, std::generic_category(), "the bare loop");
    }
  }
}

// The two take turns, since a disk's speed changes from one second to the next.
void MeasureDurable(uint64_t total) {
  constexpr uint64_t kTurn = 100;
  Committer committer("full", total);
  const int file = open("bare", O_CREAT | O_WRONLY | O_APPEND, 0644);
  double bare = 0;
  double durable = 0;
  for (uint64_t done = 0; done < total; done += kTurn) {
    const uint64_t count = std::min(kTurn, total - done);
    bare += Seconds([&] { AppendAndSync(file, count); });
    durable += Seconds([&] { committer.Commit(count); });
  }
  close(file);
  committer.Check();
  std::printf("append + sync:  %9.0f writes/s\n", total / bare);
  std::printf("sync=full:      %9.0f commits/s (%.2fx the time)\n", total / durable,
              durable / bare);
}

void MeasureUnsynced(uint64_t total) {
  Committer committer("off", total);
  const double seconds = Seconds([&] { committer.Commit(total); });
  committer.Check();
  std::printf("sync=off:       %9.0f commits/s\n", total / seconds);
}

void Measure(const Flags& flags) {
  if (flags.at("--events") > 0) MeasureColumns(flags);
  if (flags.at("--durable") > 0) MeasureDurable(flags.at("--durable"));
  if (flags.at("--unsynced") > 0) MeasureUnsynced(flags.at("--unsynced"));
}

}  // namespace
}  // namespace quern::benchmarks

int main(int argc, char** argv) try {
  namespace fs = std::filesystem;
  using quern::benchmarks::kUsage;
  if (argc < 2 || argv[1][0] == '-') throw std::runtime_error(kUsage);
  const auto flags = quern::benchmarks::ReadFlags({argv + 2, argv + argc});
  const fs::path folder = fs::absolute(argv[1]);
  if (!fs::create_directory(folder)) throw std::runtime_error(folder.string() + " exists already");
  fs::current_path(folder);
  quern::benchmarks::Measure(flags);
  fs::remove_all(folder);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
