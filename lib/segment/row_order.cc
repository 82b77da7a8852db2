#include "segment/row_order.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace quern::internal {
namespace {

// How many of the last columns the rows are in order by. Events arrive by time, which is the last
// column, so this often saves most of the work.
size_t SortedSuffix(std::span<const SortColumn> columns, size_t rows) {
  // Whether each row is below the one before it, by the columns seen so far.
  std::vector<uint8_t> descends(rows);
  size_t sorted = 0;
  for (size_t seen = 1; seen <= columns.size(); ++seen) {
    uint8_t any = 0;
    simd::WithCodes(
        columns[columns.size() - seen].codes, [&, down = descends.data()](const auto* code) {
          for (size_t r = 1; r < rows; ++r) {
            any |= down[r] = (code[r] < code[r - 1]) | ((code[r] == code[r - 1]) & down[r]);
          }
        });
    if (any == 0) sorted = seen;
  }
  return sorted;
}

// One pass of a least-significant-digit radix sort.
template <typename DigitOf>
void SortByDigit(std::vector<uint32_t>& order, std::vector<uint32_t>& spare, size_t digits,
                 DigitOf digit_of) {
  std::vector<uint32_t> next(digits + 1);
  for (uint32_t row = 0; row < order.size(); ++row) ++next[digit_of(row) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const uint32_t row : order) spare[next[digit_of(row)]++] = row;
  order.swap(spare);
}

// Eight bytes from `offset` on, as a number that orders as they do.
uint64_t PrefixAt(std::string_view text, size_t offset) {
  uint64_t prefix = 0;
  if (offset + 8 <= text.size()) {
    std::memcpy(&prefix, text.data() + offset, 8);
  } else if (offset < text.size()) {
    std::memcpy(&prefix, text.data() + offset, text.size() - offset);
  }
  return __builtin_bswap64(prefix);
}

}  // namespace

std::vector<uint32_t> OrderOfRows(std::span<const SortColumn> columns, size_t rows) {
  const size_t unsorted = columns.size() - SortedSuffix(columns, rows);
  if (unsorted == 0) return {};
  std::vector<uint32_t> order(rows);
  std::vector<uint32_t> spare(rows);
  std::iota(order.begin(), order.end(), 0);
  const size_t widest_digit = std::clamp<size_t>(std::bit_width(rows), 4, 12);
  for (size_t c = unsorted; c-- > 0;) {
    const size_t bits = std::bit_width(columns[c].greatest);
    const size_t digit_bits = bits == 0 ? 0 : CeilDiv(bits, CeilDiv(bits, widest_digit));
    const size_t digits = size_t{1} << digit_bits;
    for (size_t shift = 0; shift < bits; shift += digit_bits) {
      simd::WithCodes(columns[c].codes, [&](const auto* codes) {
        SortByDigit(order, spare, digits,
                    [=](uint32_t row) { return (uint64_t{codes[row]} >> shift) & (digits - 1); });
      });
    }
  }
  return order;
}

std::vector<uint32_t> OrderOfStrings(std::span<const std::string_view> strings) {
  // Sorts by eight bytes at a time, held beside each position, so that no comparison misses the
  // cache.
  struct Entry {
    uint64_t prefix;
    uint32_t position;
  };
  struct Tie {
    std::span<Entry> entries;
    size_t offset;  // They agree before this.
  };
  std::vector<Entry> entries(strings.size());
  for (uint32_t i = 0; i < strings.size(); ++i) entries[i].position = i;
  std::vector<Tie> ties = {{entries, 0}};
  while (!ties.empty()) {
    const auto [tied, offset] = ties.back();
    ties.pop_back();
    bool any_goes_on = false;
    for (Entry& entry : tied) {
      entry.prefix = PrefixAt(strings[entry.position], offset);
      any_goes_on |= strings[entry.position].size() > offset;
    }
    if (!any_goes_on) {  // They differ only in how many zeros they end with.
      std::ranges::sort(tied, {},
                        [&](const Entry& entry) { return strings[entry.position].size(); });
      continue;
    }
    const auto by_prefix = [](const Entry& a, const Entry& b) { return a.prefix < b.prefix; };
    if (!std::ranges::is_sorted(tied, by_prefix)) std::ranges::sort(tied, by_prefix);
    for (size_t first = 0, end = 1; first < tied.size(); first = end++) {
      while (end < tied.size() && tied[end].prefix == tied[first].prefix) ++end;
      if (end - first > 1) ties.push_back({tied.subspan(first, end - first), offset + 8});
    }
  }
  std::vector<uint32_t> order(entries.size());
  std::transform(entries.begin(), entries.end(), order.begin(),
                 [](const Entry& entry) { return entry.position; });
  return order;
}

}  // namespace quern::internal
