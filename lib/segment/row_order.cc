#include "segment/row_order.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/bytes.h"
#include "base/integer.h"

namespace quern::internal {
namespace {

template <typename Code>
uint8_t MarkDescents(const Code* __restrict code, size_t rows, uint8_t* __restrict down) {
  uint8_t any = 0;
  for (size_t r = 1; r < rows; ++r) {
    any |= down[r] = (code[r] < code[r - 1]) | ((code[r] == code[r - 1]) & down[r]);
  }
  return any;
}

// How many of the last columns the rows are in order by. Events arrive by time, which is the last
// column, so this often saves most of the work.
size_t SortedSuffix(std::span<const SortColumn> columns, size_t rows) {
  // Whether each row is below the one before it, by the columns seen so far.
  std::vector<uint8_t> descends(rows);
  size_t sorted = 0;
  for (size_t seen = 1; seen <= columns.size(); ++seen) {
    uint8_t any = 0;
    simd::WithCodes(
        columns[columns.size() - seen].codes,
        [&, down = descends.data()](const auto* code) { any = MarkDescents(code, rows, down); });
    if (any == 0) sorted = seen;
  }
  return sorted;
}

// One pass of a radix sort: calls put(entry, place) for each entry. Returns where each digit ends.
template <typename Entry, typename DigitOf, typename Put>
std::vector<uint32_t> PlaceByDigit(std::span<Entry> entries, size_t digits, DigitOf digit_of,
                                   Put put) {
  std::vector<uint32_t> next(digits);
  for (const Entry& entry : entries) ++next[digit_of(entry)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
  for (const Entry& entry : entries) put(entry, next[digit_of(entry)]++);
  return next;
}

// Sorts rows by keys, from the least significant on. Each row's number shares a word with as much
// of the keys as fits, so that a pass reads memory in order.
class RowSorter {
 public:
  explicit RowSorter(size_t rows) : row_bits_(std::bit_width(rows)), keys_(rows) {
    std::iota(keys_.begin(), keys_.end(), 0);
  }

  void AddKey(const SortColumn& column) {
    const size_t bits = std::bit_width(column.greatest);
    for (size_t done = 0; done < bits;) {
      if (used_ == 64) SortAndStartAnew();
      simd::WithCodes(column.codes, [&, shift = used_](const auto* codes) {
        for (uint64_t& key : keys_) key |= uint64_t{*codes++} >> done << shift;
      });
      const size_t taken = std::min(bits - done, 64 - used_);
      done += taken;
      used_ += taken;
    }
  }

  std::vector<uint32_t> Places() {
    std::vector<uint32_t> places(keys_.size());
    Sort([&](uint32_t row, uint32_t place) { places[row] = place; });
    return places;
  }

 private:
  void SortAndStartAnew() {
    std::vector<uint32_t> order(keys_.size());
    Sort([&](uint32_t row, uint32_t place) { order[place] = row; });
    order_ = std::move(order);
    std::iota(keys_.begin(), keys_.end(), 0);
    used_ = row_bits_;
  }

  template <typename Put>
  void Sort(Put put) {
    const size_t bits = used_ - row_bits_;
    const size_t digit_bits = CeilDiv(bits, CeilDiv(bits, std::clamp<size_t>(row_bits_, 4, 12)));
    const size_t digits = size_t{1} << digit_bits;
    std::vector<uint64_t> spare(digit_bits < bits || !order_.empty() ? keys_.size() : 0);
    if (!order_.empty()) {
      std::ranges::transform(order_, spare.begin(), [&](uint32_t row) { return keys_[row]; });
      keys_.swap(spare);
    }
    for (size_t shift = row_bits_; shift < used_; shift += digit_bits) {
      const auto digit_of = [=](uint64_t key) { return (key >> shift) & (digits - 1); };
      if (shift + digit_bits < used_) {
        PlaceByDigit(std::span(keys_), digits, digit_of,
                     [to = spare.data()](uint64_t key, uint32_t place) { to[place] = key; });
        keys_.swap(spare);
      } else {
        PlaceByDigit(std::span(keys_), digits, digit_of,
                     [&, row_mask = (uint64_t{1} << row_bits_) - 1](uint64_t key, uint32_t place) {
                       put(key & row_mask, place);
                     });
      }
    }
  }

  const size_t row_bits_;
  size_t used_ = row_bits_;  // Of each key's bits.
  std::vector<uint64_t> keys_;
  std::vector<uint32_t> order_;  // By the keys that came before, if any.
};

// Eight bytes from `offset` on, as a number that orders as they do.
uint64_t PrefixAt(std::string_view text, size_t offset) {
  uint64_t prefix = 0;
  if (offset >= text.size()) return 0;
  if (text.size() >= 8) {
    const size_t from = std::min(offset, text.size() - 8);
    prefix = LoadUnaligned<uint64_t>(text.data() + from) >> 8 * (offset - from);
  } else {
    std::memcpy(&prefix, text.data() + offset, text.size() - offset);
  }
  return __builtin_bswap64(prefix);
}

// Sorts by eight bytes at a time, held beside each position, so that no comparison misses the
// cache.
class StringSorter {
 public:
  explicit StringSorter(const StringInterner& strings)
      : strings_(strings), entries_(strings.size()), spare_(strings.size()) {
    for (uint32_t i = 0; i < strings.size(); ++i) entries_[i].position = i;
  }

  std::vector<uint32_t> Order() {
    for (ties_ = {{entries_, 0}}; !ties_.empty();) {
      const Tie tie = ties_.back();
      ties_.pop_back();
      Break(tie);
    }
    spare_ = std::vector<Entry>();
    std::vector<uint32_t> order(entries_.size());
    std::ranges::transform(entries_, order.begin(), [](Entry entry) { return entry.position; });
    return order;
  }

 private:
  struct [[gnu::packed]] Entry {
    uint64_t prefix;
    uint32_t position;
  };
  struct Tie {
    std::span<Entry> entries;
    size_t offset;  // They agree before this.
  };

  void Break(Tie tie) {
    const auto [tied, offset] = tie;
    const auto position_at = [&](size_t i) { return tied[std::min(i, tied.size() - 1)].position; };
    bool any_goes_on = false;
    for (size_t i = 0; i < tied.size(); ++i) {
      strings_.Prefetch(position_at(i + 32));
      __builtin_prefetch(strings_[position_at(i + 8)].data());
      const std::string_view text = strings_[tied[i].position];
      tied[i].prefix = PrefixAt(text, offset);
      any_goes_on |= text.size() > offset;
    }
    if (!any_goes_on) {  // They differ only in how many zeros they end with.
      std::ranges::sort(tied, {}, [&](Entry entry) { return strings_[entry.position].size(); });
      return;
    }
    SortByPrefix(tied);
    for (size_t first = 0, end = 1; first < tied.size(); first = end++) {
      while (end < tied.size() && tied[end].prefix == tied[first].prefix) ++end;
      if (end - first > 1) ties_.push_back({tied.subspan(first, end - first), offset + 8});
    }
  }

  // Counts what comes before each entry. That takes more comparisons than sorting, but no branches.
  void SortFew(std::span<Entry> entries) {
    std::ranges::copy(entries, spare_.begin());
    const Entry* const unsorted = spare_.data();
    for (size_t i = 0; i < entries.size(); ++i) {
      const uint64_t prefix = unsorted[i].prefix;
      size_t place = 0;
      for (size_t j = 0; j < entries.size(); ++j) {
        place += (UInt128{unsorted[j].prefix} << 64 | j) < (UInt128{prefix} << 64 | i);
      }
      entries[place] = unsorted[i];
    }
  }

  // By the first byte in which they differ, and then each part likewise.
  void SortByPrefix(std::span<Entry> entries) {
    constexpr size_t kFewestForRadix = 24;
    if (entries.size() < kFewestForRadix) return SortFew(entries);
    uint64_t least_prefix = ~uint64_t{0};
    uint64_t greatest_prefix = 0;
    for (const Entry entry : entries) {
      least_prefix = std::min(least_prefix, uint64_t{entry.prefix});
      greatest_prefix = std::max(greatest_prefix, uint64_t{entry.prefix});
    }
    const uint64_t differences = least_prefix ^ greatest_prefix;
    if (differences == 0) return;
    const int shift = (63 - std::countl_zero(differences)) / 8 * 8;
    // Text uses few of a byte's values, and they lie close together.
    const auto byte_of = [=](Entry entry) { return static_cast<uint8_t>(entry.prefix >> shift); };
    const uint8_t least = byte_of({least_prefix});
    const std::vector<uint32_t> ends = PlaceByDigit(
        entries, byte_of({greatest_prefix}) - least + 1,
        [=](Entry entry) { return byte_of(entry) - least; },
        [to = spare_.data()](Entry entry, uint32_t place) { to[place] = entry; });
    std::copy_n(spare_.begin(), entries.size(), entries.begin());
    for (uint32_t first = 0; const uint32_t end : ends) {
      if (end - first > 1) SortByPrefix(entries.subspan(first, end - first));
      first = end;
    }
  }

  const StringInterner& strings_;
  std::vector<Entry> entries_;
  std::vector<Entry> spare_;
  std::vector<Tie> ties_;
};

}  // namespace

std::vector<uint32_t> PlacesOfRows(std::span<const SortColumn> columns, size_t rows) {
  const size_t unsorted = columns.size() - SortedSuffix(columns, rows);
  if (unsorted == 0) return {};
  if (unsorted == 1 && columns[0].greatest < std::min<size_t>(rows, 1 << 16)) {
    std::vector<uint32_t> places(rows);
    simd::WithCodes(columns[0].codes, [&](const auto* codes) {
      PlaceByDigit(
          std::span(codes, rows), columns[0].greatest + 1, std::identity(),
          [next = places.data()](auto /*code*/, uint32_t place) mutable { *next++ = place; });
    });
    return places;
  }
  RowSorter sorter(rows);
  for (size_t c = unsorted; c-- > 0;) sorter.AddKey(columns[c]);
  return sorter.Places();
}

std::vector<uint32_t> OrderOfStrings(const StringInterner& strings) {
  return StringSorter(strings).Order();
}

}  // namespace quern::internal
