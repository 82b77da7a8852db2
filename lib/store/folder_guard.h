// Notices that a database's folder is no longer the one that was opened.
#pragma once

#include <atomic>

#include "base/mutex.h"
#include "base/os.h"

namespace quern::internal {

// A folder that was removed, renamed or replaced is recognized by its inode. One that was emptied
// or copied over keeps its inode, so the guard also watches the log: the file that was last opened
// for appending. Thread-safe.
class FolderGuard {
 public:
  // An inode, and the path that should lead to it.
  class WatchedFile {
   public:
    explicit WatchedFile(os::File file);

    const os::File& file() const { return file_; }
    // From now on a shorter file counts as overwritten.
    void ExpectSize(uint64_t size) { least_size_.store(size, std::memory_order_release); }
    // Takes one system call.
    bool IsInPlace() const;

   private:
    const os::File file_;  // While it is open, no other file can get its inode number.
    const os::FileIdentity identity_;
    std::atomic<uint64_t> least_size_ = 0;
  };

  // `path` is absolute.
  explicit FolderGuard(const std::string& path) : folder_(os::File::OpenFolder(path)) {}

  // Files are reached through this, so a folder that takes its place is never touched.
  const os::File& folder() const { return folder_.file(); }

  // Throws kIo unless the folder and the log are in place. After that it always throws.
  void Check();
  // Checks just one file. Its path leads through the folder, so this is enough before an append.
  void Check(const WatchedFile& file);

  // Watches this file as the log from now on.
  std::shared_ptr<WatchedFile> WatchLog(const std::string& name);
  // Call it before the store itself replaces or removes a file.
  void StopWatching(const std::string& name);

 private:
  const WatchedFile folder_;
  std::atomic<bool> is_lost_ = false;
  Mutex mutex_;
  std::string log_name_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<WatchedFile> log_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
