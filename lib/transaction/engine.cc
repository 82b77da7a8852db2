#include "transaction/engine.h"

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/retention.h"
#include "ingest/event_checks.h"
#include "maintenance/check_rollups.h"
#include "store/disk_store.h"
#include "store/location.h"
#include "store/memory_store.h"
#include "store/object_store.h"
#include "transaction/backup.h"
#include "transaction/engine_parts.h"
#include "transaction/rebuild.h"

namespace quern::internal {
namespace {

std::unique_ptr<Store> OpenStoreAt(const std::string& path, DiskOptions disk,
                                   const ObjectStoreOptions& bucket) {
  const Location location = LocationOf(path);
  if (location == Location::kMemory) return MakeMemoryStore();
  if (location == Location::kS3) return std::make_unique<ObjectStore>(path, bucket);
  return OpenDiskStore(path, disk);
}

}  // namespace

TableVersion::TableVersion(const Table& table)
    : table_id(table.id),
      version(table.version),
      rollups_may_refuse(RollupsMayRefuseEvents(table)) {}

Engine::Engine(const std::string& path, EngineOptions options) {
  const bool is_durable = LocationOf(path) != Location::kMemory;
  const DiskOptions disk = {.create = !options.read_only, .sync = options.sync};
  std::unique_ptr<Store> store = OpenStoreAt(path, disk, options.object_store);
  parts_ = std::make_unique<EngineParts>(std::move(store), std::move(options), is_durable);
  if (!parts_->options.read_only) RebuildOutdatedRollups(*parts_);
}

Engine::Engine(std::shared_ptr<Store> store, EngineOptions options)
    : parts_(std::make_unique<EngineParts>(std::move(store), std::move(options), true)) {}

Engine::~Engine() {
  if (InForkedChild()) {
    // Its threads are not here, and its locks may be held for ever.
    std::ignore = parts_.release();
    return;
  }
  try {
    Close();
  } catch (const std::exception&) {
    return;  // What was committed is still in the log.
  }
}

void Engine::CheckUsable() const { parts_->CheckUsable(); }
bool Engine::InForkedChild() const { return parts_->InForkedChild(); }
const Context& Engine::context() const { return parts_->context; }
int64_t Engine::Now() const { return parts_->Now(); }

SegmentFiles& Engine::files() { return parts_->files; }

SnapshotPtr Engine::Latest() {
  CheckUsable();
  parts_->CatchUp(parts_->options.object_store.max_staleness);
  return parts_->Latest();
}

SnapshotPtr Engine::LatestDefinitions() {
  parts_->CheckWritable();
  return parts_->journal->LatestDefinitions();
}

std::unique_ptr<Transaction> Engine::Begin(Transaction::Scope scope) {
  CheckUsable();
  return std::make_unique<Transaction>(*parts_, scope);
}

bool Engine::TryAppend(const TableVersion& target, const Batch& events, const Context& context) {
  parts_->CheckWritable();
  const std::shared_ptr<const Table> table =
      parts_->journal->LatestDefinitions()->TableById(target.table_id);
  if (table == nullptr || !target.Is(*table)) return false;
  if (DependsOnClock(*table) && AreBoundsDue(*table, parts_->ReadClock())) return false;
  RequireSomeLayout(*table);
  const TimeSpan time = CheckEvents(*table, events);
  if (!AnyLayoutCovers(*table, time)) return false;
  for (size_t i = 0; target.rollups_may_refuse && i < table->rollups.size(); ++i) {
    ValidateForRollup(*table, table->rollups[i], {&events, 1}, context);
  }
  parts_->upkeep->BeforeAppend(table->id, context);
  // Events that are close together, as most are, are spared the allocation.
  const TimeSpans apart =
      LengthOf(time) > kLeastEventGap && table->time ? EventTimesOf(*table, events) : TimeSpans{};
  const std::optional<size_t> bytes =
      parts_->journal->TryAppend(*table, {&events, 1}, apart.empty() ? std::span(&time, 1) : apart);
  if (bytes) parts_->upkeep->AfterAppend(events.rows, *bytes);
  return bytes.has_value();
}

void Engine::Checkpoint(const Context& context) {
  parts_->CheckWritable();
  parts_->CatchUp();
  parts_->upkeep->Checkpoint(context);
}

void Engine::Compact(std::string_view table, const Context& context) {
  parts_->CheckWritable();
  parts_->CatchUp();
  std::vector<uint64_t> ids;
  if (!table.empty()) {
    ids.push_back(Latest()->GetTable(table)->id);
  } else {
    const SnapshotPtr latest = Latest();
    for (const auto& each : latest->tables) ids.push_back(each->id);
  }
  parts_->upkeep->Compact(ids, context);
}

void Engine::Backup(const std::string& path, const Context& context) {
  if (LocationOf(path) == Location::kMemory) {
    Fail(ErrorCode::kInvalid, "BACKUP needs a folder, not :memory:");
  }
  const SnapshotPtr snapshot = Latest();
  CopyDatabase(*snapshot, *parts_->store,
               *OpenStoreAt(path, {}, {.s3 = parts_->options.object_store.s3}), context);
}

CheckReport Engine::Check(const Context& context) {
  const SnapshotPtr snapshot = Latest();
  CheckReport report;
  if (parts_->is_durable) report = CheckCatalog(*parts_->store, parts_->cache, snapshot->commit);
  const CheckReport segments = CheckSegments(*snapshot, *parts_->store, context);
  CheckRollups(*snapshot, context);
  return {report.files + segments.files, report.bytes + segments.bytes};
}

void Engine::Close() {
  if (InForkedChild()) CheckUsable();
  if (parts_->closed.exchange(true) || !parts_->upkeep) return;
  const auto release = [&] {
    parts_->upkeep.reset();
    parts_->journal.reset();
    parts_->writer_lock = nullptr;
  };
  try {
    parts_->upkeep->Finish();
  } catch (...) {
    release();
    throw;
  }
  release();
}

}  // namespace quern::internal
