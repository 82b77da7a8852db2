// The bytes of a user's file, decompressed and in UTF-8.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "format/file_patterns.h"

namespace quern::internal {

class MemoryBudget;

class Input {
 public:
  virtual ~Input() = default;
  // Fills `out`, short of `size` only at the end. A file that is cut off or damaged is kData.
  virtual size_t Read(char* out, size_t size) = 0;
  // How much of the file, as it is stored, has been read.
  virtual uint64_t stored_bytes_read() const = 0;
};

// Thread-safe. It fills `out`, or throws.
using ReadAt = std::function<void(uint64_t offset, size_t size, char* out)>;

struct InputFile {
  std::string path;
  uint64_t bytes = 0;
  bool is_pipe = false;
  ReadAt read_remote;  // Set if `path` is not a local file.
};

// The file of this name, or else those that match it as a glob, by name. At least one.
std::vector<InputFile> FindFiles(const std::string& pattern, FolderUse folders);

// The bytes as they are stored. The file is not a pipe.
ReadAt OpenForRandomReads(const InputFile& file);

// `encoding` is a name that iconv knows, or empty to leave the bytes as they are.
// The window of a zstd file counts against `memory`, which may be null.
std::unique_ptr<Input> OpenInput(const InputFile& file, const std::string& encoding,
                                 MemoryBudget* memory);
// `text` must outlive the result.
std::unique_ptr<Input> InputOf(std::string_view text);

}  // namespace quern::internal
