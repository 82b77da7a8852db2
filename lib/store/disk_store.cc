// Processes signal to each other with advisory locks, which need no files of their own and end with
// their process:
//
//   the writer       flock on the folder
//   a reader's pin   a read lock on the folder, on the byte whose number is the commit's
//   unsynced bytes   a write lock on the growing file, from its durable length on
#include "store/disk_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/error.h"

namespace quern::internal {
namespace {

[[noreturn]] void FailOnDisk(std::string_view action, const std::string& path, int error = errno) {
  Fail(ErrorCode::kIo, "cannot ", action, " ", path, ": ", std::generic_category().message(error));
}

class Descriptor {
 public:
  // Nothing if there is no such file.
  static std::optional<Descriptor> OpenIfThere(std::string path, int flags) {
    const int fd = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
    if (fd >= 0) return Descriptor(fd, std::move(path));
    if (errno != ENOENT) FailOnDisk("open", path);
    return std::nullopt;
  }

  static Descriptor Open(const std::string& path, int flags) {
    std::optional<Descriptor> file = OpenIfThere(path, flags);
    if (!file) FailOnDisk("open", path, ENOENT);
    return *std::move(file);
  }

  Descriptor(Descriptor&& other) noexcept
      : fd_(std::exchange(other.fd_, -1)), path_(std::move(other.path_)) {}
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  int fd() const { return fd_; }

  uint64_t Size() const {
    struct stat status;
    if (::fstat(fd_, &status) != 0) FailOnDisk("examine", path_);
    return status.st_size;
  }

  void Read(uint64_t offset, size_t size, char* out) const {
    for (size_t done = 0; done < size;) {
      const ssize_t got = ::pread(fd_, out + done, size - done, static_cast<off_t>(offset + done));
      if (got == 0) Fail(ErrorCode::kCorrupt, path_, " is damaged: it ends early");
      if (got < 0 && errno != EINTR) FailOnDisk("read", path_);
      if (got > 0) done += got;
    }
  }

  void Write(uint64_t offset, std::string_view bytes) const {
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t put = ::pwrite(fd_, bytes.data() + done, bytes.size() - done,
                                   static_cast<off_t>(offset + done));
      if (put < 0 && errno != EINTR) FailOnDisk("write", path_);
      if (put > 0) done += put;
    }
  }

  void Truncate(uint64_t size) const {
    if (::ftruncate(fd_, static_cast<off_t>(size)) != 0) FailOnDisk("truncate", path_);
  }

  void Sync() const {
    if (::fdatasync(fd_) != 0) FailOnDisk("sync", path_);
  }

  // A length of 0 reaches to the end, however far that moves.
  void Lock(int type, uint64_t from, uint64_t length) const {
    struct flock range = Range(type, from, length);
    if (::fcntl(fd_, F_OFD_SETLK, &range) != 0) FailOnDisk("lock", path_);
  }

  // Where a lock starts that someone else holds in the range.
  std::optional<uint64_t> FindLock(uint64_t from, uint64_t length) const {
    struct flock range = Range(F_WRLCK, from, length);
    if (::fcntl(fd_, F_OFD_GETLK, &range) != 0) FailOnDisk("examine the locks of", path_);
    return range.l_type == F_UNLCK ? std::nullopt : std::optional<uint64_t>(range.l_start);
  }

  void ReleaseLocks() const {
    struct flock all = Range(F_UNLCK, 0, 0);
    ::fcntl(fd_, F_OFD_SETLK, &all);
    ::flock(fd_, LOCK_UN);
  }

 private:
  Descriptor(int fd, std::string path) : fd_(fd), path_(std::move(path)) {}

  static struct flock Range(int type, uint64_t from, uint64_t length) {
    struct flock range = {};
    range.l_type = static_cast<int16_t>(type);
    range.l_whence = SEEK_SET;
    range.l_start = static_cast<off_t>(from);
    range.l_len = static_cast<off_t>(length);
    return range;
  }

  int fd_;
  std::string path_;
};

// A forked child shares its parent's locks, so closing is not enough for the parent to release
// them, and the child must not.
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
  DiskAppendFile(Descriptor file, uint64_t length, bool sync)
      : held_(std::move(file)), size_(length), sync_(sync) {}

  // Returns false if anything but room follows the length.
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

  void Append(std::string_view bytes) override {
    if (sync_) MakeRoom(bytes.size());
    held_.file.Write(size_, bytes);
    if (sync_) {
      held_.file.Sync();
      held_.file.Lock(F_UNLCK, size_, bytes.size());
    }
    size_ += bytes.size();
  }

  void Revert() override {
    room_end_ = 0;
    held_.file.Truncate(size_);
    if (sync_) held_.file.Sync();
  }

  void Replace(uint64_t offset, std::string_view bytes) override {
    held_.file.Write(offset, bytes);
  }

 private:
  static constexpr size_t kRoomBytes = 64 << 10;

  // Syncing bytes that replace others takes one write. Syncing a longer file takes a second, for
  // its length. So small appends go over zeros that were written for many at once.
  void MakeRoom(size_t bytes) {
    if (size_ + bytes <= room_end_ || bytes > kRoomBytes / 16) return;
    room_end_ = size_ + kRoomBytes;
    // Unchecked: a disk that is too full for them may still take the commit that frees some of it.
    const std::string zeros(kRoomBytes, '\0');
    std::ignore = ::pwrite(held_.file.fd(), zeros.data(), zeros.size(), static_cast<off_t>(size_));
    // Or a power cut could leave a torn append followed by whatever the disk held before.
    held_.file.Sync();
  }

