// Opening and closing a database.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "quern/connection.hpp"
#include "quern/error.hpp"
#include "quern/function.hpp"

namespace quern {

namespace internal {
struct Instance;
}  // namespace internal

// Tells the time to retention and to now(). It is called from any thread. Unlike the system's
// clock, it is believed at once when it jumps.
using Clock = std::function<Timestamp()>;

// Background work that has failed. Nothing committed is lost, and the work is tried again.
struct MaintenanceFailure {
  std::string table;  // Empty for work on the database as a whole.
  std::string work;   // "seal", "compaction", "retention", "checkpoint" or "cleanup".
  ErrorCode code;
  std::string message;
  Timestamp time;
};

using MaintenanceCallback = std::function<void(const MaintenanceFailure&)>;

// Thread-safe. One Database at a time may write to a folder; any number, in this process or in
// others, may open it read_only meanwhile. Any number may write to a bucket.
class QUERN_EXPORT Database {
 public:
  // `path` is a folder that is new, empty or a database; "s3://bucket/prefix"; or ":memory:", which
  // ends when it is closed. Each option is "key=value". docs/embedding.md has more than these:
  //
  //   threads       How many may work on a statement; the usable cores by default. With 1, Quern
  //                 starts no thread, and maintenance is done within commits.
  //   memory_limit  For the cache, buffered events and queries together, such as "512MB"; 80% of
  //                 the machine's memory or the control group's limit by default.
  //   auto_rollups  A size: Quern makes and drops rollups for the recent queries within it.
  //   read_only     "true" to read a database that exists and change nothing.
  //   sync          "full" (the default): a commit that returned survives a power cut. "off": it
  //                 survives the end of the process only.
  //   file_access   "false" keeps SQL from reading or writing any file outside the database.
  //   simd          "avx512", "avx2" or "baseline"; the best that the processor has by default.
  //
  // Without a `clock`, the system's is used.
  explicit Database(std::string_view path = ":memory:", ListOf<std::string> options = {},
                    Clock clock = nullptr);
  Database(Database&& other) noexcept;
  Database& operator=(Database&& other) noexcept;
  // Closes, and cannot report a failure.
  ~Database();

  // Each option is "key=value". These hold for the connection's life, and SQL cannot change them:
  //
  //   read_only     "true" refuses every change to the database.
  //   file_access   "false", as above.
  //   memory_limit  A cap on what its statements use, within the database's limit.
  //   priority      An integer, 0 by default. Threads go first to the statement with the highest.
  //
  // Any setting of SQL's SET, such as "timeout=5s", may be given too, as its first value.
  Connection Connect(ListOf<std::string> options = {});

  // Lets every connection call the function, until the database is closed. Throws kInvalid if the
  // name is taken.
  void Register(ScalarFunction function);
  void Register(TableFunction function);

  // Calls `callback` when background work fails, at most once a minute for each table and kind of
  // work. It runs on a thread of the database or within a write, perhaps on several threads at
  // once, and must not use the database. What it throws is ignored. An empty one turns this off,
  // though a call may still be under way until Close() returns.
  void OnMaintenanceFailure(MaintenanceCallback callback);

  // Waits for calls that are under way, rolls back open transactions, moves what is committed into
  // segments, and releases the folder. It is closed even if this throws, and nothing committed is
  // lost. From then on results can still be read; other handles throw kInvalid.
  void Close();

 private:
  std::shared_ptr<internal::Instance> instance_;
};

// Of the library that is linked, such as "0.1.0".
QUERN_EXPORT std::string_view Version();

}  // namespace quern
