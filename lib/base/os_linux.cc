// os.h on Linux, with glibc 2.28 or later.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <fstream>
#include <memory>
#include <new>

#include "base/error.h"
#include "base/os.h"

namespace quern::internal::os {
namespace {

std::error_code LastError() { return {errno, std::generic_category()}; }

[[noreturn]] void FailWithErrno(std::string_view action, std::string_view path) {
  FailOnFile(action, path, LastError());
}

int FlagsOf(File::Mode mode) {
  switch (mode) {
    case File::Mode::kRead:
      return O_RDONLY;
    case File::Mode::kWrite:
      return O_WRONLY;
    case File::Mode::kReadWrite:
      return O_RDWR;
    case File::Mode::kReplace:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case File::Mode::kCreateNew:
      return O_WRONLY | O_CREAT | O_EXCL;
    case File::Mode::kFolder:
      return O_RDONLY | O_DIRECTORY;
    case File::Mode::kIdentify:
      break;
  }
  return O_PATH;
}

int OpenExisting(const std::string& path, File::Mode mode) {
  const int fd = ::open(path.c_str(), FlagsOf(mode) | O_CLOEXEC);
  if (fd < 0) FailWithErrno("open", path);
  return fd;
}

// Not stat: once a file's times have been read, Linux updates its inode at the next write, which
// would slow every commit.
std::optional<FileStatus> StatusAt(int folder, const char* path, int flags) {
  struct statx found;
  if (::statx(folder, path, flags, STATX_INO | STATX_SIZE, &found) != 0) return std::nullopt;
  return FileStatus{{makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino},
                    found.stx_size};
}

struct flock LockRange(int type, uint64_t from, uint64_t length) {
  struct flock range = {};
  range.l_type = static_cast<int16_t>(type);
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(from);
  range.l_len = static_cast<off_t>(length);
  return range;
}

bool SetLock(int fd, struct flock range) { return ::fcntl(fd, F_OFD_SETLK, &range) == 0; }

char* MapZeroes(size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(memory);
}

}  // namespace

void FailOnFile(std::string_view action, std::string_view path, std::error_code error) {
  Fail(ErrorCode::kIo, "cannot ", action, " ", path, ": ", error.message());
}

std::optional<FileStatus> StatusOf(const std::string& path) {
  const std::optional<FileStatus> status = StatusAt(AT_FDCWD, path.c_str(), 0);
  if (!status && errno != ENOENT && errno != ENOTDIR) FailWithErrno("examine", path);
  return status;
}

File File::OpenFolder(std::string path) {
  const int fd = OpenExisting(path, Mode::kFolder);
  return {fd, std::move(path)};
}

File File::OpenToRead(std::string path) {
  const int fd = OpenExisting(path, Mode::kRead);
  return {fd, std::move(path)};
}

File File::OpenStream(std::string path) {
  // Opening /dev/stdout again would start at the beginning of a file that it is redirected to.
  const int fd = path == "/dev/stdout" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (fd < 0) FailWithErrno("write", path);
  return {fd, std::move(path)};
}

File File::CreateNew(const std::string& path, std::filesystem::perms permissions,
                     std::string name) {
  const int fd =
      ::open(path.c_str(), FlagsOf(Mode::kCreateNew) | O_CLOEXEC, static_cast<mode_t>(permissions));
  if (fd < 0) FailWithErrno("write", name);
  return {fd, std::move(name)};
}

File File::CreateTemporary() {
  std::string name = "a temporary file";
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "quern-spill-XXXXXX";
  if (error) FailOnFile("make", name, error);
  const int fd = ::mkostemp(path.data(), O_CLOEXEC);
  if (fd < 0) FailWithErrno("make", name);
  ::unlink(path.c_str());
  return {fd, std::move(name)};
}

File::~File() {
  if (handle_ >= 0) ::close(handle_);
}

FileStatus File::Status() const {
  const std::optional<FileStatus> status = StatusAt(handle_, "", AT_EMPTY_PATH);
  if (!status) FailWithErrno("examine", path_);
  return *status;
}

uint64_t File::Size() const {
  struct stat status;
  if (::fstat(handle_, &status) != 0) FailWithErrno("examine", path_);
  return status.st_size;
}

void File::Read(uint64_t offset, size_t size, char* out) const {
  for (size_t done = 0; done < size;) {
    const ssize_t got = ::pread(handle_, out + done, size - done, offset + done);
    if (got == 0) Fail(ErrorCode::kCorrupt, path_, " is damaged: it ends early");
    if (got < 0 && errno != EINTR) FailWithErrno("read", path_);
    if (got > 0) done += got;
  }
}

void File::Write(uint64_t offset, std::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t put = ::pwrite(handle_, bytes.data() + done, bytes.size() - done, offset + done);
    if (put < 0 && errno != EINTR) FailWithErrno("write", path_);
    if (put > 0) done += put;
  }
}

