// A database on an object store is a numbered object for each commit, and now and then a manifest
// that stands for all up to its number. docs/format.md has the bytes and the rules.
#pragma once

#include "catalog/segment_files.h"
#include "catalog/snapshot.h"
#include "store/object_store.h"

namespace quern::internal {

inline constexpr std::string_view kCommitFolder = "commits/";
inline constexpr std::string_view kManifestFolder = "manifests/";
// A commit's object stays for this long after a manifest has covered it.
inline constexpr int64_t kCommitLifeSeconds = 600;

std::string RecordName(std::string_view folder, uint64_t number);

struct ListedRecord {
  uint64_t number = 0;
  int64_t written = 0;  // Seconds since 1970.
};
// In order.
std::vector<ListedRecord> ListRecords(ObjectStore& store, std::string_view folder);

// The database after one commit.
struct ObjectLogState {
  Snapshot snapshot;
  // No later commit adds a segment whose stamp is before this. So one that has such a stamp, and is
  // not in the snapshot, is dead, and not part of a load that is under way somewhere.
  int64_t fence = 0;
};

// No two calls give the same bytes, so a writer can tell whether a stored commit is its own.
std::string EncodeCommit(const ObjectLogState& before, const ObjectLogState& after);
// Of the commit after `state`'s.
void ApplyCommit(std::string_view bytes, SegmentFiles& files, ObjectLogState& state);

// Does nothing if there is one already.
void WriteManifest(ObjectStore& store, const ObjectLogState& state);
ObjectLogState ReadManifest(ObjectStore& store, SegmentFiles& files, uint64_t number);

// Starts a database with `snapshot`, whose segments are in place. Returns false if another has been
// started there first.
bool StartDatabase(ObjectStore& store, Snapshot snapshot);

}  // namespace quern::internal
