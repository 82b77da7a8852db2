// One text file that is being read, and the records of one of its chunks.
#pragma once

#include <deque>

#include "format/text/records.h"

namespace quern::internal {

class TextFile {
 public:
  // Reads what comes before the records. `options` and `names` outlive it.
  TextFile(std::unique_ptr<Input> input, std::string path, const ReadOptions& options,
           ColumnNames& names, const simd::Kernels& kernels, size_t chunk_bytes);

  const std::string& path() const { return path_; }
  const RecordFormat& format() const { return *format_; }
  const simd::Kernels& kernels() const { return kernels_; }
  uint64_t stored_bytes_read() const { return reader_.stored_bytes_read(); }

  // One thread at a time.
  std::optional<Chunk> NextChunk();
  // Gives these chunks again, ahead of the others.
  void PutBack(std::deque<Chunk> chunks) { put_back_ = std::move(chunks); }

 private:
  const std::string path_;
  const simd::Kernels& kernels_;
  ChunkReader reader_;
  std::unique_ptr<RecordFormat> format_;
  std::deque<Chunk> put_back_;
};

class ChunkRecords {
 public:
  ChunkRecords(std::shared_ptr<const TextFile> file, Chunk chunk);

  // False at the end.
  bool Next(Records& out);

  // Must be called for errors in the order of their rows, since it counts lines as it goes.
  RejectedRow Describe(const Records& records, RowError error);

 private:
  const std::shared_ptr<const TextFile> file_;
  const Chunk chunk_;
  const bool is_utf8_;
  const std::unique_ptr<RecordParser> parser_;
  const char* counted_to_;
  int64_t line_;
};

}  // namespace quern::internal
