#include "spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "errors.h"

namespace quern::server {
namespace {

[[noreturn]] void FailToSpool() {
  Fail(kIoError, "cannot keep the data of COPY in the server's temporary folder: " +
                     std::generic_category().message(errno));
}

}  // namespace

Spool::Spool() {
  std::string path = std::filesystem::temp_directory_path() / "quern-copy-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) FailToSpool();
  unlink(path.c_str());
}

Spool::~Spool() {
  if (mapped_ != nullptr) munmap(mapped_, size_);
  close(descriptor_);
}

void Spool::Append(std::string_view bytes) {
  constexpr size_t kBufferBytes = size_t{256} << 10;
  pending_ += bytes;
  if (pending_.size() >= kBufferBytes) WritePending();
}

std::string_view Spool::Map() {
  if (size_ == 0) return pending_;
  WritePending();
  void* const mapped = mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (mapped == MAP_FAILED) FailToSpool();
  mapped_ = mapped;
  return {static_cast<const char*>(mapped), size_};
}

void Spool::WritePending() {
  for (std::string_view rest = pending_; !rest.empty();) {
    const ssize_t count = write(descriptor_, rest.data(), rest.size());
    if (count < 0) FailToSpool();
    rest.remove_prefix(count);
  }
  size_ += pending_.size();
  pending_.clear();
}

}  // namespace quern::server