size_t File::ReadSome(char* out, size_t size) {
  while (true) {
    const ssize_t got = ::read(handle_, out, size);
    if (got >= 0) return got;
    if (errno != EINTR) FailWithErrno("read", path_);
  }
}

void File::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put = ::write(handle_, bytes.data(), bytes.size());
    if (put < 0 && errno != EINTR) FailWithErrno("write", path_);
    if (put > 0) bytes.remove_prefix(put);
  }
}

void File::Truncate(uint64_t size) const {
  if (::ftruncate(handle_, static_cast<off_t>(size)) != 0) FailWithErrno("truncate", path_);
}

void File::Sync() const {
  if (::fdatasync(handle_) != 0) FailWithErrno("sync", path_);
}

void File::SyncWithMetadata() const {
  if (::fsync(handle_) != 0) FailWithErrno("sync", path_);
}

void File::StartReading(uint64_t offset, uint64_t size) const {
  // Linux cuts one call short at the device's read-ahead, which is this much by default.
  constexpr uint64_t kStep = 128 << 10;
  for (uint64_t at = 0; at < size; at += kStep) {
    ::posix_fadvise(handle_, offset + at, std::min(kStep, size - at), POSIX_FADV_WILLNEED);
  }
}

void File::StartWriteback(uint64_t offset, uint64_t size) const {
  ::sync_file_range(handle_, offset, size, SYNC_FILE_RANGE_WRITE);
}

bool File::TryLockWhole() const {
  if (::flock(handle_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) FailWithErrno("lock", path_);
  return false;
}

void File::Lock(LockKind kind, uint64_t from, uint64_t length) const {
  const int type = kind == LockKind::kShared ? F_RDLCK : F_WRLCK;
  if (!SetLock(handle_, LockRange(type, from, length))) FailWithErrno("lock", path_);
}

void File::Unlock(uint64_t from, uint64_t length) const {
  if (!SetLock(handle_, LockRange(F_UNLCK, from, length))) FailWithErrno("unlock", path_);
}

std::optional<uint64_t> File::FindLock(uint64_t from, uint64_t length) const {
  struct flock range = LockRange(F_WRLCK, from, length);
  if (::fcntl(handle_, F_OFD_GETLK, &range) != 0) FailWithErrno("examine the locks of", path_);
  return range.l_type == F_UNLCK ? std::nullopt : std::optional<uint64_t>(range.l_start);
}

void File::ReleaseLocks() const noexcept {
  SetLock(handle_, LockRange(F_UNLCK, 0, 0));
  ::flock(handle_, LOCK_UN);
}

std::optional<File> File::OpenIfThere(const std::string& name, Mode mode) const {
  std::string path = name == "." ? path_ : Concat(path_, '/', name);
  const int fd = ::openat(handle_, name.c_str(), FlagsOf(mode) | O_CLOEXEC, 0666);
  if (fd >= 0) return File(fd, std::move(path));
  if (errno != ENOENT) FailWithErrno("open", path);
  return std::nullopt;
}

File File::Open(const std::string& name, Mode mode) const {
  std::optional<File> file = OpenIfThere(name, mode);
  if (file) return *std::move(file);
  FailOnFile("open", Concat(path_, '/', name),
             std::make_error_code(std::errc::no_such_file_or_directory));
}

std::vector<std::string> File::List() const {
  // Opened again, since the position in a listing belongs to the open file.
  File folder = Open(".", Mode::kFolder);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::fdopendir(folder.handle_), ::closedir);
  if (listing == nullptr) FailWithErrno("list", path_);
  folder.handle_ = -1;  // The listing closes it.
  std::vector<std::string> names;
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(listing.get());
    if (entry == nullptr && errno != 0) FailWithErrno("list", path_);
    if (entry == nullptr) return names;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
}

