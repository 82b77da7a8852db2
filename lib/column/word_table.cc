#include "column/word_table.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.h"

namespace quern::internal {
namespace {

constexpr size_t kSmallTable = 512;
constexpr size_t kSlotsAhead = 32;  // How far ahead a probe asks for its cache line.

}  // namespace

void WordTable::Reserve(size_t words) {
  // While the table fits the processor's cache it is kept sparse, and grows in long steps.
  constexpr size_t kCheapSlots = 1 << 16;
  const size_t wanted = 2 * words + std::min(2 * words, kCheapSlots);
  if (wanted <= slots_.size()) return;
  if (words >= kAbsent / 4) Fail(ErrorCode::kLimit, "a hash table holds at most a billion keys");
  slots_.assign(
      std::max({std::bit_ceil(wanted), std::min(4 * slots_.size(), 4 * kCheapSlots), size_t{64}}),
      kAbsent);
  shift_ = 64 - std::countr_zero(slots_.size());
  words_.reserve(words);
  const size_t last_slot = slots_.size() - 1;
  uint32_t* const slots = slots_.data();
  const std::span<const uint64_t> known = words_;
  const int shift = shift_;
  for (uint32_t id = 0; id < known.size(); ++id) {
    __builtin_prefetch(slots + HomeOf(known[std::min(id + kSlotsAhead, known.size() - 1)], shift));
    size_t at = HomeOf(known[id], shift);
    while (slots[at] != kAbsent) at = (at + 1) & last_slot;
    slots[at] = id;
  }
}

void WordTable::Assign(std::span<const uint64_t> words) {
  words_.assign(words.begin(), words.end());
  slots_.clear();
  Reserve(size());
}

size_t WordTable::FindAtHome(std::span<const uint64_t> words, uint32_t* ids) {
  const uint32_t* const slots = slots_.data();
  uint32_t* const places = places_.data();
  uint32_t* const open = open_rows_.data();
  const int shift = shift_;
  // The pass does not pay if most of the last batch's words were new.
  if (size() == 0 || new_count_ > words.size() / 2) {
    std::ranges::transform(words, places, [shift](uint64_t word) { return HomeOf(word, shift); });
    std::iota(open, open + words.size(), 0);
    return words.size();
  }
  const auto last_id = static_cast<uint32_t>(size() - 1);
#pragma GCC unroll 4
  for (size_t row = 0; row < words.size(); ++row) {
    ids[row] = std::min(slots[HomeOf(words[row], shift)], last_id);
  }
  const uint64_t* const known = words_.data();
  size_t left = 0;
#pragma GCC unroll 4
  for (uint32_t row = 0; row < words.size(); ++row) {
    open[left] = row;
    left += known[ids[row]] != words[row] ? 1 : 0;
  }
  for (size_t i = 0; i < left; ++i) places[i] = HomeOf(words[open[i]], shift);
  return left;
}

size_t WordTable::Probe(const uint64_t* words, size_t count, uint32_t* ids) {
  uint32_t* const slots = slots_.data();
  uint32_t* const places = places_.data();
  uint32_t* const open = open_rows_.data();
  uint32_t* const new_rows = new_rows_.data() + new_count_;
  const auto first_new = static_cast<uint32_t>(size());
  uint32_t added = 0;
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(slots + places[i + kSlotsAhead]);
    const uint32_t row = open[i];
    const uint32_t held = slots[places[i]];
    // An empty slot holds the greatest number, so this takes the new one only there.
    ids[row] = slots[places[i]] = std::min(held, first_new + added);
    new_rows[added] = row;
    added += held == kAbsent ? 1 : 0;
  }
  words_.resize(first_new + added);
  uint64_t* const known = words_.data();
  for (uint32_t i = 0; i < added; ++i) known[first_new + i] = words[new_rows[i]];
  new_count_ += added;

  const auto last_slot = static_cast<uint32_t>(slots_.size() - 1);
  size_t left = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint32_t row = open[left] = open[i];
    places[left] = (places[i] + 1) & last_slot;
    left += known[ids[row]] != words[row] ? 1 : 0;
  }
  return left;
}

std::span<const uint32_t> WordTable::InsertInOrder(std::span<const uint64_t> words, uint32_t* ids) {
  new_rows_.clear();
  new_rows_.reserve(words.size());
  words_.reserve(size() + words.size());
  for (uint32_t row = 0; row < words.size(); ++row) {
    size_t at = HomeOf(words[row]);
    while (slots_[at] != kAbsent && words_[slots_[at]] != words[row])
      at = (at + 1) & (slots_.size() - 1);
    if (slots_[at] == kAbsent) {
      slots_[at] = size();
      words_.push_back(words[row]);
      new_rows_.push_back(row);
    }
    ids[row] = slots_[at];
  }
  return new_rows_;
}

std::span<const uint32_t> WordTable::Insert(std::span<const uint64_t> words, uint32_t* ids) {
  const size_t rows = words.size();
  Reserve(size() + rows);
  if (size() + rows <= kSmallTable) return InsertInOrder(words, ids);
  new_rows_.resize(std::max(new_rows_.size(), rows + 1));
  if (open_rows_.size() <= rows) {
    places_.resize(rows + kSlotsAhead);
    open_rows_.resize(rows + 1);
  }
  size_t left = FindAtHome(words, ids);
  new_count_ = 0;
  while (left > 0) left = Probe(words.data(), left, ids);
  return {new_rows_.data(), new_count_};
}

void WordTable::Find(std::span<const uint64_t> words, uint32_t* ids) const {
  const size_t rows = words.size();
  if (words_.empty()) return std::fill(ids, ids + rows, kAbsent);
  std::vector<uint32_t> open(rows);
  std::iota(open.begin(), open.end(), 0);
  const size_t last_slot = slots_.size() - 1;
  const auto last_id = static_cast<uint32_t>(size() - 1);
  for (size_t distance = 0, count = rows; count > 0; ++distance) {
    for (const uint32_t row : std::span(open).first(count)) {
      ids[row] = slots_[(HomeOf(words[row]) + distance) & last_slot];
    }
    size_t left = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint32_t row = open[left] = open[i];
      const bool differs = words_[std::min(ids[row], last_id)] != words[row];
      left += static_cast<size_t>(differs) & static_cast<size_t>(ids[row] != kAbsent);
    }
    count = left;
  }
}

}  // namespace quern::internal
