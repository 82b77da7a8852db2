#include "format/parquet/page_reader.h"

#include "format/parquet/errors.h"
#include "format/parquet/integer_encodings.h"

namespace quern::internal::parquet {
namespace {

constexpr size_t kLocalReadBytes = 64 << 10;
// A header is some tens of bytes, unless it has long strings as statistics.
constexpr size_t kUsualHeaderBytes = 256;
constexpr size_t kMaxHeaderBytes = 16 << 20;

// Writers differ in whether they give the dictionary's offset, or point to it as the first page.
uint64_t FirstPageOf(const ColumnChunk& chunk) {
  const bool is_given = chunk.dictionary_offset >= kMagic.size();
  return is_given ? std::min(chunk.dictionary_offset, chunk.data_offset) : chunk.data_offset;
}

}  // namespace

PageReader::PageReader(const File& file, const ColumnChunk& chunk, ReadContext& context)
    : file_(file),
      codec_(chunk.codec),
      context_(context),
      position_(FirstPageOf(chunk)),
      chunk_end_(std::min(position_ + chunk.compressed_bytes, file.footer_offset())),
      buffer_memory_(context.memory),
      page_memory_(context.memory) {
  if (chunk.is_encrypted) {
    Fail(ErrorCode::kUnsupported, "it is encrypted; decrypt the file, or leave the column out");
  }
  if (chunk.is_in_other_file) {
    Fail(ErrorCode::kUnsupported, "this file only lists others, which have the rows; read those");
  }
  ExpectIn("the footer", position_ >= kMagic.size() && position_ < file.footer_offset(),
           "the column's pages lie outside the file");
}

// Early writers gave too small a size for a chunk, so its last page may end beyond that.
std::string_view PageReader::Fetch(size_t size) {
  if (size <= fetched_.size()) return fetched_;
  ExpectIn("a page", size <= file_.footer_offset() - position_, "it runs into the footer");
  const size_t ahead = file_.is_remote() ? context_.remote_read_bytes : kLocalReadBytes;
  const size_t wanted = std::max<uint64_t>(
      size, std::min(size + ahead, chunk_end_ - std::min(chunk_end_, position_)));
  if (wanted > buffer_size_) {
    buffer_memory_.Resize(wanted, "a page");
    auto larger = std::make_unique_for_overwrite<char[]>(wanted);
    fetched_.copy(larger.get(), fetched_.size());
    buffer_ = std::move(larger);
    buffer_size_ = wanted;
  } else if (!fetched_.empty()) {
    std::memmove(buffer_.get(), fetched_.data(), fetched_.size());
  }
  file_.Read(position_ + fetched_.size(), wanted - fetched_.size(), &buffer_[fetched_.size()]);
  return fetched_ = {buffer_.get(), wanted};
}

// Only parsing tells a header's size, so one that seems damaged is tried again with more bytes.
PageHeader PageReader::NextHeader() {
  ExpectIn("a column chunk", position_ < chunk_end_, "it has fewer values than the footer says");
  const size_t most = std::min<uint64_t>(kMaxHeaderBytes, file_.footer_offset() - position_);
  for (size_t size = std::min<uint64_t>(kUsualHeaderBytes, chunk_end_ - position_);;
       size = std::min(4 * fetched_.size(), most)) {
    std::string_view rest = Fetch(size);
    try {
      const PageHeader header = TakePageHeader(rest);
      position_ += fetched_.size() - rest.size();
      fetched_ = rest;
      return header;
    } catch (const Error&) {
      if (fetched_.size() >= most) throw;
    }
  }
}

Page PageReader::Next() {
  for (;;) {
    const PageHeader header = NextHeader();
    std::string_view stored = Fetch(header.compressed_bytes).substr(0, header.compressed_bytes);
    fetched_.remove_prefix(stored.size());
    position_ += stored.size();
    if (header.type != PageType::kDictionary && header.type != PageType::kData &&
        header.type != PageType::kDataV2) {
      continue;
    }
    ExpectIn("a page", !header.checksum || *header.checksum == PageChecksum(stored),
             "its checksum is wrong");

    const size_t size = header.uncompressed_bytes;
    const size_t level_bytes = header.repetition_bytes + header.definition_bytes;
    ExpectIn("a page", level_bytes <= std::min(size, stored.size()), "its levels are too long");
    page_memory_.Resize(size, "a page");
    const auto bytes = std::make_shared_for_overwrite<char[]>(size + kDecoderSlack);
    stored.remove_prefix(stored.copy(bytes.get(), level_bytes));
    // Before version 3, Arrow said of compressed pages that they were not.
    const bool is_compressed = header.is_compressed || header.compressed_bytes != size;
    context_.decompressor.Decompress(is_compressed ? codec_ : Codec::kNone, stored,
                                     {bytes.get() + level_bytes, size - level_bytes});
    std::memset(bytes.get() + size, 0, kDecoderSlack);
    if (fetched_.empty()) {  // Some writers make one page of a whole chunk, which may be large.
      fetched_ = {};
      buffer_ = nullptr;
      buffer_memory_.TryResize(buffer_size_ = 0);
    }
    return {header, {bytes.get(), size}, bytes};
  }
}

}  // namespace quern::internal::parquet
