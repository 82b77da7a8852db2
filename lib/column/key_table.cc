#include "column/key_table.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace quern::internal {
namespace {

// Most keys are short, and a call of memcmp costs more than comparing them.
bool SameKey(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  const auto same_ends = [&]<typename Word>(Word) {
    const auto differ = [&](size_t at) {
      return LoadUnaligned<Word>(a.data() + at) ^ LoadUnaligned<Word>(b.data() + at);
    };
    return (differ(0) | differ(size - sizeof(Word))) == 0;
  };
  if (size > 16 || size < 2) return a == b;
  return size >= 8   ? same_ends(uint64_t{})
         : size >= 4 ? same_ends(uint32_t{})
                     : same_ends(uint16_t{});
}

template <typename T>
bool SameKey(T a, T b) {
  return Equal(a, b);
}

// Adds to `differing` each of `rows` whose value is not that of the key that it was matched with.
void FindDifferingKeys(const Vector& input, const Vector& keys, Rows rows, const uint32_t* ids,
                       std::vector<uint32_t>& differing) {
  WithPhysical(input.type(), [&]<typename T>(T) {
    const T* values = input.values<T>();
    const T* known = keys.values<T>();
    const auto compare = [&](auto value_at) {
      if constexpr (std::is_same_v<T, std::string_view>) {
        for (const uint32_t row : rows) {
          __builtin_prefetch(value_at(row).data());
          __builtin_prefetch(known[ids[row]].data());
        }
      }
      for (const uint32_t row : rows) {
        if (!SameKey(value_at(row), known[ids[row]])) [[unlikely]] {
          differing.push_back(row);
        }
      }
    };
    if (input.nulls() == nullptr && keys.nulls() == nullptr) {
      if (input.is_flat()) return compare([values](uint32_t row) { return values[row]; });
      if (input.is_dictionary()) {
        return compare(
            [values, codes = input.codes()](uint32_t row) { return values[codes[row]]; });
      }
    }
    for (const uint32_t row : rows) {
      const bool null = input.IsNull(row);
      if (null != keys.IsNull(ids[row]) || (!null && !SameKey(input.At<T>(row), known[ids[row]]))) {
        differing.push_back(row);
      }
    }
  });
}

}  // namespace

KeyTable::KeyTable(std::span<const Type> types, Strings strings) : strings_(strings) {
  columns_.reserve(types.size());
  for (const Type type : types) columns_.emplace_back(type);
}

void KeyTable::Reserve(size_t keys) {
  if (2 * keys <= slots_.size()) return;
  if (keys >= kEmpty / 2) Fail(ErrorCode::kLimit, "a hash table holds at most 2 billion keys");
  // While the table is small, it grows in large steps, to rehash less often.
  constexpr size_t kCheapSlots = 1 << 16;
  slots_.assign(std::max(std::bit_ceil(2 * keys), std::min(4 * slots_.size(), kCheapSlots)),
                Slot{});
  for (uint32_t id = 0; id < size(); ++id) {
    size_t at = HomeOf(hashes_[id]);
    while (slots_[at].id != kEmpty) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = {id, TagOf(hashes_[id])};
  }
}

void KeyTable::Find(std::span<const Vector> keys, const uint64_t* hashes, uint32_t* ids) {
  constexpr size_t kPrefetchAhead = 16;
  const size_t rows = keys[0].size();
  Reserve(size() + rows);
  added_.resize(rows);
  matched_.resize(rows);

  // Assume that the first slot with the right tag matches, and verify the keys afterwards.
  Slot* slots = slots_.data();
  const size_t last_slot = slots_.size() - 1;
  const auto first_new = static_cast<uint32_t>(size());
  uint32_t* added_rows = added_.data();
  uint32_t* matched_rows = matched_.data();
  uint32_t added = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    __builtin_prefetch(slots + HomeOf(hashes[std::min(row + kPrefetchAhead, rows - 1)]));
    const uint32_t tag = TagOf(hashes[row]);
    size_t at = HomeOf(hashes[row]);
    while ((slots[at].id != kEmpty) & (slots[at].tag != tag)) at = (at + 1) & last_slot;
    const bool is_new = slots[at].id == kEmpty;
    const uint32_t id = is_new ? first_new + added : slots[at].id;
    slots[at] = {id, tag};
    ids[row] = id;
    added_rows[added] = row;
    matched_rows[row - added] = row;
    added += is_new;
  }

  const Rows new_rows(added_.data(), added);
  hashes_.resize(first_new + added);
  std::ranges::transform(new_rows, hashes_.begin() + first_new,
                         [hashes](uint32_t row) { return hashes[row]; });
  std::vector<uint32_t> differing;
  for (size_t c = 0; c < columns_.size(); ++c) {
    strings_ == Strings::kBorrowed ? columns_[c].Borrow(keys[c], new_rows)
                                   : columns_[c].Append(keys[c], new_rows);
    FindDifferingKeys(keys[c], columns_[c].View(), {matched_.data(), rows - added}, ids, differing);
  }
  for (const uint32_t row : differing) ids[row] = FindOne(keys, row, hashes[row]);
}

void KeyTable::Fill(std::span<const Vector> keys, std::vector<uint64_t> hashes) {
  for (size_t c = 0; c < columns_.size(); ++c) columns_[c].Append(keys[c]);
  hashes_ = std::move(hashes);
  Reserve(size());
}

uint32_t KeyTable::FindOne(std::span<const Vector> keys, uint32_t row, uint64_t hash) {
  const auto is_key = [&](uint32_t id) {
    for (size_t c = 0; c < columns_.size(); ++c) {
      if (CompareRows(keys[c], row, columns_[c].View(), id) != 0) return false;
    }
    return true;
  };
  size_t at = HomeOf(hash);
  for (; slots_[at].id != kEmpty; at = (at + 1) & (slots_.size() - 1)) {
    if (slots_[at].tag == TagOf(hash) && is_key(slots_[at].id)) return slots_[at].id;
  }
  slots_[at] = {static_cast<uint32_t>(size()), TagOf(hash)};
  hashes_.push_back(hash);
  for (size_t c = 0; c < columns_.size(); ++c) columns_[c].Append(keys[c], {&row, 1});
  return slots_[at].id;
}

std::vector<Vector> KeyTable::Keys() const {
  std::vector<Vector> keys;
  keys.reserve(columns_.size());
  for (const VectorBuilder& column : columns_) keys.push_back(column.View());
  return keys;
}

size_t KeyTable::Bytes() const {
  size_t bytes = slots_.size() * sizeof(Slot) + hashes_.capacity() * sizeof(uint64_t);
  for (const VectorBuilder& column : columns_) bytes += column.Bytes();
  return bytes;
}

std::vector<uint64_t> HashKeys(std::span<const Vector> keys) {
  std::vector<uint64_t> hashes(keys[0].size());
  for (size_t c = 0; c < keys.size(); ++c) HashRows(keys[c], /*combine=*/c > 0, hashes.data());
  return hashes;
}

}  // namespace quern::internal
