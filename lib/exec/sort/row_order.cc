// Keys are cut into 64-bit words that order as the values do. Rows are sorted by their first word,
// and only those that tie go on to the next, so most rows never have a second key read.
#include "exec/sort/row_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace quern::internal {
namespace {

class RowSorter {
 public:
  RowSorter(const Batch& batch, std::span<const SortKey> keys, const Context& context,
            size_t wanted)
      : batch_(batch),
        keys_(keys),
        context_(context),
        wanted_(std::min(wanted, batch.rows)),
        entries_(std::make_unique_for_overwrite<Entry[]>(batch.rows)) {
    if (batch.rows >= kLeastForRadix) spare_ = std::make_unique_for_overwrite<Entry[]>(batch.rows);
  }

  std::vector<uint32_t> Sort() {
    for (uint32_t row = 0; row < batch_.rows; ++row) entries_[row].row = row;
    SortFrom({}, {entries_.get(), batch_.rows});
    std::vector<uint32_t> rows(wanted_);
    for (size_t i = 0; i < wanted_; ++i) rows[i] = entries_[i].row;
    return rows;
  }

  void SortRanges(std::span<const RowRange> ranges, std::span<uint32_t> rows) {
    for (const auto [begin, end] : ranges) {
      for (size_t i = begin; i < end; ++i) entries_[i].row = rows[i];
      SortFrom({}, {entries_.get() + begin, end - begin});
      for (size_t i = begin; i < end; ++i) rows[i] = entries_[i].row;
    }
  }

  template <typename T>
  static uint64_t LeadingWordOf(T value) {
    if constexpr (std::is_same_v<T, Int128>) {
      return WordOf(static_cast<int64_t>(std::clamp<Int128>(value, INT64_MIN, INT64_MAX)), 1);
    }
    return WordOf(value, 1);
  }

 private:
  static constexpr size_t kLeastForWords = 4;
  static constexpr size_t kLeastForRadix = 128;
  static constexpr size_t kLeastForThreads = 1 << 16;
  static constexpr size_t kMostWords = 24;  // Bounds the recursion, however long the keys are.
  static constexpr size_t kBytesPerWord = 7;
  static constexpr uint64_t kSignBit = uint64_t{1} << 63;

  struct Entry {
    uint64_t word;
    uint32_t row;
  };
  using Entries = std::span<Entry>;

  // Which word: part 0 of a key says whether it is NULL, and the others hold its value.
  struct Place {
    size_t key = 0;
    size_t part = 0;
    size_t words_before = 0;
  };

  const Vector& ColumnAt(Place place) const { return batch_.columns[keys_[place.key].column]; }
  size_t StartOf(Entries entries) const { return entries.data() - entries_.get(); }

  // Of entries that tie before `place`, and are in the order of their rows.
  void SortFrom(Place place, Entries entries) {
    if (entries.size() < 2 || place.key == keys_.size() || StartOf(entries) >= wanted_) return;
    if (entries.size() < kLeastForWords || place.words_before == kMostWords) {
      std::sort(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) {
        const int order = CompareByKeys(keys_.subspan(place.key), batch_, a.row, batch_, b.row);
        return order != 0 ? order < 0 : a.row < b.row;
      });
      return;
    }
    if (place.part == 0 && ColumnAt(place).nulls() == nullptr) place.part = 1;
    LoadWords(place, entries);
    SortByWords(place, entries);
  }

  void LoadWords(Place place, Entries entries) const {
    const Vector& column = ColumnAt(place);
    const SortKey& key = keys_[place.key];
    if (place.part == 0) {
      for (Entry& entry : entries) entry.word = (column.nulls()[entry.row] != 0) != key.nulls_first;
      return;
    }
    const uint64_t flip = key.descending ? ~uint64_t{0} : 0;
    WithPhysical(column.type(), [&]<typename T>(T) {
      const T* values = column.values<T>();
      for (Entry& entry : entries) entry.word = WordOf(values[entry.row], place.part) ^ flip;
    });
  }

  static uint64_t WordOf(int64_t value, size_t /*part*/) { return value ^ kSignBit; }
  static uint64_t WordOf(double value, size_t part) {
    return WordOf(OrderedBits(value + 0.0), part);
  }
  static uint64_t WordOf(Int128 value, size_t part) {
    return part == 1 ? static_cast<uint64_t>(value >> 64) ^ kSignBit : static_cast<uint64_t>(value);
  }
  // Seven bytes, and then how many there are: eight if more follow.
  static uint64_t WordOf(std::string_view value, size_t part) {
    value.remove_prefix((part - 1) * kBytesPerWord);
    uint64_t bytes = 0;
    if (value.size() >= sizeof(bytes)) {
      return (__builtin_bswap64(LoadUnaligned<uint64_t>(value.data())) & ~uint64_t{0xFF}) | 8;
    }
    if (!value.empty()) std::memcpy(&bytes, value.data(), value.size());
    return __builtin_bswap64(bytes) | value.size();
  }

