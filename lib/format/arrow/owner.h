// Owns an ArrowSchema, an ArrowArray or an ArrowArrayStream.
#pragma once

#include <utility>

namespace quern::internal {

template <typename Struct>
class ArrowOwner {
 public:
  ArrowOwner() = default;
  // Moves from `given` as the specification says: it is left released.
  explicit ArrowOwner(Struct* given) : held_(*given) { given->release = nullptr; }
  ArrowOwner(ArrowOwner&& other) noexcept : ArrowOwner(&other.held_) {}
  ArrowOwner& operator=(ArrowOwner other) noexcept {
    std::swap(held_, other.held_);
    return *this;
  }
  ~ArrowOwner() {
    if (held_.release != nullptr) held_.release(&held_);
  }

  // Leaves this empty.
  void MoveTo(Struct* out) { *out = std::exchange(held_, {}); }

  bool empty() const { return held_.release == nullptr; }
  Struct* get() { return &held_; }
  Struct* operator->() { return &held_; }
  const Struct& operator*() const { return held_; }

 private:
  Struct held_{};
};

}  // namespace quern::internal
