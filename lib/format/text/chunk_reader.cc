#include "format/text/chunk_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace quern::internal {

int64_t CountLineEnds(std::string_view text, const simd::Kernels& kernels) {
  size_t count = kernels.count_byte(text.data(), text.size(), '\n');
  for (size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    count += at + 1 == text.size() || text[at + 1] != '\n';
  }
  return static_cast<int64_t>(count);
}

ChunkReader::ChunkReader(std::unique_ptr<Input> input, std::string path,
                         const simd::Kernels& kernels, size_t chunk_bytes)
    : input_(std::move(input)),
      path_(std::move(path)),
      kernels_(kernels),
      chunk_bytes_(chunk_bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  ReadMore(chunk_bytes_);
  if (head_.starts_with(kByteOrderMark)) Skip(kByteOrderMark.size());
}

bool ChunkReader::Extend() {
  if (ended_) return false;
  if (head_.size() > kMaxRecordBytes) {
    Fail(ErrorCode::kLimit, path_, " line ", line_, ": the row is longer than the limit of ",
         kMaxRecordBytes >> 20, " MB; is a quote or a bracket left open?");
  }
  // Doubling keeps the search for a long record's end linear.
  ReadMore(std::min(std::max(chunk_bytes_, head_.size()), kMaxRecordBytes + 1 - head_.size()));
  return true;
}

void ChunkReader::Skip(size_t bytes) {
  line_ += CountLineEnds(head_.substr(0, bytes), kernels_);
  head_.remove_prefix(bytes);
}

std::optional<Chunk> ChunkReader::Next(absl::FunctionRef<size_t(std::string_view)> whole_records) {
  if (gave_last_) return std::nullopt;
  if (head_.size() < chunk_bytes_ / 2) Extend();
  size_t size = 0;
  while (!ended_ && (size = whole_records(head_)) == 0) Extend();
  if (ended_) size = head_.size();
  gave_last_ = ended_;
  Chunk chunk{memory_, head_.substr(0, size), line_, !std::exchange(gave_first_, true), ended_};
  Skip(size);
  return chunk;
}

void ChunkReader::ReadMore(size_t bytes) {
  auto memory = std::make_shared_for_overwrite<char[]>(head_.size() + bytes + kTextPadding);
  const size_t kept = head_.copy(memory.get(), head_.size());
  const size_t added = input_->Read(memory.get() + kept, bytes);
  std::memset(memory.get() + kept + added, 0, kTextPadding);
  ended_ = added < bytes;
  head_ = {memory.get(), kept + added};
  memory_ = std::move(memory);
}

}  // namespace quern::internal
