// Processes signal to each other with advisory locks, which need no files of their own and end with
// their process:
//
//   the writer       flock on the folder
//   a reader's pin   a read lock on the folder, on the byte whose number is the commit's
//   unsynced bytes   a write lock on the growing file, from its durable length on
#include "store/disk_store.h"

#include <dirent.h>

#include <chrono>
#include <filesystem>
#include <tuple>

#include "store/folder_guard.h"

namespace quern::internal {
namespace {

// A forked child shares its parent's locks. So the parent must release them explicitly, since
// closing is not enough, and the child must not release them.
struct LockedFile {
  explicit LockedFile(Descriptor file) : file(std::move(file)) {}
  ~LockedFile() {
    if (::getpid() == owner) file.ReleaseLocks();
  }

  const Descriptor file;
  const pid_t owner = ::getpid();
};

class DiskAppendFile final : public AppendFile {
 public:
  DiskAppendFile(std::shared_ptr<FolderGuard> guard, const std::string& name, uint64_t length,
                 bool sync)
      : guard_(std::move(guard)),
        held_(guard_->folder().Open(name, O_RDWR)),
        watched_(guard_->WatchLog(name)),
        size_(length),
        sync_(sync) {
    watched_->ExpectSize(size_);
  }

  // Returns false if anything other than preallocated zeros follows the length.
  bool Begin() {
    if (sync_) held_.file.Lock(F_WRLCK, size_, 0);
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
    if (sync_ || IsCheckDue()) guard_->Check(*watched_);
    if (sync_) MakeRoom(bytes.size());
    held_.file.Write(size_, bytes);
    if (sync_) {
      held_.file.Sync();
      held_.file.Lock(F_UNLCK, size_, bytes.size());
    }
    size_ += bytes.size();
    watched_->ExpectSize(size_);
    appended_at_ = std::chrono::steady_clock::now();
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
  }

 private:
  static constexpr size_t kRoomBytes = 64 << 10;

  // The check doubles the system calls of an append that does not sync. So a burst of appends, too
  // close together for the writer to have moved the folder in between, shares one check for a
  // moment.
  bool IsCheckDue() {
    using std::chrono_literals::operator""us;
    const auto now = std::chrono::steady_clock::now();
    if (now - appended_at_ < 4us && now - checked_at_ < 100us) return false;
    checked_at_ = now;
    return true;
  }

  // Preallocates zeros for many small appends at once. Syncing an overwrite takes one disk write,
  // whereas syncing a file that has grown takes a second one for its length.
  void MakeRoom(size_t bytes) {
    if (size_ + bytes <= room_end_ || bytes > kRoomBytes / 16) return;
    room_end_ = size_ + kRoomBytes;
    // A failure is ignored: a disk that is too full for the zeros may still take the commit that
    // frees some space.
    const std::string zeros(kRoomBytes, '\0');
    std::ignore = ::pwrite(held_.file.fd(), zeros.data(), zeros.size(), static_cast<off_t>(size_));
    // Without this sync, a power cut could leave a torn append followed by whatever the disk held
    // before.
    held_.file.Sync();
  }

  const std::shared_ptr<FolderGuard> guard_;
  LockedFile held_;
  const std::shared_ptr<FolderGuard::WatchedFile> watched_;
  uint64_t size_;
  uint64_t room_end_ = 0;
  std::chrono::steady_clock::time_point appended_at_;
  std::chrono::steady_clock::time_point checked_at_;
  const bool sync_;
};

class ReadableDiskFile final : public ReadableFile {
 public:
  explicit ReadableDiskFile(Descriptor file) : file_(std::move(file)) {}

  void Read(uint64_t offset, size_t size, char* out) const override {
    file_.Read(offset, size, out);
  }

 private:
  const Descriptor file_;
};

class NewDiskFile final : public NewFile {
 public:
  NewDiskFile(Descriptor file, bool sync) : file_(std::move(file)), sync_(sync) {}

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
    if (sync_ && end > sent_)
      ::sync_file_range(file_.fd(), sent_, end - sent_, SYNC_FILE_RANGE_WRITE);
    sent_ = end;
  }

