// Accounting for memory that grows with the data: the cache, buffered events, operators' tables.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>

namespace quern::internal {

// Thread-safe. What is taken from a budget is also taken from its parent.
class MemoryBudget {
 public:
  explicit MemoryBudget(size_t limit, MemoryBudget* parent = nullptr)
      : limit_(limit), parent_(parent) {}

  // `reclaim(bytes)` is called when less than `margin` would be left. It should free that many
  // bytes, and return whether it freed any. Set it before the budget is shared.
  void set_reclaimer(std::function<bool(size_t)> reclaim, size_t margin = 0) {
    reclaim_ = std::move(reclaim);
    margin_ = margin;
  }

  // Allocators hold on to freed memory. `trim` is called to return it to the system, when it could
  // otherwise take the process well past the limit. Set it before the budget is shared.
  void set_trimmer(std::function<void()> trim) { trim_ = std::move(trim); }

  bool TryTake(size_t bytes);
  void Release(size_t bytes);

  size_t limit() const { return limit_; }
  size_t used() const { return used_.load(std::memory_order_relaxed); }

 private:
  const size_t limit_;
  MemoryBudget* const parent_;
  std::function<bool(size_t)> reclaim_;
  size_t margin_ = 0;
  std::function<void()> trim_;
  std::atomic<size_t> used_ = 0;
  std::atomic<size_t> released_ = 0;  // Since the last trim.
};

// One user's share of a budget, given back on destruction.
class Reservation {
 public:
  // With no budget, every size is granted.
  explicit Reservation(MemoryBudget* budget) : budget_(budget) {}
  Reservation(Reservation&& other) noexcept
      : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
  ~Reservation() { TryResize(0); }

  // Returns false, and keeps the old size, if the budget is short: the moment to spill.
  bool TryResize(size_t bytes);
  // Throws kLimit instead, saying that `purpose` needs more memory.
  void Resize(size_t bytes, std::string_view purpose);

  size_t bytes() const { return bytes_; }

 private:
  MemoryBudget* budget_;
  size_t bytes_ = 0;
};

}  // namespace quern::internal
