// A set of hashes, none of them 0. The first few need no allocation, since most rows of a rollup
// see only a few values.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "sketch/sort.h"

namespace quern::internal {

template <typename T>
class HashSet {
 public:
  HashSet() = default;
  HashSet(const HashSet& other) : few_(other.few_), size_(other.size_), capacity_(other.capacity_) {
    if (other.many_ == nullptr) return;
    many_ = std::make_unique<T[]>(capacity_);
    std::copy_n(other.many_.get(), capacity_, many_.get());
  }
  HashSet(HashSet&&) noexcept = default;
  HashSet& operator=(HashSet other) noexcept {
    few_ = other.few_;
    many_ = std::move(other.many_);
    size_ = other.size_;
    capacity_ = other.capacity_;
    return *this;
  }
  ~HashSet() = default;

  size_t size() const { return size_; }
  size_t Bytes() const { return many_ == nullptr ? 0 : capacity_ * sizeof(T); }

  bool Contains(T hash) const { return Slots()[SlotFor(hash)] == hash; }

  // The slot at which probing for this hash starts.
  const T* PlaceOf(T hash) const { return Slots() + HomeOf(hash); }

  void Insert(T hash) {
    T& slot = (many_ == nullptr ? few_.data() : many_.get())[SlotFor(hash)];
    if (slot == hash) return;
    slot = hash;
    if (++size_ > Room()) Reserve(size_ < 256 ? 2 * size_ : size_);
  }

  void Reserve(size_t size) {
    if (size <= Room()) return;
    HashSet larger;
    larger.capacity_ = static_cast<uint32_t>(std::bit_ceil(2 * size));
    larger.many_ = std::make_unique<T[]>(larger.capacity_);
    larger.size_ = size_;
    ForEach([&larger](T hash) { larger.many_[larger.SlotFor(hash)] = hash; });
    *this = std::move(larger);
  }

  template <typename Visit>
  void ForEach(Visit visit) const {
    const T* slots = Slots();
    for (size_t i = 0; i < capacity_; ++i) {
      if (slots[i] != 0) visit(slots[i]);
    }
  }

  std::vector<T> Values() const {
    std::vector<T> values(size_ + 1);
    Gather(values.data());
    values.pop_back();
    return values;
  }

  // Appends the hashes in ascending order.
  void WriteSorted(ByteWriter& out) const {
    std::array<T, 64> near;
    std::vector<T> far(size_ < near.size() ? 0 : size_ + 1);
    T* values = far.empty() ? near.data() : far.data();
    Gather(values);
    SortNumbers<T>({values, size_});
    out.Raw({reinterpret_cast<const char*>(values), size_ * sizeof(T)});
  }

 private:
  static constexpr uint32_t kFew = 32 / sizeof(T);

  size_t Room() const { return many_ == nullptr ? kFew - 1 : capacity_ / 2; }
  const T* Slots() const { return many_ == nullptr ? few_.data() : many_.get(); }

  // Scrambled again, since the hashes in a stored sketch need not be random.
  size_t HomeOf(T hash) const {
    return (hash * uint64_t{0x9e3779b97f4a7c15} >> 32) * capacity_ >> 32;
  }

  size_t SlotFor(T hash) const {
    const T* slots = Slots();
    size_t i = HomeOf(hash);
    while (slots[i] != hash && slots[i] != 0) i = (i + 1) & (capacity_ - 1);
    return i;
  }

  // Branch-free, and so it writes one entry past the last.
  void Gather(T* out) const {
    const T* slots = Slots();
    for (size_t i = 0; i < capacity_; ++i) {
      *out = slots[i];
      out += slots[i] != 0;
    }
  }

  std::array<T, kFew> few_{};
  std::unique_ptr<T[]> many_;
  uint32_t size_ = 0;
  uint32_t capacity_ = kFew;
};

}  // namespace quern::internal
