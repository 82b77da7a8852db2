// The one seam between a database and its files.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace quern::internal {

// Thread-safe. Names are relative to the database. Failures throw kIo, naming the file.
class Store {
 public:
  virtual ~Store() = default;

  // Fills `out` with `size` bytes. A file that is missing or too short is kCorrupt.
  virtual void Read(const std::string& name, uint64_t offset, size_t size, char* out) = 0;

  // The file as a message should name it.
  virtual std::string Describe(const std::string& name) const = 0;
};

}  // namespace quern::internal
