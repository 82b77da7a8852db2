#include "maintenance/incremental_backup.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "catalog/layouts.h"
#include "log/object_follower.h"
#include "log/storage.h"
#include "maintenance/backup.h"
#include "maintenance/purge.h"

namespace quern::internal {
namespace {

void RequireEarlierBackup(const DatabaseIdentity& earlier, const DatabaseIdentity& next,
                          const Store& store) {
  const auto refuse = [&](std::string_view why) {
    Fail(ErrorCode::kInvalid, "cannot add to ", store.Describe(""), ": ", why,
         "; back up to a folder that is new or empty");
  };
  if (!earlier.is_backup()) refuse("it holds another database, and is not a backup of this one");
  if (earlier.original_id == 0) refuse("its original had format version 1, and so no identity");
  if (earlier.original_id != next.original_id) refuse("it is a backup of another database");
  if (earlier.is_written) refuse("it has been written to since it was backed up");
  if (earlier.original_commit > next.original_commit) {
    refuse("it holds a later state of this database");
  }
}

// A segment's name without its stamp, which is the same in a database and its backups.
std::string NumberOfSegment(const std::string& file) {
  return file.substr(0, file.find_first_of("-."));
}

// Gives snapshots of one database the files of another, into which it copies those that are new.
class SegmentCopier {
 public:
  SegmentCopier(Storage& from, Storage& to, const Context& context)
      : from_(from), to_(to), context_(context) {
    for (std::string& name : to.store->List()) listed_.insert(std::move(name));
    const SnapshotPtr earlier = to.Latest();
    for (const Segment* segment : earlier->AllSegments()) {
      const SegmentInfo& info = segment->info();
      if (listed_.contains(info.file)) segments_[NumberOfSegment(info.file)] = to.files.Open(info);
    }
  }

  // The files are durable on return.
  Snapshot Copy(const Snapshot& snapshot) {
    // The snapshot of the backup's earlier state keeps such a file anyway, so nothing would be
    // erased by writing it again without the rows that have been deleted since.
    const auto is_there = [&](const Segment& segment) {
      return segments_.contains(NumberOfSegment(segment.info().file));
    };
    const SegmentTarget sizes = from_.Target();
    const Snapshot original =
        WithoutDeadValues(snapshot, {to_.files, sizes.rows, sizes.memory}, context_, is_there);
    Snapshot copy = WithCopiedTables(original);
    for (const auto& [key, named] : original.named) {
      copy.PutNamed(named->With(WithCopiedTables(*named->state)));
    }
    to_.store->Sync(added_);
    return copy;
  }

 private:
  Snapshot WithCopiedTables(const Snapshot& original) {
    Snapshot copy = original;
    for (const auto& table : original.tables) {
      // A table that several snapshots share stays shared, so that the manifest has it once.
      std::shared_ptr<const Table>& copied = tables_[table.get()];
      if (copied == nullptr) copied = std::make_shared<Table>(WithCopiedSegments(*table));
      copy.tables.Put(copied);
    }
    return copy;
  }

  Table WithCopiedSegments(Table table) {
    for (const uint64_t id : LayoutIds(table)) {
      Layout& layout = LayoutOf(table, id);
      auto segments = std::make_shared<std::vector<LiveSegment>>(*layout.segments);
      for (LiveSegment& live : *segments) {
        // One that had dead values has been written there anew.
        if (&live.segment->store() == to_.store.get()) {
          added_.push_back(live.segment->info().file);
          continue;
        }
        std::shared_ptr<const Segment>& copy =
            segments_[NumberOfSegment(live.segment->info().file)];
        if (copy == nullptr) copy = CopyFile(live.segment->info());
        live.segment = copy;
      }
      layout.segments = std::move(segments);
    }
    return table;
  }

