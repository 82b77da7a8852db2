// What the operations of keyed_append.h have in common.
#pragma once

#include "change/keyed_append.h"

namespace quern::internal {

// What the entries that an operation has made or looked for depend on.
class KeyIdentity {
 public:
  explicit KeyIdentity(const Table& table);

  // Throws kConflict if the table has another key by now.
  void RequireIn(const Table& table) const;

 private:
  size_t key_size_;
  std::vector<StoredColumn> columns_;  // The key's, and then the version column.
};

// One operation's part of KeyedWrite::outcomes.
class ReportedOutcomes {
 public:
  void Set(WriteCount count, const KeyedWrite& write) {
    *write.outcomes -= std::exchange(last_, count);
    *write.outcomes += count;
  }

 private:
  WriteCount last_;
};

// An ordinary DELETE of these stored events, but planned anew at each run. So another commit that
// deletes the same rows makes this one stale, rather than conflict with it.
void DeleteReplaced(std::span<const KeyEntry> replaced, Table& table, Preconditions& needs,
                    SegmentTarget target, const Context& context);

// Settles the rows, and deletes the events that they replace.
Settlement SettleIn(Table& table, std::vector<Batch> rows, const KeyedWrite& write,
                    Preconditions& needs, const Context& context);

}  // namespace quern::internal
