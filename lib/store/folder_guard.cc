#include "store/folder_guard.h"

namespace quern::internal {
namespace {

// Not stat: once a file's times have been read, Linux updates its inode at the next write, which
// would slow every commit.
constexpr unsigned kWatchedFields = STATX_INO | STATX_SIZE;

}  // namespace

FolderGuard::WatchedFile::WatchedFile(Descriptor file) : file_(std::move(file)) {
  if (::statx(file_.fd(), "", AT_EMPTY_PATH, kWatchedFields, &identity_) != 0) {
    FailOnDisk("examine", file_.path());
  }
}

bool FolderGuard::WatchedFile::IsInPlace() const {
  // Read first, since another thread may be appending.
  const uint64_t least_size = least_size_.load(std::memory_order_acquire);
  struct statx found;
  if (::statx(AT_FDCWD, file_.path().c_str(), 0, kWatchedFields, &found) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return false;
    FailOnDisk("examine", file_.path());
  }
  return found.stx_ino == identity_.stx_ino && found.stx_dev_major == identity_.stx_dev_major &&
         found.stx_dev_minor == identity_.stx_dev_minor && found.stx_size >= least_size;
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
  auto log = std::make_shared<WatchedFile>(folder().Open(name, O_PATH));
  const MutexLock lock(mutex_);
  log_name_ = name;
  return log_ = std::move(log);
}

void FolderGuard::StopWatching(const std::string& name) {
  const MutexLock lock(mutex_);
  if (name == log_name_) log_ = nullptr;
}

}  // namespace quern::internal
