#include "log/storage.h"

#include <chrono>

#include "base/error.h"
#include "base/os.h"
#include "log/folder_log.h"
#include "log/generation.h"
#include "log/object_log.h"

namespace quern::internal {
namespace {

// A folder that an older version wrote, or a host with its own clock, has no record. The times of
// its files then tell what the system clock last showed.
std::shared_ptr<const ClockRecord> LastClockRecord(const Snapshot& snapshot, Store& store) {
  if (snapshot.clock != nullptr || snapshot.tables.empty()) return snapshot.clock;
  std::optional<int64_t> latest;
  for (const std::string& name : store.List()) {
    if (ManifestGeneration(name) || LogGeneration(name))
      latest = std::max(latest, store.ModifiedTime(name));
  }
  return latest ? std::make_shared<const ClockRecord>(ClockRecord{.confirmed = *latest}) : nullptr;
}

}  // namespace

Storage::Storage(std::shared_ptr<Store> opened, EngineOptions given, bool is_durable)
    : options(std::move(given)),
      is_durable(is_durable),
      store(std::move(opened)),
      memory(options.memory_limit, options.parent_memory),
      cache(options.memory_limit, memory, options.threads),
      scratch(/*spare_bytes=*/options.memory_limit / 16),
      pool(options.threads),
      context{.pool = &pool,
              .memory = &memory,
              .slabs = &scratch,
              .instruction_set = options.instruction_set,
              .query_priority = &query_priority},
      files(*store, cache) {
  memory.set_trimmer([this] {
    for (SlabAllocator* slabs : {&cache.slabs(), &scratch}) slabs->Trim(memory.limit() / 32);
    os::TrimHeap();
  });
  if (auto* objects = dynamic_cast<ObjectStore*>(store.get())) {
    const auto grace_period =
        std::chrono::ceil<std::chrono::seconds>(options.object_store.grace_period);
    log = std::make_unique<ObjectLog>(*objects, files, grace_period, !options.read_only);
    return;
  }
  if (options.read_only) {
    follower.emplace(files).CatchUp();
    if (is_durable && follower->position().generation == 0) {
      Fail(ErrorCode::kInvalid, store->Describe(""),
           " holds no database; open it without read_only to make one");
    }
    return;
  }
  writer_lock = store->LockForWriting();
  log = std::make_unique<FolderLog>(files, !is_durable    ? FolderLog::Mode::kVolatile
                                           : options.sync ? FolderLog::Mode::kSynced
                                                          : FolderLog::Mode::kUnsynced);
  next_id = log->Latest()->next_id;
  if (!options.clock) clock_guard.emplace(options.system_clock, LastClockRecord(*Latest(), *store));
}

void Storage::CheckUsable() const {
  if (InForkedChild()) {
    Fail(ErrorCode::kInvalid,
         "this database was opened before a fork; open it anew in the child process");
  }
  if (closed) Fail(kDatabaseClosed, "the database is closed");
}

void Storage::CheckWritable() const {
  CheckUsable();
  if (options.read_only) {
    Fail(kReadOnlyViolation, store->Describe(""), " is open read_only, so it cannot be changed");
  }
}

int64_t Storage::Now() const {
  return options.clock ? options.clock() : options.system_clock->Now();
}

ClockReading Storage::ReadClock() {
  if (clock_guard) return clock_guard->Read();
  const int64_t now = Now();
  if (options.clock) {
    int64_t latest = latest_host_time;
    while (latest < now && !latest_host_time.compare_exchange_weak(latest, now)) {
    }
    return {now, now, now, /*is_rewound=*/now < latest};
  }
  const auto* objects = dynamic_cast<const ObjectStore*>(store.get());
  if (objects == nullptr) return {now, now, now};
  // All writers to an object store share the server's clock, so it takes two wrong ones to do harm.
  const int64_t server = objects->Now() * kMicrosPerSecond;
  const int64_t agreed = std::min(now, server + kClockSlack);
  return {std::max(now, server), agreed, agreed};
}

bool Storage::RecordClock(Snapshot& snapshot) {
  if (!clock_guard || !is_durable || snapshot.tables.empty()) return false;
  const std::shared_ptr<const ClockRecord> record = clock_guard->Record();
  return std::exchange(snapshot.clock, record) != record;
}

SnapshotPtr Storage::Latest() {
  if (log) return log->Latest();
  const MutexLock lock(follower_mutex);
  // The pin comes before catching up, so that the writer cannot remove a file that catching up
  // finds.
  const uint64_t known = follower->snapshot().commit;
  Hold pin = store->Pin(known);
  const uint64_t generation = follower->position().generation;
  follower->CatchUp();
  if (follower->position().generation != generation) files.ForgetUnneeded();
  auto snapshot = std::make_shared<Snapshot>(follower->snapshot());
  snapshot->pin = snapshot->commit == known ? std::move(pin) : store->Pin(snapshot->commit);
  return snapshot;
}

void Storage::CatchUp(std::chrono::microseconds staleness) {
  if (log) log->CatchUp(staleness);
  // Here, since a process that only reads has no maintenance.
  if (!store->is_remote() || std::chrono::steady_clock::now() < copies_due.load()) return;
  copies_due = std::chrono::steady_clock::now() + std::chrono::hours(1);
  try {
    DropDeadCopies();
  } catch (const Error&) {
    return;  // A failing cache must not fail a query.
  }
}

void Storage::DropDeadCopies() {
  if (!store->is_remote()) return;
  const SnapshotPtr latest = Latest();
  std::vector<Piece> live;
  for (const Segment* segment : latest->AllSegments()) {
    live.push_back({.file = segment->info().file, .size = segment->info().file_bytes});
  }
  store->KeepOnlyCopiesOf(live);
}

uint64_t Storage::NewId() {
  CheckWritable();
  if (!store->is_remote()) return next_id++;
  // Other processes give out ids too, so it takes a commit to reserve one.
  uint64_t id = 0;
  log->Commit([&](Snapshot& snapshot) { id = snapshot.next_id++; });
  return id;
}

SegmentTarget Storage::Target() {
  constexpr size_t kMostBytes = size_t{320} << 20;
  return {files, options.sizes.segment_rows, std::min(kMostBytes, options.memory_limit / 4)};
}

bool Storage::CountTails(const Snapshot& latest) {
  const MutexLock lock(tail_mutex);
  return tail_memory.TryResize(latest.tail_bytes);
}

}  // namespace quern::internal
