// Processes signal to each other with advisory locks, which need no files of their own and end with
// their process:
//
//   the writer       the lock of the whole folder
//   a reader's pin   a read lock on the folder, on the byte whose number is the commit's
//   unsynced bytes   a write lock on the growing file, from its durable length on
#include "store/disk_store.h"

#include <chrono>
#include <filesystem>

#include "base/error.h"
#include "base/os.h"
#include "store/folder_guard.h"

namespace quern::internal {
namespace {

using FileMode = os::File::Mode;

// A forked child shares its parent's locks. So the parent must release them explicitly, since
// closing is not enough, and the child must not release them.
struct LockedFile {
  explicit LockedFile(os::File file) : file(std::move(file)) {}
  ~LockedFile() {
    if (os::ProcessId() == owner) file.ReleaseLocks();
  }

  const os::File file;
  const int64_t owner = os::ProcessId();
};

class DiskAppendFile final : public AppendFile {
 public:
  DiskAppendFile(std::shared_ptr<FolderGuard> guard, const std::string& name, uint64_t length,
                 bool sync)
      : guard_(std::move(guard)),
        held_(guard_->folder().Open(name, FileMode::kReadWrite)),
        watched_(guard_->WatchLog(name)),
        size_(length),
        sync_(sync) {
    watched_->ExpectSize(size_);
  }

  // Returns false if anything other than preallocated zeros follows the length.
  bool Begin() {
    if (sync_) held_.file.Lock(os::File::LockKind::kExclusive, size_, 0);
    const uint64_t more = held_.file.Size() - size_;
    if (more > kRoomBytes) return false;
    std::string rest(more, '\0');
    held_.file.Read(size_, more, rest.data());
    if (rest.find_first_not_of('\0') != rest.npos) return false;
    Revert();
    return true;
  }

  // The folder is checked only before the write. If it is removed during the write, the outcome is
  // as if the append had come just before the removal.
  void Append(std::string_view bytes) override {
    if (IsCheckDue()) guard_->Check(*watched_);
    if (sync_) MakeRoom(bytes.size());
    held_.file.Write(size_, bytes);
    if (sync_) {
      held_.file.Sync();
      held_.file.Unlock(size_, bytes.size());
    }
    size_ += bytes.size();
    watched_->ExpectSize(size_);
    written_at_ = std::chrono::steady_clock::now();
  }

  void Revert() override {
    guard_->Check(*watched_);
    room_end_ = 0;
    held_.file.Truncate(size_);
    if (sync_) held_.file.Sync();
  }

  void Replace(uint64_t offset, std::string_view bytes) override {
    guard_->Check(*watched_);
    held_.file.Write(offset, bytes);
    checked_at_ = written_at_ = std::chrono::steady_clock::now();
  }

 private:
  static constexpr size_t kRoomBytes = 64 << 10;

  // The check costs as much as a write. So writes that are too close together for the writer to
  // have moved the folder in between share one check for a moment: a burst of appends that do not
  // sync, or a log's mark and the frame that follows it.
  bool IsCheckDue() {
    using std::chrono_literals::operator""us;
    const auto now = std::chrono::steady_clock::now();
    if (now - written_at_ < 4us && now - checked_at_ < 100us) return false;
    checked_at_ = now;
    return true;
  }

  // Preallocates zeros for many small appends at once. Syncing an overwrite takes one disk write,
  // whereas syncing a file that has grown takes a second one for its length.
  void MakeRoom(size_t bytes) {
    if (size_ + bytes <= room_end_ || bytes > kRoomBytes / 16) return;
    room_end_ = size_ + kRoomBytes;
    try {
      held_.file.Write(size_, std::string(kRoomBytes, '\0'));
    } catch (const Error&) {
      // A disk that is too full for the zeros may still take the commit that frees some space.
    }
    // Without this sync, a power cut could leave a torn append followed by whatever the disk held
    // before.
    held_.file.Sync();
  }

