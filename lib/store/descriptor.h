// An open file or folder. Failures throw kIo, naming it.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace quern::internal {

[[noreturn]] inline void FailOnDisk(std::string_view action, const std::string& path,
                                    int error = errno) {
  Fail(ErrorCode::kIo, "cannot ", action, " ", path, ": ", std::generic_category().message(error));
}

class Descriptor {
 public:
  static Descriptor OpenFolder(std::string path) {
    const int fd = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) FailOnDisk("open", path);
    return {fd, std::move(path)};
  }

  // Opens a file of this folder, wherever the folder has moved. Nothing if there is no such file.
  std::optional<Descriptor> OpenIfThere(const std::string& name, int flags) const {
    std::string path = name == "." ? path_ : Concat(path_, '/', name);
    const int fd = ::openat(fd_, name.c_str(), flags | O_CLOEXEC, 0666);
    if (fd >= 0) return Descriptor(fd, std::move(path));
    if (errno != ENOENT) FailOnDisk("open", path);
    return std::nullopt;
  }

  Descriptor Open(const std::string& name, int flags) const {
    std::optional<Descriptor> file = OpenIfThere(name, flags);
    if (!file) FailOnDisk("open", Concat(path_, '/', name), ENOENT);
    return *std::move(file);
  }

  Descriptor(Descriptor&& other) noexcept
      : fd_(std::exchange(other.fd_, -1)), path_(std::move(other.path_)) {}
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  int fd() const { return fd_; }
  const std::string& path() const { return path_; }
  // Gives up ownership: the caller must close the descriptor.
  void Release() { fd_ = -1; }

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

  void SyncFolder() const {
    if (::fsync(fd_) != 0) FailOnDisk("sync", path_);
  }

  // A length of 0 reaches to the end, however far that moves.
  void Lock(int type, uint64_t from, uint64_t length) const {
    struct flock range = Range(type, from, length);
    if (::fcntl(fd_, F_OFD_SETLK, &range) != 0) FailOnDisk("lock", path_);
  }

  // The start of a lock that someone else holds within the range, if there is one.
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

}  // namespace quern::internal
