// Memory for many small strings that die together.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include "base/integer.h"

namespace quern::internal {

// Copies `text` to `to`, and returns `to`. Most strings are so short that calling memcpy costs more
// than the copy.
[[gnu::always_inline]] inline char* CopyBytes(std::string_view text, char* to) {
  const size_t size = text.size();
  const auto copy = [&]<typename Word>(Word, auto... at) {
    (std::memcpy(to + at, text.data() + at, sizeof(Word)), ...);
  };
  if (size > 32) {
    std::memcpy(to, text.data(), size);
  } else if (size >= 8) {
    const size_t last = size - 8;
    copy(uint64_t{}, 0, std::min<size_t>(8, last), std::min<size_t>(16, last), last);
  } else if (size >= 4) {
    copy(uint32_t{}, 0, size - 4);
  } else if (size > 0) {
    copy(char{}, 0, size / 2, size - 1);
  }
  return to;
}

class Arena {
 public:
  // Unaligned and uninitialized.
  char* Allocate(size_t size) {
    if (size > room_) Grow(size);
    room_ -= size;
    next_ += size;
    return next_ - size;
  }

  std::string_view Copy(std::string_view text) {
    if (text.empty()) return {};
    return {CopyBytes(text, Allocate(text.size())), text.size()};
  }

  // Keeps memory that belongs to someone else alive for as long as the arena.
  void Retain(std::shared_ptr<const void> owner) {
    if (owner != nullptr && (owners_.empty() || owners_.back() != owner)) {
      owners_.push_back(std::move(owner));
    }
  }

  // The bytes that the arena has allocated, not counting retained memory.
  size_t bytes() const { return bytes_; }

 private:
  void Grow(size_t least);

  std::vector<std::shared_ptr<const void>> owners_;
  char* next_ = nullptr;
  size_t room_ = 0;
  size_t bytes_ = 0;
};

}  // namespace quern::internal
