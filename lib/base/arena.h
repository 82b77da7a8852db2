// Memory for many small strings that die together.
#pragma once

#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include "base/integer.h"

namespace quern::internal {

// Returns `to`. Most strings are short, and a call of memcpy costs more than copying them.
inline char* CopyBytes(std::string_view text, char* to) {
  const size_t size = text.size();
  const auto copy_ends = [&]<typename Word>(Word) {
    std::memcpy(to, text.data(), sizeof(Word));
    std::memcpy(to + size - sizeof(Word), text.data() + size - sizeof(Word), sizeof(Word));
  };
  if (size > 32) {
    std::memcpy(to, text.data(), size);
  } else if (size >= 16) {
    copy_ends(Int128{});
  } else if (size >= 8) {
    copy_ends(uint64_t{});
  } else if (size >= 4) {
    copy_ends(uint32_t{});
  } else if (size > 0) {
    copy_ends(char{});
    to[size / 2] = text[size / 2];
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

  // Of its own; retained memory is not counted.
  size_t bytes() const { return bytes_; }

 private:
  void Grow(size_t least);

  std::vector<std::shared_ptr<const void>> owners_;
  char* next_ = nullptr;
  size_t room_ = 0;
  size_t bytes_ = 0;
};

}  // namespace quern::internal
