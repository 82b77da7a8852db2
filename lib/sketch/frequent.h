// Frequent items: the commonest values and their counts (Misra and Gries, cutting by the median).
#pragma once

#include <string>
#include <vector>

#include "sketch/sketch.h"

namespace quern::internal {

// Counts up to 3/4 * 2^lg_size items. When there are more, it takes the median count off every
// item and forgets those that have none left; the sum of these cuts bounds every count's error.
class Frequent {
 public:
  static constexpr SketchSizes kSizes = {"the size of a frequent-items sketch", 3, 10, 26};
  static constexpr size_t CapacityAt(int lg_size) { return size_t{3} << (lg_size - 2); }

  struct Item {
    std::string_view text;  // Valid until the sketch changes.
    int64_t count;
  };

  explicit Frequent(int64_t lg_size) : lg_size_(static_cast<uint8_t>(kSizes.Check(lg_size))) {}
  static Frequent Read(std::string_view stored);

  void Add(std::string_view item, int64_t times = 1);
  void Merge(std::string_view stored);
  // Unlike Merge, does not shrink to the size of a smaller sketch. That sketch's larger error then
  // applies only to the values that it has seen.
  void MergeKeepingSize(std::string_view stored);
  void Write(ByteWriter& out) const;

  // Counts are never too low, except that a forgotten item has 0.
  int64_t Count(std::string_view item) const;
  // Commonest first, and then in the order of their bytes.
  std::vector<Item> Top(size_t limit) const;

  bool empty() const { return total_ == 0; }
  size_t Bytes() const {
    return counters_.capacity() * sizeof(Counter) + slots_.capacity() * sizeof(uint32_t) +
           text_.capacity();
  }

 private:
  struct Counter {
    uint64_t hash;
    int64_t count;
    size_t start;  // In text_.
    size_t size;
  };

  std::string_view TextOf(const Counter& counter) const {
    return {text_.data() + counter.start, counter.size};
  }
  size_t SlotFor(std::string_view item, uint64_t hash) const;
  void AddToTotal(int64_t times);
  void Credit(std::string_view item, int64_t times);
  void CutByMedian();
  void Index(size_t slots);

  std::vector<Counter> counters_;
  std::vector<uint32_t> slots_;  // A counter's position plus one, or 0.
  std::string text_;
  int64_t total_ = 0;
  int64_t cut_ = 0;
  uint8_t lg_size_;
};

}  // namespace quern::internal
