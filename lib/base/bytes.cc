#include "base/bytes.h"

#include <xxhash.h>

#include "base/error.h"

namespace quern::internal {

uint64_t Checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

void ByteWriter::Append(std::string_view more) { bytes() += more; }

void ByteWriter::MakeRoom(size_t least) {
  constexpr size_t kMostUnused = 256;
  const size_t written = size();
  bytes_.resize(written + std::max(least, std::min(kMostUnused, bytes_.capacity() - written)));
  unused_ = bytes_.size() - written;
}

uint64_t ByteReader::LongVarint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = Fixed<uint8_t>();
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  Damaged("a number is too long");
}

size_t ByteReader::Count() {
  const uint64_t count = Varint();
  Expect(count <= rest_.size(), "a count is too large");
  return count;
}

void ByteReader::Damaged(std::string_view how) const {
  Fail(ErrorCode::kCorrupt, source_, " is damaged: ", how);
}

}  // namespace quern::internal
