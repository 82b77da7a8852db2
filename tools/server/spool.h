// Bytes that are gathered in a temporary file, and then read as one piece of memory.
#pragma once

#include <string>
#include <string_view>

namespace quern::server {

// The file is in TMPDIR and has no name, so not even a crash leaves it behind.
class Spool {
 public:
  Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  void Append(std::string_view bytes);
  // Call it once, at the end. The bytes live as long as the spool.
  std::string_view Map();

 private:
  void WritePending();

  int descriptor_;
  std::string pending_;
  size_t size_ = 0;
  void* mapped_ = nullptr;
};

}  // namespace quern::server