  std::shared_ptr<const Segment> CopyFile(const SegmentInfo& original) {
    context_.CheckCancelled();
    SegmentInfo info = original;
    if (const auto* bucket = dynamic_cast<const ObjectStore*>(to_.store.get())) {
      // Under its old stamp, a sweep would take the file for dead until the commit names it.
      info.file = Concat(NumberOfSegment(info.file), '-', bucket->Now(), kSegmentSuffix);
    }
    // Opened first, so that the file is removed if the backup fails.
    std::shared_ptr<const Segment> segment = to_.files.Open(info);
    if (!IsWhole(info)) to_.store->Write(info.file, VerifiedBytes(original, *from_.store));
    added_.push_back(info.file);
    return segment;
  }

  // A file that the backup does not name may be left from an interrupted attempt, or be kept for a
  // reader, under whom it must not be written again.
  bool IsWhole(const SegmentInfo& info) const {
    if (!listed_.contains(info.file)) return false;
    try {
      VerifiedBytes(info, *to_.store);
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorrupt) throw;
      return false;
    }
  }

  Storage& from_;
  Storage& to_;
  const Context& context_;
  std::set<std::string> listed_;
  std::map<std::string, std::shared_ptr<const Segment>> segments_;  // In `to_`, by number.
  std::map<const Table*, std::shared_ptr<const Table>> tables_;     // By their originals.
  std::vector<std::string> added_;
};

// Gives it another name if one of the original's snapshots has taken its own.
void KeepSnapshot(NamedSnapshot snapshot, Snapshot& backup) {
  const std::string name = snapshot.name;
  for (int number = 2; backup.FindNamed(snapshot.name) != nullptr; ++number) {
    snapshot.name = Concat(name, '_', number);
  }
  backup.PutNamed(std::make_shared<NamedSnapshot>(std::move(snapshot)));
}

// Makes `next` the commit that follows `earlier`.
Snapshot Following(const Snapshot& earlier, Snapshot next) {
  next.commit = earlier.commit;
  next.next_id = std::max(next.next_id, earlier.next_id);
  next.identity.id = earlier.identity.id;
  next.identity.backups = earlier.identity.backups + 1;
  next.pin = nullptr;
  if (next.clock == nullptr) next.clock = earlier.clock;
  for (const auto& old : earlier.tables) {
    const std::shared_ptr<const Table> found = next.TableById(old->id);
    if (found == nullptr) continue;
    Table table = *found;
    // Maintenance of the copy may have given the same version to another definition.
    table.version = std::max(table.version, old->version) + 1;
    next.Put(Succeeding(*old, std::move(table)));
  }
  // The original's snapshots come and go with it. Those that were made in the copy stay.
  for (const auto& [key, named] : earlier.named) {
    if (named->state->identity.id == earlier.identity.id) KeepSnapshot(*named, next);
  }
  KeepSnapshot({Concat("backup_", earlier.identity.backups), earlier.identity.backed_up_at,
                std::make_shared<Snapshot>(earlier.StateToKeep())},
               next);
  return next;
}

// Whatever this leaves, the next backup or writer removes.
void TidyUp(Storage& storage, bool has_committed) {
  try {
    if (has_committed) storage.log->Checkpoint();
    storage.log->RemoveDeadFiles();
  } catch (const Error&) {
    return;
  }
}

}  // namespace

void ExtendBackup(const Snapshot& backup, Storage& from, const std::shared_ptr<Store>& to,
                  const Context& context) {
  const auto require_earlier = [&](const Snapshot& found) {
    RequireEarlierBackup(found.identity, backup.identity, *to);
  };
  // Opening a database for writing already changes its files.
  require_earlier(*Storage(to, {.read_only = true}, /*is_durable=*/true).Latest());
  Storage storage(to, {}, /*is_durable=*/true);
  try {
    const Snapshot next = SegmentCopier(from, storage, context).Copy(backup);
    storage.log->Commit([&](Snapshot& snapshot) {
      context.CheckCancelled();
      require_earlier(snapshot);
      snapshot = Following(snapshot, next);
    });
  } catch (const Error&) {
    TidyUp(storage, /*has_committed=*/false);
    throw;
  }
  TidyUp(storage, /*has_committed=*/true);
}

}  // namespace quern::internal