  LockedFile held_;
  uint64_t size_;
  uint64_t room_end_ = 0;
  const bool sync_;
};

class NewDiskFile final : public NewFile {
 public:
  NewDiskFile(Descriptor file, bool sync) : file_(std::move(file)), sync_(sync) {}

  // Small bits wait for each other, since each write takes a call.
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

  // Only a hint: the disk works while the load goes on, and Sync finds little left to do.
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

void SyncFolder(const std::string& folder) {
  if (::fsync(Descriptor::Open(folder, O_RDONLY | O_DIRECTORY).fd()) != 0) {
    FailOnDisk("sync", folder);
  }
}

void MakeFolder(const std::filesystem::path& folder, bool sync) {
  if (::access(folder.c_str(), F_OK) == 0) return;
  MakeFolder(folder.parent_path(), sync);
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) FailOnDisk("make the folder", folder);
  if (sync) SyncFolder(folder.parent_path());
}

class DiskStore final : public Store {
 public:
  DiskStore(std::string folder, bool sync) : folder_(std::move(folder)), sync_(sync) {}

  void Read(const std::string& name, uint64_t offset, size_t size, char* out) override {
    const std::optional<Descriptor> file = Descriptor::OpenIfThere(Describe(name), O_RDONLY);
    if (!file) Fail(ErrorCode::kCorrupt, Describe(name), " is missing");
    file->Read(offset, size, out);
  }

  std::optional<uint64_t> Size(const std::string& name) override {
    const std::optional<Descriptor> file = Descriptor::OpenIfThere(Describe(name), O_RDONLY);
    if (!file) return std::nullopt;
    // In this order, so that a writer who starts in between cannot add to what is counted.
    const uint64_t size = file->Size();
    return std::min(size, file->FindLock(0, 0).value_or(size));
  }

  std::vector<std::string> List() override {
    std::vector<std::string> names;
    try {
      for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
        names.push_back(entry.path().filename());
      }
    } catch (const std::filesystem::filesystem_error& error) {
      FailOnDisk("list", folder_, error.code().value());
    }
    return names;
  }

  void Write(const std::string& name, std::string_view bytes) override {
    const std::unique_ptr<NewFile> file = Create(name);
    file->Add(bytes);
    file->Close();
  }

  std::unique_ptr<NewFile> Create(const std::string& name) override {
    return std::make_unique<NewDiskFile>(
        Descriptor::Open(Describe(name), O_WRONLY | O_CREAT | O_TRUNC), sync_);
  }

  void Sync(std::span<const std::string> names) override {
    if (!sync_ || names.empty()) return;
    for (const std::string& name : names) Descriptor::Open(Describe(name), O_WRONLY).Sync();
    SyncFolder(folder_);
  }

  bool PutIfAbsent(const std::string& name, std::string_view bytes) override {
    const std::string path = Describe(name);
    const std::string temporary = Concat(path, kTemporarySuffix);
    // One that a crash left may still be a second name of the file itself.
    ::unlink(temporary.c_str());
    const Descriptor file = Descriptor::Open(temporary, O_WRONLY | O_CREAT | O_EXCL);
    file.Write(0, bytes);
    if (sync_) file.Sync();
    const int error = ::link(temporary.c_str(), path.c_str()) == 0 ? 0 : errno;
    ::unlink(temporary.c_str());
    if (error == EEXIST) return false;
    if (error != 0) FailOnDisk("make", path, error);
    if (sync_) SyncFolder(folder_);
    return true;
  }

  std::unique_ptr<AppendFile> OpenToAppend(const std::string& name, uint64_t length) override {
    auto file =
        std::make_unique<DiskAppendFile>(Descriptor::Open(Describe(name), O_RDWR), length, sync_);
    return file->Begin() ? std::move(file) : nullptr;
  }

  void Remove(const std::string& name) override {
    const std::string path = Describe(name);
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) FailOnDisk("remove", path);
  }

  Hold LockForWriting() override {
    auto held = std::make_shared<const LockedFile>(OpenFolder());
    if (::flock(held->file.fd(), LOCK_EX | LOCK_NB) == 0) return held;
    if (errno != EWOULDBLOCK) FailOnDisk("lock", folder_);
    Fail(ErrorCode::kConflict, folder_,
         " is already open for writing, or a process that its writer forked lives on; close it "
         "there, or open it with read_only=true");
  }

  Hold Pin(uint64_t commit) override {
    auto held = std::make_shared<const LockedFile>(OpenFolder());
    held->file.Lock(F_RDLCK, commit, 1);
    return held;
  }

  bool IsPinnedBefore(uint64_t commit) override {
    return commit > 0 && OpenFolder().FindLock(0, commit).has_value();
  }

  std::string Describe(const std::string& name) const override {
    return name.empty() ? folder_ : Concat(folder_, '/', name);
  }

 private:
  Descriptor OpenFolder() const { return Descriptor::Open(folder_, O_RDONLY | O_DIRECTORY); }

  const std::string folder_;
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
