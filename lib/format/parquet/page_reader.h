// The pages of one column chunk, verified and decompressed.
#pragma once

#include "format/parquet/codecs.h"
#include "format/parquet/file.h"

namespace quern::internal::parquet {

// What the readers of one thread share.
struct ReadContext {
  MemoryBudget* memory = nullptr;
  // How much of a chunk to read at once from a file on S3.
  size_t remote_read_bytes = 0;
  Decompressor decompressor;
};

struct Page {
  PageHeader header;
  std::string_view bytes;  // Followed by kDecoderSlack more.
  std::shared_ptr<const void> owner;
};

// It holds a page at a time, so a row group need not fit into memory.
class PageReader {
 public:
  // The arguments outlive it.
  PageReader(const File& file, const ColumnChunk& chunk, ReadContext& context);

  // The next dictionary or data page. The caller knows by their values when there are no more.
  Page Next();

 private:
  PageHeader NextHeader();
  // At least `size` bytes from `position_` on, which are valid until the next call.
  std::string_view Fetch(size_t size);

  const File& file_;
  const Codec codec_;
  ReadContext& context_;
  uint64_t position_;
  uint64_t chunk_end_;

  std::unique_ptr<char[]> buffer_;
  size_t buffer_size_ = 0;
  std::string_view fetched_;  // The part of the buffer from `position_` on.
  Reservation buffer_memory_;
  Reservation page_memory_;
};

}  // namespace quern::internal::parquet
