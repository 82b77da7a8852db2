// Cuts a text into chunks of whole records. It is the only part of loading that is not parallel.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string_view>

#include "format/input.h"
#include "simd/kernels.h"

namespace quern::internal {

inline constexpr size_t kChunkBytes = size_t{512} << 10;
inline constexpr size_t kMaxRecordBytes = size_t{64} << 20;
// This many bytes after a chunk or a head can be read.
inline constexpr size_t kTextPadding = 64;

struct Chunk {
  std::shared_ptr<const char[]> memory;
  std::string_view text;
  int64_t first_line = 1;
  bool is_first = false;
  bool is_last = false;
  std::string directives;  // In a log, the earlier # lines that are in effect where it starts.
};

// LF, CR LF and CR each count once.
int64_t CountLineEnds(std::string_view text, const simd::Kernels& kernels);

class ChunkReader {
 public:
  // Drops a byte-order mark.
  ChunkReader(std::unique_ptr<Input> input, std::string path, const simd::Kernels& kernels,
              size_t chunk_bytes);

  // The text that has been read but not yet given out.
  std::string_view head() const { return head_; }
  bool head_is_all() const { return ended_; }
  // Makes the head longer; false at the end. Throws kLimit past the limit of a record.
  bool Extend();
  // Drops the first bytes of the head.
  void Skip(size_t bytes);
  int64_t line() const { return line_; }

  // `whole_records` says how much of a text is whole records. The last chunk is all that is left,
  // and may be empty.
  std::optional<Chunk> Next(absl::FunctionRef<size_t(std::string_view)> whole_records);

  uint64_t stored_bytes_read() const { return input_->stored_bytes_read(); }

 private:
  void ReadMore(size_t bytes);

  std::unique_ptr<Input> input_;
  std::string path_;
  const simd::Kernels& kernels_;
  size_t chunk_bytes_;
  std::shared_ptr<char[]> memory_;
  std::string_view head_;
  int64_t line_ = 1;
  bool ended_ = false;
  bool gave_first_ = false;
  bool gave_last_ = false;
};

}  // namespace quern::internal
