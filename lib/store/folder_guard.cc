#include "store/folder_guard.h"

#include "base/error.h"

namespace quern::internal {

FolderGuard::WatchedFile::WatchedFile(os::File file)
    : file_(std::move(file)), identity_(file_.Status().identity) {}

bool FolderGuard::WatchedFile::IsInPlace() const {
  // Read first, since another thread may be appending.
  const uint64_t least_size = least_size_.load(std::memory_order_acquire);
  const std::optional<os::FileStatus> found = os::StatusOf(file_.path());
  return found && found->identity == identity_ && found->size >= least_size;
}

void FolderGuard::Check() {
  Check(folder_);
  // Held throughout. Otherwise a log that a checkpoint removes meanwhile would look like a lost
  // one.
  const MutexLock lock(mutex_);
  if (log_ != nullptr) Check(*log_);
}

void FolderGuard::Check(const WatchedFile& file) {
  if (!is_lost_ && file.IsInPlace()) return;
  is_lost_ = true;
  Fail(ErrorCode::kIo, "the folder ", folder().path(),
       " or its log was removed, moved or replaced while the database was open; close the "
       "database and open it again");
}

std::shared_ptr<FolderGuard::WatchedFile> FolderGuard::WatchLog(const std::string& name) {
  auto log = std::make_shared<WatchedFile>(folder().Open(name, os::File::Mode::kIdentify));
  const MutexLock lock(mutex_);
  log_name_ = name;
  return log_ = std::move(log);
}

void FolderGuard::StopWatching(const std::string& name) {
  const MutexLock lock(mutex_);
  if (name == log_name_) log_ = nullptr;
}

}  // namespace quern::internal
