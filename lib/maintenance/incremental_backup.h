// Bringing an earlier backup up to date.
#pragma once

#include "catalog/snapshot.h"
#include "store/store.h"

namespace quern::internal {

struct Storage;

// `backup` is from AsBackup. Copies the segments that `to` lacks, and then makes one commit there,
// which also keeps what `to` held as a snapshot. Throws kInvalid, having touched nothing, unless
// `to` is a backup of the same database that nobody has written to.
void ExtendBackup(const Snapshot& backup, Storage& from, const std::shared_ptr<Store>& to,
                  const Context& context);

}  // namespace quern::internal
