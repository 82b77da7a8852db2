// The one seam to the operating system. The rest of the library is standard C++, so a port is one
// more implementation of this header beside os_linux.cc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace quern::internal::os {

// Files

// Throws kIo: cannot <action> <path>: <reason>.
[[noreturn]] void FailOnFile(std::string_view action, std::string_view path, std::error_code error);

// Which file a path or a handle leads to. No other file gets the same identity while this is open.
struct FileIdentity {
  uint64_t device = 0;
  uint64_t number = 0;

  bool operator==(const FileIdentity&) const = default;
};

struct FileStatus {
  FileIdentity identity;
  uint64_t size = 0;
};

// Nothing if there is no such file. Cheap enough for every commit.
std::optional<FileStatus> StatusOf(const std::string& path);

// An open file or folder, which programs that the host starts do not inherit. Failures throw kIo,
// naming it. Thread-safe, but for the two calls that use the current position.
class File {
 public:
  enum class Mode {
    kRead,
    kWrite,
    kReadWrite,
    kReplace,    // Write, after creating or emptying the file.
    kCreateNew,  // Write, after creating the file, which must not exist.
    kFolder,
    kIdentify,  // For Status only.
  };
  enum class LockKind { kShared, kExclusive };

  static File OpenFolder(std::string path);
  static File OpenToRead(std::string path);
  // For a pipe or a device. "/dev/stdout" is the process's standard output on every system.
  static File OpenStream(std::string path);
  // `path` must not exist. Errors call the file `name`.
  static File CreateNew(const std::string& path, std::filesystem::perms permissions,
                        std::string name);
  // In the system's temporary folder. Not even a crash leaves it behind.
  static File CreateTemporary();

  File(File&& other) noexcept
      : handle_(std::exchange(other.handle_, -1)), path_(std::move(other.path_)) {}
  ~File();

  const std::string& path() const { return path_; }
  FileStatus Status() const;
  uint64_t Size() const;

  // Throws kCorrupt if the file ends before `size` bytes.
  void Read(uint64_t offset, size_t size, char* out) const;
  void Write(uint64_t offset, std::string_view bytes) const;
  // These two use the current position, and so work on pipes. ReadSome gives 0 at the end.
  size_t ReadSome(char* out, size_t size);
  void Append(std::string_view bytes);
  void Truncate(uint64_t size) const;

  // Makes the contents durable, through any cache of the device.
  void Sync() const;
  // Also makes durable the file's attributes or, for a folder, its names.
  void SyncWithMetadata() const;
  // A hint that these bytes will be read, so that the disk can start on them.
  void StartReading(uint64_t offset, uint64_t size) const;
  // A hint that these bytes will be synced.
  void StartWriteback(uint64_t offset, uint64_t size) const;

  // Locks are advisory, belong to this File rather than to its process, and end with the process.
  // The lock of the whole file is independent of the locks of ranges.
  bool TryLockWhole() const;
  // A length of 0 reaches to the end, however far that moves.
  void Lock(LockKind kind, uint64_t from, uint64_t length) const;
  void Unlock(uint64_t from, uint64_t length) const;
  // The start of a lock that another File holds within the range, if there is one.
  std::optional<uint64_t> FindLock(uint64_t from, uint64_t length) const;
  void ReleaseLocks() const noexcept;

  // The rest are for a folder, and reach its files wherever it has moved. "." is the folder itself.
  File Open(const std::string& name, Mode mode) const;
  std::optional<File> OpenIfThere(const std::string& name, Mode mode) const;
  std::vector<std::string> List() const;
  // Gives a file a second name, atomically. Fails with std::errc::file_exists if that is taken.
  std::error_code Link(const std::string& name, const std::string& new_name) const;
  std::error_code Remove(const std::string& name) const;

 private:
  File(intptr_t handle, std::string path) : handle_(handle), path_(std::move(path)) {}

  intptr_t handle_;
  std::string path_;
};

using BufferedFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
// As fopen in binary mode, with `mode` 'r' or 'w', but not inherited. Null if it cannot be opened.
BufferedFile OpenBuffered(const std::filesystem::path& path, char mode) noexcept;

// The files, but not the folders, that match a shell's pattern, in no order.
std::vector<std::string> Glob(const std::string& pattern);
// As Glob would match `path`, except that a backslash is an ordinary character.
bool MatchesGlob(const std::string& pattern, const std::string& path);

// Memory

size_t PageBytes();
// Zeroed pages, aligned to their size, which is a power of two. Throws std::bad_alloc.
char* MapAligned(size_t bytes);
void Unmap(void* memory, size_t bytes);

enum class MemoryAdvice {
  kUseHugePages,
  kDiscardNow,       // The contents are no longer needed.
  kDiscardIfNeeded,  // The same, but the pages stay until the system is short of memory.
};
// A hint about whole pages.
void Advise(void* memory, size_t bytes, MemoryAdvice advice);
// Gives the heap's free pages back to the system.
void TrimHeap();

// Processes and threads

int64_t ProcessId();
// Maps a flag that is true here and false in a forked child, or false in both if the system cannot
// do that. Release it with Unmap. Throws std::bad_alloc.
bool* MapFlagClearedByFork();

uint64_t PhysicalMemoryBytes();
// The number of cores that the calling thread may run on.
uint64_t UsableCores();
// The calling thread's stack, which grows down. Empty if the system does not tell.
std::span<const std::byte> StackOfThisThread() noexcept;

// Clocks

// Since the machine booted, counting the time that it slept.
int64_t UptimeMicros();
// Differs from boot to boot. Empty if the system does not tell.
std::string BootId();

// libcurl

// Loads the system's libcurl for good, and returns its handle. Throws kUnsupported without one.
void* LoadLibcurl();
// Null if the library has no such function.
void* FindFunction(void* library, const char* name);
// Keeps a socket from the programs that the host starts.
void DisinheritSocket(intptr_t socket);

}  // namespace quern::internal::os