  void SortByWords(Place place, Entries entries) {
    if (entries.size() < 2 || StartOf(entries) >= wanted_) return;
    uint64_t least = entries[0].word;
    uint64_t most = least;
    for (const Entry& entry : entries) {
      least = std::min(least, entry.word);
      most = std::max(most, entry.word);
    }
    if (least == most) return SortTies(place, entries);
    if (entries.size() >= kLeastForRadix) return SortByDigit(place, entries, least, most);
    std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
      return a.word != b.word ? a.word < b.word : a.row < b.row;
    });
    for (size_t first = 0, end = 0; first < entries.size(); first = end) {
      while (end < entries.size() && entries[end].word == entries[first].word) ++end;
      if (end - first > 1) SortTies(place, entries.subspan(first, end - first));
    }
  }

  // One stable pass over the highest eight bits in which the words differ.
  void SortByDigit(Place place, Entries entries, uint64_t least, uint64_t most) {
    const int shift = std::max(0, 56 - std::countl_zero(most - least));
    const auto digit_of = [&](uint64_t word) { return (word - least) >> shift; };
    const size_t digits = digit_of(most) + 1;
    std::vector<uint32_t> ends(digits + 1);
    for (const Entry& entry : entries) ++ends[digit_of(entry.word) + 1];
    for (size_t digit = 1; digit < digits; ++digit) ends[digit] += ends[digit - 1];
    Entry* spare = spare_.get() + StartOf(entries);
    for (const Entry& entry : entries) spare[ends[digit_of(entry.word)]++] = entry;
    std::copy_n(spare, entries.size(), entries.data());

    const auto sort_digit = [&](size_t digit) {
      const size_t first = digit == 0 ? 0 : ends[digit - 1];
      SortByWords(place, entries.subspan(first, ends[digit] - first));
    };
    if (entries.size() >= kLeastForThreads) return context_.ForEach(digits, sort_digit);
    for (size_t digit = 0; digit < digits; ++digit) sort_digit(digit);
  }

  void SortTies(Place place, Entries ties) {
    const bool has_more = HasMoreParts(place, ties[0].row);
    SortFrom({.key = has_more ? place.key : place.key + 1,
              .part = has_more ? place.part + 1 : 0,
              .words_before = place.words_before + 1},
             ties);
  }

  bool HasMoreParts(Place place, uint32_t row) const {
    const Vector& column = ColumnAt(place);
    if (place.part == 0) return !column.IsNull(row);
    if (PhysicalOf(column.type()) == Physical::kBytes) {
      return column.At<std::string_view>(row).size() > place.part * kBytesPerWord;
    }
    return place.part * sizeof(uint64_t) < WidthOf(column.type());
  }

  const Batch& batch_;
  const std::span<const SortKey> keys_;
  const Context& context_;
  const size_t wanted_;
  std::unique_ptr<Entry[]> entries_;
  std::unique_ptr<Entry[]> spare_;
};

}  // namespace

int CompareByKey(const SortKey& key, const Vector& a, size_t a_row, const Vector& b, size_t b_row) {
  const int order = CompareRows(a, a_row, b, b_row);
  const bool reversed = a.IsNull(a_row) || b.IsNull(b_row) ? key.nulls_first : key.descending;
  return reversed ? (order < 0) - (order > 0) : order;
}

int CompareByKeys(std::span<const SortKey> keys, const Batch& a, size_t a_row, const Batch& b,
                  size_t b_row) {
  for (const SortKey& key : keys) {
    const int order = CompareByKey(key, a.columns[key.column], a_row, b.columns[key.column], b_row);
    if (order != 0) return order;
  }
  return 0;
}

std::vector<uint32_t> OrderRows(const Batch& batch, std::span<const SortKey> keys,
                                const Context& context, size_t wanted) {
  return RowSorter(batch, keys, context, wanted).Sort();
}

void SortRanges(const Batch& batch, std::span<const SortKey> keys, std::span<const RowRange> ranges,
                std::span<uint32_t> rows, const Context& context) {
  RowSorter(batch, keys, context, SIZE_MAX).SortRanges(ranges, rows);
}

std::vector<uint64_t> LeadingWords(const Vector& column, const SortKey& key) {
  const Vector flat = column.Flatten();
  std::vector<uint64_t> words(flat.size());
  WithPhysical(flat.type(), [&]<typename T>(T) {
    std::transform(flat.values<T>(), flat.values<T>() + flat.size(), words.begin(),
                   [flip = key.descending ? ~uint64_t{0} : 0](T value) {
                     return RowSorter::LeadingWordOf(value) ^ flip;
                   });
  });
  for (size_t row = 0; flat.nulls() != nullptr && row < flat.size(); ++row) {
    if (flat.IsNull(row)) words[row] = key.nulls_first ? 0 : UINT64_MAX;
  }
  return words;
}

void AddPieceColumn(Batch& batch) {
  const auto ordered = static_cast<int64_t>(batch.piece ^ uint64_t{1} << 63);
  batch.columns.push_back(Vector::Constant(Datum::BigInt(ordered), batch.rows));
}

}  // namespace quern::internal
