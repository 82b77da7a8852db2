// Writing and reading the fields of stored records. Everything is little-endian.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/arena.h"

namespace quern::internal {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T LoadUnaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

// XXH3, 64 bits.
uint64_t Checksum(std::string_view bytes);

class ByteWriter {
 public:
  ByteWriter() = default;
  ByteWriter(ByteWriter&& other) noexcept : bytes_(std::move(other.bytes())) {}
  ByteWriter& operator=(ByteWriter&& other) noexcept {
    bytes() = std::move(other.bytes());
    return *this;
  }

  template <typename T>
  void Fixed(T value) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::memcpy(Extend(sizeof(T)), &value, sizeof(T));
  }
  // LEB128.
  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) Fixed<uint8_t>(value | 0x80);
    Fixed<uint8_t>(value);
  }
  // Zigzag, then LEB128.
  void Signed(int64_t value) {
    Varint(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
  }
  // A varint length, then the bytes.
  void Text(std::string_view text) {
    Varint(text.size());
    Raw(text);
  }
  void Raw(std::string_view bytes) {
    if (bytes.size() > unused_) return Append(bytes);
    CopyBytes(bytes, Extend(bytes.size()));
  }

  size_t size() const { return bytes_.size() - unused_; }
  // The bytes written so far. The reference is valid until the next write.
  std::string& bytes() {
    bytes_.erase(bytes_.size() - std::exchange(unused_, 0));
    return bytes_;
  }

 private:
  [[gnu::always_inline]] char* Extend(size_t size) {
    if (size > unused_) [[unlikely]]
      MakeRoom(size);
    unused_ -= size;
    return bytes_.data() + bytes_.size() - unused_ - size;
  }
  void Append(std::string_view more);
  void MakeRoom(size_t least);

  // Longer than what has been written, so that writing a small field need not resize the string.
  std::string bytes_;
  size_t unused_ = 0;
};

// Never reads past the end: it throws kCorrupt instead, naming `source`. Both views must outlive
// it.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, std::string_view source) : rest_(bytes), source_(source) {}

  template <typename T>
  T Fixed() {
    return LoadUnaligned<T>(Raw(sizeof(T)).data());
  }
  uint64_t Varint() {
    return rest_.empty() || static_cast<uint8_t>(rest_[0]) >= 0x80 ? LongVarint()
                                                                   : Fixed<uint8_t>();
  }
  int64_t Signed() {
    const uint64_t zigzag = Varint();
    return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }
  // Reads the number of items that follow, and checks it against the bytes left, so that it is safe
  // to allocate for that many.
  size_t Count();
  std::string_view Text() { return Raw(Varint()); }
  std::string_view Raw(size_t size) {
    Expect(size <= rest_.size(), "it ends early");
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  void Expect(bool holds, std::string_view otherwise) const {
    if (!holds) Damaged(otherwise);
  }
  [[noreturn]] void Damaged(std::string_view how) const;

  size_t remaining() const { return rest_.size(); }

 private:
  uint64_t LongVarint();

  std::string_view rest_;
  std::string_view source_;
};

}  // namespace quern::internal