  const std::shared_ptr<FolderGuard> guard_;
  LockedFile held_;
  const std::shared_ptr<FolderGuard::WatchedFile> watched_;
  uint64_t size_;
  uint64_t room_end_ = 0;
  std::chrono::steady_clock::time_point written_at_;
  std::chrono::steady_clock::time_point checked_at_;
  const bool sync_;
};

class ReadableDiskFile final : public ReadableFile {
 public:
  explicit ReadableDiskFile(os::File file) : file_(std::move(file)) {}

  void Read(uint64_t offset, size_t size, char* out) const override {
    file_.Read(offset, size, out);
  }

 private:
  const os::File file_;
};

class NewDiskFile final : public NewFile {
 public:
  NewDiskFile(os::File file, bool sync) : file_(std::move(file)), sync_(sync) {}

  // Small writes are buffered, to save system calls.
  void Add(std::string_view bytes) override {
    constexpr size_t kSmall = 16 << 10;
    if (bytes.size() < kSmall && waiting_.size() < 8 * kSmall) {
      waiting_ += bytes;
    } else {
      Put(std::exchange(waiting_, {}));
      Put(bytes);
    }
  }

  void Close() override {
    Put(waiting_);
    SendUpTo(size_);
  }

 private:
  void Put(std::string_view bytes) {
    constexpr uint64_t kStretch = 2 << 20;
    file_.Write(size_, bytes);
    size_ += bytes.size();
    SendUpTo(size_ / kStretch * kStretch);
  }

  // Starts writeback early, so that the disk works while the load goes on and Sync has little left
  // to do. It is only a hint.
  void SendUpTo(uint64_t end) {
    if (sync_ && end > sent_) file_.StartWriteback(sent_, end - sent_);
    sent_ = end;
  }

  const os::File file_;
  const bool sync_;
  std::string waiting_;
  uint64_t size_ = 0;
  uint64_t sent_ = 0;
};

void MakeFolder(const std::filesystem::path& folder, bool sync) {
  std::error_code error;
  if (std::filesystem::exists(folder, error)) return;
  MakeFolder(folder.parent_path(), sync);
  std::filesystem::create_directory(folder, error);
  if (error && error != std::errc::file_exists)
    os::FailOnFile("make the folder", folder.string(), error);
  if (sync) os::File::OpenFolder(folder.parent_path()).SyncWithMetadata();
}

// Whatever changes a file checks the guard first.
class DiskStore final : public Store {
 public:
  DiskStore(const std::string& folder, bool sync)
      : guard_(std::make_shared<FolderGuard>(folder)), folder_(guard_->folder()), sync_(sync) {}

  void Read(const std::string& name, uint64_t offset, size_t size, char* out) override {
    OpenExisting(name).Read(offset, size, out);
  }

  std::unique_ptr<ReadableFile> OpenToRead(const std::string& name) override {
    return std::make_unique<ReadableDiskFile>(OpenExisting(name));
  }

  std::optional<uint64_t> Size(const std::string& name) override {
    const std::optional<os::File> file = folder_.OpenIfThere(name, FileMode::kRead);
    if (!file) return std::nullopt;
    // In this order, so that a writer who starts in between cannot add to what is counted.
    const uint64_t size = file->Size();
    return std::min(size, file->FindLock(0, 0).value_or(size));
  }

  std::optional<int64_t> ModifiedTime(const std::string& name) override {
    std::error_code error;
    const auto time = std::filesystem::last_write_time(Describe(name), error);
    if (error) return std::nullopt;
    return std::chrono::file_clock::to_sys(time).time_since_epoch() / std::chrono::microseconds(1);
  }

  std::vector<std::string> List() override { return folder_.List(); }

  void Write(const std::string& name, std::string_view bytes) override {
    const std::unique_ptr<NewFile> file = Create(name);
    file->Add(bytes);
    file->Close();
  }

  std::unique_ptr<NewFile> Create(const std::string& name) override {
    guard_->Check();
    guard_->StopWatching(name);
    return std::make_unique<NewDiskFile>(folder_.Open(name, FileMode::kReplace), sync_);
  }

