// Memory for many small strings that die together.
#pragma once

#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

namespace quern::internal {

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
    return {static_cast<char*>(std::memcpy(Allocate(text.size()), text.data(), text.size())),
            text.size()};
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
