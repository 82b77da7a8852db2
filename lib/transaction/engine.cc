#include "transaction/engine.h"

#include <absl/cleanup/cleanup.h>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/rebuild.h"
#include "change/retention.h"
#include "ingest/event_checks.h"
#include "log/storage.h"
#include "maintenance/backup.h"
#include "maintenance/check_keys.h"
#include "maintenance/check_rollups.h"
#include "maintenance/incremental_backup.h"
#include "maintenance/maintenance.h"
#include "maintenance/purge.h"
#include "store/disk_store.h"
#include "store/location.h"
#include "store/memory_store.h"
#include "store/object_store.h"

namespace quern::internal {
namespace {

std::unique_ptr<Store> OpenStoreAt(const std::string& path, DiskOptions disk,
                                   const EngineOptions& options) {
  const Location location = LocationOf(path);
  if (location == Location::kMemory) return MakeMemoryStore(path, options.parent_memory);
  if (location == Location::kS3) return std::make_unique<ObjectStore>(path, options.object_store);
  return OpenDiskStore(path, disk);
}

}  // namespace

TableVersion::TableVersion(const Table& table)
    : table_id(table.id),
      version(table.version),
      rollups_may_refuse(RollupsMayRefuseEvents(table)) {}

Engine::Engine(const std::string& path, const EngineOptions& options)
    : Engine(OpenStoreAt(path, {.create = !options.read_only, .sync = options.sync}, options),
             options, /*is_durable=*/LocationOf(path) != Location::kMemory) {}

Engine::Engine(std::shared_ptr<Store> store, EngineOptions options, bool is_durable)
    : storage_(std::make_unique<Storage>(std::move(store), std::move(options), is_durable)) {
  if (storage_->options.read_only) return;
  RebuildOutdatedRollups(*storage_);
  maintenance_ = std::make_unique<Maintenance>(*storage_);
}

Engine::~Engine() {
  if (InForkedChild()) {
    // Its threads are not here, and its locks may be held for ever.
    std::ignore = maintenance_.release();
    std::ignore = storage_.release();
    return;
  }
  try {
    Close();
  } catch (const std::exception&) {
    return;  // What was committed is still in the log.
  }
}

void Engine::CheckUsable() const { storage_->CheckUsable(); }
bool Engine::InForkedChild() const { return storage_->InForkedChild(); }
const Context& Engine::context() const { return storage_->context; }
int64_t Engine::Now() const { return storage_->Now(); }

SegmentFiles& Engine::files() { return storage_->files; }

SnapshotPtr Engine::Latest() {
  CheckUsable();
  storage_->CatchUp(storage_->options.object_store.max_staleness);
  SnapshotPtr latest = storage_->Latest();
  // A writer's maintenance does this.
  if (maintenance_ == nullptr) storage_->CountTails(*latest);
  return latest;
}

SnapshotPtr Engine::LatestDefinitions() {
  storage_->CheckWritable();
  return storage_->log->LatestDefinitions();
}

std::unique_ptr<Transaction> Engine::Begin(Transaction::Scope scope) {
  CheckUsable();
  return std::make_unique<Transaction>(*storage_, maintenance_.get(), scope);
}

bool Engine::TryAppend(const TableVersion& target, const Batch& events, const Context& context) {
  storage_->CheckWritable();
  const std::shared_ptr<const Table> table =
      storage_->log->LatestDefinitions()->TableById(target.table_id);
  if (table == nullptr || !target.Is(*table) || table->key) return false;
  if (DependsOnClock(*table) && AreBoundsDue(*table, storage_->ReadClock())) return false;
  RequireSomeLayout(*table);
  const TimeSpan time = CheckEvents(*table, events);
  if (!AnyLayoutCovers(*table, time)) return false;
  if (target.rollups_may_refuse) ValidateForRollups(*table, {&events, 1}, context);
  maintenance_->BeforeAppend(table->id, context);
  // Events that are close together, as most are, are spared the allocation.
  const TimeSpans apart =
      LengthOf(time) > kLeastEventGap && table->time ? EventTimesOf(*table, events) : TimeSpans{};
  const std::optional<size_t> bytes =
      storage_->log->TryAppend(*table, {&events, 1}, apart.empty() ? std::span(&time, 1) : apart);
  if (bytes) maintenance_->AfterAppend(table->id, events.rows, *bytes);
  return bytes.has_value();
}

void Engine::Checkpoint(const Context& context) {
  storage_->CheckWritable();
  storage_->CatchUp();
  maintenance_->Checkpoint(context);
}

void Engine::Compact(std::string_view table, const Context& context) {
  storage_->CheckWritable();
  storage_->CatchUp();
  // A statement of its own, so that the snapshot does not keep the old segments.
  const uint64_t id = table.empty() ? kAllTables : Latest()->GetTable(table)->id;
  maintenance_->Compact(id, context);
}

void Engine::Purge(std::string_view table, const Context& context) {
  storage_->CheckWritable();
  storage_->CatchUp();
  const auto restored_tables = [&] {
    std::vector<uint64_t> ids;
    for (const SnapshotPtr latest = Latest(); const auto& each : latest->tables) {
      if (!each->ancestors.empty()) ids.push_back(each->id);
    }
    return ids;
  };
  // One that is restored meanwhile may come from a snapshot that has yet to be purged.
  std::vector<uint64_t> before;
  do {
    before = restored_tables();
    // A statement of its own, so that the snapshot is released before the wait for readers.
    const uint64_t id = table.empty() ? kAllTables : Latest()->GetTable(table)->id;
    maintenance_->Purge(id, context);
  } while (restored_tables() != before);
}

void Engine::Backup(const std::string& path, const Context& context, bool is_incremental) {
  CheckUsable();
  if (LocationOf(path) == Location::kMemory) {
    Fail(ErrorCode::kInvalid, "BACKUP needs a folder, not :memory:");
  }
  Backup(OpenStoreAt(path, {}, {.object_store = {.s3 = storage_->options.object_store.s3}}),
         context, is_incremental);
}

void Engine::Backup(const std::shared_ptr<Store>& to, const Context& context, bool is_incremental) {
  // Any commit gives the database an id, by which a later backup will know this one.
  if (maintenance_ && Latest()->identity.id == 0) TryCommit(*storage_, Commit{}, context);
  const Snapshot backup = AsBackup(*Latest(), Now());
  if (is_incremental && !HoldsNothing(*to)) return ExtendBackup(backup, *storage_, to, context);
  CopyDatabase(backup, *storage_, *to, context);
}

CheckReport Engine::Check(const Context& context) {
  const SnapshotPtr snapshot = Latest();
  CheckReport report;
  if (storage_->is_durable)
    report = CheckCatalog(*storage_->store, storage_->cache, snapshot->commit);
  const CheckReport segments = CheckSegments(*snapshot, *storage_->store, context);
  CheckRollups(*snapshot, context);
  CheckKeyIndexes(*snapshot, storage_->Target(), context);
  return {report.files + segments.files, report.bytes + segments.bytes};
}

std::vector<MaintenanceStatus> Engine::MaintenanceReport() {
  CheckUsable();
  return maintenance_ ? maintenance_->Report() : std::vector<MaintenanceStatus>();
}

void Engine::OnMaintenanceFailure(std::function<void(const MaintenanceFailure&)> hook) {
  CheckUsable();
  if (maintenance_) maintenance_->OnFailure(std::move(hook));
}

void Engine::Close() {
  if (InForkedChild()) CheckUsable();
  if (storage_->closed.exchange(true) || !maintenance_) return;
  const absl::Cleanup release = [&] {
    maintenance_.reset();
    storage_->log.reset();
    storage_->writer_lock = nullptr;
  };
  maintenance_->Finish();
}

}  // namespace quern::internal