  const Descriptor file_;
  const bool sync_;
  std::string waiting_;
  uint64_t size_ = 0;
  uint64_t sent_ = 0;
};

void MakeFolder(const std::filesystem::path& folder, bool sync) {
  if (::access(folder.c_str(), F_OK) == 0) return;
  MakeFolder(folder.parent_path(), sync);
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) FailOnDisk("make the folder", folder);
  if (sync) Descriptor::OpenFolder(folder.parent_path()).SyncFolder();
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
    const std::optional<Descriptor> file = folder_.OpenIfThere(name, O_RDONLY);
    if (!file) return std::nullopt;
    // In this order, so that a writer who starts in between cannot add to what is counted.
    const uint64_t size = file->Size();
    return std::min(size, file->FindLock(0, 0).value_or(size));
  }

  std::optional<int64_t> ModifiedTime(const std::string& name) override {
    struct stat status;
    if (::stat(Describe(name).c_str(), &status) != 0) return std::nullopt;
    return status.st_mtim.tv_sec * 1'000'000 + status.st_mtim.tv_nsec / 1000;
  }

  std::vector<std::string> List() override {
    Descriptor folder = OpenFolder();
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::fdopendir(folder.fd()), ::closedir);
    if (listing == nullptr) FailOnDisk("list", folder_.path());
    folder.Release();
    std::vector<std::string> names;
    while (true) {
      errno = 0;
      // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing.
      const dirent* entry = ::readdir(listing.get());
      if (entry == nullptr && errno != 0) FailOnDisk("list", folder_.path());
      if (entry == nullptr) return names;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
  }

  void Write(const std::string& name, std::string_view bytes) override {
    const std::unique_ptr<NewFile> file = Create(name);
    file->Add(bytes);
    file->Close();
  }

  std::unique_ptr<NewFile> Create(const std::string& name) override {
    guard_->Check();
    guard_->StopWatching(name);
    return std::make_unique<NewDiskFile>(folder_.Open(name, O_WRONLY | O_CREAT | O_TRUNC), sync_);
  }

  void Sync(std::span<const std::string> names) override {
    if (!sync_ || names.empty()) return;
    guard_->Check();
    for (const std::string& name : names) folder_.Open(name, O_WRONLY).Sync();
    folder_.SyncFolder();
  }

  bool PutIfAbsent(const std::string& name, std::string_view bytes) override {
    guard_->Check();
    const int folder = folder_.fd();
    const std::string temporary = Concat(name, kTemporarySuffix);
    // A temporary file left by a crash may still be a hard link to the real file, so do not write
    // through it.
    ::unlinkat(folder, temporary.c_str(), 0);
    const Descriptor file = folder_.Open(temporary, O_WRONLY | O_CREAT | O_EXCL);
    file.Write(0, bytes);
    if (sync_) file.Sync();
    guard_->Check();
    const int error = ::linkat(folder, temporary.c_str(), folder, name.c_str(), 0) == 0 ? 0 : errno;
    ::unlinkat(folder, temporary.c_str(), 0);
    if (error == EEXIST) return false;
    if (error != 0) FailOnDisk("make", Describe(name), error);
    if (sync_) folder_.SyncFolder();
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
    const int error = ::unlinkat(folder_.fd(), name.c_str(), 0) == 0 ? 0 : errno;
    if (error != 0 && error != ENOENT) FailOnDisk("remove", Describe(name), error);
  }

  Hold LockForWriting() override {
    auto held = std::make_shared<const LockedFile>(OpenFolder());
    if (::flock(held->file.fd(), LOCK_EX | LOCK_NB) == 0) return held;
    if (errno != EWOULDBLOCK) FailOnDisk("lock", folder_.path());
    Fail(ErrorCode::kConflict, folder_.path(),
         " is already open for writing, or a process that its writer forked lives on; close it "
         "there, or open it with read_only=true");
  }

  Hold Pin(uint64_t commit) override {
    // Otherwise a reader would go on answering from a database that is no longer at its path.
    guard_->Check();
    auto held = std::make_shared<const LockedFile>(OpenFolder());
    held->file.Lock(F_RDLCK, commit, 1);
    return held;
  }

  bool IsPinnedBefore(uint64_t commit) override {
    return commit > 0 && OpenFolder().FindLock(0, commit).has_value();
  }

  std::string Describe(const std::string& name) const override {
    return name.empty() ? folder_.path() : Concat(folder_.path(), '/', name);
  }

 private:
  Descriptor OpenExisting(const std::string& name) const {
    std::optional<Descriptor> file = folder_.OpenIfThere(name, O_RDONLY);
    if (file) return *std::move(file);
    guard_->Check();
    Fail(ErrorCode::kCorrupt, Describe(name), " is missing");
  }

  // Opens the folder again, since locks and the position in a listing belong to one open file
  // description.
  Descriptor OpenFolder() const { return folder_.Open(".", O_RDONLY | O_DIRECTORY); }

  const std::shared_ptr<FolderGuard> guard_;
  const Descriptor& folder_;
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
  if (error) FailOnDisk("find", folder, error.value());
  if (!path.has_filename()) path = path.parent_path();
  if (options.create) MakeFolder(path, options.sync);
  const auto status = std::filesystem::status(path, error);
  if (error) FailOnDisk("open", path, error.value());
  if (!std::filesystem::is_directory(status)) {
    Fail(ErrorCode::kInvalid, path.string(), " is a file; a database is a folder");
  }
  return std::make_unique<DiskStore>(path, options.sync);
}

}  // namespace quern::internal