std::error_code File::Link(const std::string& name, const std::string& new_name) const {
  const bool linked = ::linkat(handle_, name.c_str(), handle_, new_name.c_str(), 0) == 0;
  return linked ? std::error_code() : LastError();
}

std::error_code File::Remove(const std::string& name) const {
  return ::unlinkat(handle_, name.c_str(), 0) == 0 ? std::error_code() : LastError();
}

BufferedFile OpenBuffered(const std::filesystem::path& path, char mode) noexcept {
  return {std::fopen(path.c_str(), mode == 'w' ? "we" : "re"), std::fclose};
}

std::vector<std::string> Glob(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  if (::glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found) == GLOB_NOSPACE) {
    throw std::bad_alloc();
  }
  std::vector<std::string> files;
  for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (!path.ends_with('/')) files.emplace_back(path);
  }
  return files;
}

bool MatchesGlob(const std::string& pattern, const std::string& path) {
  return ::fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME | FNM_PERIOD | FNM_NOESCAPE) == 0;
}

size_t PageBytes() { return ::getpagesize(); }

char* MapAligned(size_t bytes) {
  char* const mapped = MapZeroes(2 * bytes);
  const size_t before = -reinterpret_cast<uintptr_t>(mapped) % bytes;
  if (before > 0) Unmap(mapped, before);
  Unmap(mapped + before + bytes, bytes - before);
  return mapped + before;
}

void Unmap(void* memory, size_t bytes) { ::munmap(memory, bytes); }

void Advise(void* memory, size_t bytes, MemoryAdvice advice) {
  ::madvise(memory, bytes,
            advice == MemoryAdvice::kUseHugePages ? MADV_HUGEPAGE
            : advice == MemoryAdvice::kDiscardNow ? MADV_DONTNEED
                                                  : MADV_FREE);
}

void TrimHeap() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

int64_t ProcessId() { return ::getpid(); }

bool* MapFlagClearedByFork() {
  char* const page = MapZeroes(1);
  return new (page) bool(::madvise(page, 1, MADV_WIPEONFORK) == 0);
}

uint64_t PhysicalMemoryBytes() { return ::sysconf(_SC_PHYS_PAGES) * PageBytes(); }

uint64_t UsableCores() {
  // One cpu_set_t holds 1,024 cores, and the call fails if the kernel knows of more.
  std::array<cpu_set_t, 8> cores;
  if (::sched_getaffinity(0, sizeof(cores), cores.data()) != 0) {
    return std::max(::sysconf(_SC_NPROCESSORS_ONLN), 1L);
  }
  return CPU_COUNT_S(sizeof(cores), cores.data());
}

std::span<const std::byte> StackOfThisThread() noexcept {
  pthread_attr_t attributes;
  if (::pthread_getattr_np(::pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  size_t size = 0;
  const int status = ::pthread_attr_getstack(&attributes, &lowest, &size);
  ::pthread_attr_destroy(&attributes);
  if (status != 0) return {};
  return {static_cast<const std::byte*>(lowest), size};
}

int64_t UptimeMicros() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
}

std::string BootId() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

void* LoadLibcurl() {
  void* library = ::dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  Fail(ErrorCode::kUnsupported, "s3:// paths need libcurl, which cannot be loaded: ", ::dlerror(),
       "; install the system's curl package");
}

void* FindFunction(void* library, const char* name) { return ::dlsym(library, name); }

void DisinheritSocket(intptr_t socket) { ::fcntl(socket, F_SETFD, FD_CLOEXEC); }

}  // namespace quern::internal::os
