// Decides what becomes of rows that are offered to a table with a key. It changes nothing.
#pragma once

#include "catalog/key_lookup.h"
#include "ingest/pending_rows.h"

namespace quern::internal {

inline constexpr size_t kMostKeyBytes = 16 << 10;

struct ConflictRule {
  // The table's own, unless `on_conflict` overrides it. Any stored event can be replaced.
  static ConflictRule Of(const Table& table, std::optional<OnConflict> on_conflict);

  // Whether `offered` should take the place of an earlier row with its key and this version.
  bool Supersedes(const KeyEntry& offered, int64_t version) const {
    return on_conflict == OnConflict::kReplace && (!has_versions || offered.version > version);
  }
  bool CanReplace(int64_t time) const { return Includes(replaceable, {time, time + 1}); }

  OnConflict on_conflict;
  bool has_versions;
  TimeSpans replaceable;
};

struct Settlement {
  std::vector<Batch> kept;  // The rows to add, in order. No batch is empty.
  TimeSpans times;          // These hold them.
  KeyList keys;             // Theirs.
  // The stored events that some of them replace. The keys' bytes belong to `keys`.
  std::vector<KeyEntry> replaced;
  // For each key whose stored event stays, the duplicate that would count if it were not there.
  std::vector<Batch> runners_up;
  // Of all keys that were looked for, sorted. Null if those are very many.
  std::shared_ptr<const std::vector<uint64_t>> hashes;
  WriteCount count;  // But for `rows`.
};

// The outcome is that of offering the rows one by one, in order. Throws as AcceptEvents does, kData
// for a duplicate under OnConflict::kError, and kLimit for a key of more than kMostKeyBytes.
Settlement Settle(const Table& table, std::vector<Batch> offered, const ConflictRule& rule,
                  const Context& context);

}  // namespace quern::internal