  void Sync(std::span<const std::string> names) override {
    if (!sync_ || names.empty()) return;
    guard_->Check();
    for (const std::string& name : names) folder_.Open(name, FileMode::kWrite).Sync();
    folder_.SyncWithMetadata();
  }

  bool PutIfAbsent(const std::string& name, std::string_view bytes) override {
    guard_->Check();
    const std::string temporary = Concat(name, kTemporarySuffix);
    // A temporary file left by a crash may still be a hard link to the real file, so do not write
    // through it.
    folder_.Remove(temporary);
    const os::File file = folder_.Open(temporary, FileMode::kCreateNew);
    file.Write(0, bytes);
    if (sync_) file.Sync();
    guard_->Check();
    const std::error_code error = folder_.Link(temporary, name);
    folder_.Remove(temporary);
    if (error == std::errc::file_exists) return false;
    if (error) os::FailOnFile("make", Describe(name), error);
    if (sync_) folder_.SyncWithMetadata();
    return true;
  }

  std::unique_ptr<AppendFile> OpenToAppend(const std::string& name, uint64_t length) override {
    guard_->Check();
    auto file = std::make_unique<DiskAppendFile>(guard_, name, length, sync_);
    return file->Begin() ? std::move(file) : nullptr;
  }

  void Remove(const std::string& name) override {
    guard_->Check();
    guard_->StopWatching(name);
    const std::error_code error = folder_.Remove(name);
    if (error && error != std::errc::no_such_file_or_directory) {
      os::FailOnFile("remove", Describe(name), error);
    }
  }

  Hold LockForWriting() override {
    auto held = std::make_shared<const LockedFile>(OpenFolder());
    if (held->file.TryLockWhole()) return held;
    Fail(ErrorCode::kConflict, folder_.path(),
         " is already open for writing, or a process that its writer forked lives on; close it "
         "there, or open it with read_only=true");
  }

  Hold Pin(uint64_t commit) override {
    // Otherwise a reader would go on answering from a database that is no longer at its path.
    guard_->Check();
    auto held = std::make_shared<const LockedFile>(OpenFolder());
    held->file.Lock(os::File::LockKind::kShared, commit, 1);
    return held;
  }

  bool IsPinnedBefore(uint64_t commit) override {
    return commit > 0 && OpenFolder().FindLock(0, commit).has_value();
  }

  std::string Describe(const std::string& name) const override {
    return name.empty() ? folder_.path() : Concat(folder_.path(), '/', name);
  }

 private:
  os::File OpenExisting(const std::string& name) const {
    std::optional<os::File> file = folder_.OpenIfThere(name, FileMode::kRead);
    if (file) return *std::move(file);
    guard_->Check();
    Fail(ErrorCode::kCorrupt, Describe(name), " is missing");
  }

  // Opens the folder again, since locks belong to one open file.
  os::File OpenFolder() const { return folder_.Open(".", FileMode::kFolder); }

  const std::shared_ptr<FolderGuard> guard_;
  const os::File& folder_;
  const bool sync_;
};

}  // namespace

std::unique_ptr<Store> OpenDiskStore(const std::string& folder, DiskOptions options) {
  if (folder.empty() || folder.find('\0') != std::string::npos) {
    Fail(ErrorCode::kInvalid, Quoted(folder), " is not the name of a folder");
  }
  // Absolute, because the host may change its working directory.
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(folder, error);
  if (error) os::FailOnFile("find", folder, error);
  if (!path.has_filename()) path = path.parent_path();
  if (options.create) MakeFolder(path, options.sync);
  const auto status = std::filesystem::status(path, error);
  if (error) os::FailOnFile("open", path.string(), error);
  if (!std::filesystem::is_directory(status)) {
    Fail(ErrorCode::kInvalid, path.string(), " is a file; a database is a folder");
  }
  return std::make_unique<DiskStore>(path, options.sync);
}

}  // namespace quern::internal
