// A database in a folder.
#pragma once

#include "store/store.h"

namespace quern::internal {

struct DiskOptions {
  bool create = true;  // Make the folder, and those above it, if it is missing.
  bool sync = true;    // If false, what Store calls durable outlives only the process.
};

// Once the folder has been removed, moved or replaced, every change and every Pin throws kIo.
std::unique_ptr<Store> OpenDiskStore(const std::string& folder, DiskOptions options = {});

}  // namespace quern::internal
