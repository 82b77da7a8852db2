#include "column/key_table.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace quern::internal {
namespace {

constexpr uint32_t kAbsentKey = WordTable::kAbsent;

// Odd steps visit every word before they come back to one.
uint64_t NextHash(uint64_t hash) { return hash + 0x9e3779b97f4a7c15; }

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
  if (size > 16 || size < 2) return a.data() == b.data() || a == b;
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
  hashes_.Reserve(keys);
  for (VectorBuilder& column : columns_) column.Reserve(keys);
}

void KeyTable::AppendKeys(std::span<const Vector> keys, Rows rows) {
  for (size_t c = 0; c < columns_.size(); ++c) {
    strings_ == Strings::kBorrowed ? columns_[c].Borrow(keys[c], rows)
                                   : columns_[c].Append(keys[c], rows);
  }
}

std::vector<uint32_t> KeyTable::CollidingRows(std::span<const Vector> keys, Rows rows,
                                              const uint32_t* ids) const {
  std::vector<uint32_t> colliding;
  for (size_t c = 0; c < columns_.size() && !rows.empty(); ++c) {
    FindDifferingKeys(keys[c], columns_[c].View(), rows, ids, colliding);
  }
  std::ranges::sort(colliding);
  colliding.erase(std::unique(colliding.begin(), colliding.end()), colliding.end());
  return colliding;
}

void KeyTable::Insert(std::span<const Vector> keys, const uint64_t* hashes, uint32_t* ids) {
  const size_t rows = keys[0].size();
  const auto first_new = static_cast<uint32_t>(size());
  const Rows new_rows = hashes_.Insert({hashes, rows}, ids);
  AppendKeys(keys, new_rows);
  if (new_rows.size() == rows) return;

  // A row that brought its key need not be compared with it.
  known_rows_.resize(rows);
  size_t count = 0;
  for (const uint32_t row : new_rows) ids[row] = kAbsentKey;
  for (uint32_t row = 0; row < rows; ++row) {
    known_rows_[count] = row;
    count += ids[row] != kAbsentKey ? 1 : 0;
  }
  for (uint32_t i = 0; i < new_rows.size(); ++i) ids[new_rows[i]] = first_new + i;

  for (const uint32_t row : CollidingRows(keys, {known_rows_.data(), count}, ids)) {
    uint64_t hash = hashes[row];
    do {
      hash = NextHash(hash);
      if (!hashes_.Insert({&hash, 1}, &ids[row]).empty()) AppendKeys(keys, {&row, 1});
    } while (!CollidingRows(keys, {&row, 1}, ids).empty());
  }
}

void KeyTable::LookUp(std::span<const Vector> keys, const uint64_t* hashes, uint32_t* ids) const {
  const size_t rows = keys[0].size();
  hashes_.Find({hashes, rows}, ids);
  std::vector<uint32_t> found(rows);
  size_t count = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    found[count] = row;
    count += ids[row] != kAbsentKey ? 1 : 0;
  }
  for (const uint32_t row : CollidingRows(keys, {found.data(), count}, ids)) {
    uint64_t hash = hashes[row];
    do {
      hash = NextHash(hash);
      hashes_.Find({&hash, 1}, &ids[row]);
    } while (ids[row] != kAbsentKey && !CollidingRows(keys, {&row, 1}, ids).empty());
  }
}

void KeyTable::Fill(std::span<const Vector> keys, std::vector<uint64_t> hashes) {
  for (size_t c = 0; c < columns_.size(); ++c) columns_[c].Append(keys[c]);
  std::vector<uint32_t> ids(hashes.size());
  WordTable taken;
  if (taken.Insert(hashes, ids.data()).size() < hashes.size()) {
    taken = WordTable();
    for (uint64_t& hash : hashes) {
      while (taken.Insert({&hash, 1}, ids.data()).empty()) hash = NextHash(hash);
    }
  }
  hashes_.Assign(hashes);
}

std::vector<Vector> KeyTable::Keys() const {
  std::vector<Vector> keys;
  keys.reserve(columns_.size());
  for (const VectorBuilder& column : columns_) keys.push_back(column.View());
  return keys;
}

size_t KeyTable::Bytes() const {
  size_t bytes = hashes_.Bytes();
  for (const VectorBuilder& column : columns_) bytes += column.Bytes();
  return bytes;
}

std::vector<uint64_t> HashKeys(std::span<const Vector> keys) {
  std::vector<uint64_t> hashes(keys[0].size());
  for (size_t c = 0; c < keys.size(); ++c) HashRows(keys[c], /*combine=*/c > 0, hashes.data());
  return hashes;
}

}  // namespace quern::internal
