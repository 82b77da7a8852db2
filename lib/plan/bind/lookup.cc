#include "plan/bind/lookup.h"

#include <algorithm>
#include <numeric>

#include "column/vector_builder.h"

namespace quern::internal::bind {

struct Lookup::Rows {
  struct Entry {
    uint64_t hash;
    uint32_t row;
  };

  static std::vector<uint64_t> HashesOf(std::span<const Vector> keys, size_t rows) {
    std::vector<uint64_t> hashes(rows);
    for (const Vector& key : keys) HashRows(key, true, hashes.data());
    return hashes;
  }

  // The first row that has the keys of `wanted[row]`, or `count`.
  uint32_t Find(std::span<const Vector> wanted, size_t row, uint64_t hash) const {
    for (auto entry = std::ranges::lower_bound(entries, hash, {}, &Entry::hash);
         entry != entries.end() && entry->hash == hash; ++entry) {
      if (std::ranges::equal(keys, wanted, [&](const Vector& a, const Vector& b) {
            return CompareRows(a, entry->row, b, row) == 0;
          })) {
        return entry->row;
      }
    }
    return count;
  }

  uint32_t count = 0;
  std::vector<Vector> keys;
  std::vector<Vector> values;  // With one more row, of NULLs.
  std::vector<Entry> entries;  // By hash, and then by row.
};

Lookup::Lookup(std::vector<ExprPtr> keys, std::span<const Type> value_types,
               std::span<const Batch> rows)
    : keys_(std::move(keys)) {
  auto kept = std::make_shared<Rows>();
  for (const Batch& batch : rows) kept->count += static_cast<uint32_t>(batch.rows);
  for (size_t c = 0; c < keys_.size() + value_types.size(); ++c) {
    const bool is_key = c < keys_.size();
    VectorBuilder column(is_key ? keys_[c]->type : value_types[c - keys_.size()]);
    for (const Batch& batch : rows) column.Append(batch.columns[c]);
    if (!is_key) column.AddNull();
    (is_key ? kept->keys : kept->values).push_back(column.Finish());
  }
  const std::vector<uint64_t> hashes = Rows::HashesOf(kept->keys, kept->count);
  for (uint32_t row = 0; row < kept->count; ++row) kept->entries.push_back({hashes[row], row});
  std::ranges::stable_sort(kept->entries, {}, &Rows::Entry::hash);
  rows_ = std::move(kept);
}

bool Lookup::empty() const { return rows_->count == 0; }

bool Lookup::Conflicts(size_t value) const {
  const Vector& values = rows_->values[value];
  return std::ranges::any_of(rows_->entries, [&](const Rows::Entry& entry) {
    return CompareRows(values, entry.row, values,
                       rows_->Find(rows_->keys, entry.row, entry.hash)) != 0;
  });
}

ExprPtr Lookup::Value(size_t value) const {
  if (keys_.empty()) return MakeConstant(rows_->values[value].Get(0));
  const auto kernel = [kept = rows_, value](std::span<const Vector> keys, size_t rows,
                                            const Context&) {
    const std::vector<uint64_t> hashes = Rows::HashesOf(keys, rows);
    std::vector<uint32_t> found(rows);
    for (size_t row = 0; row < rows; ++row) found[row] = kept->Find(keys, row, hashes[row]);
    return kept->values[value].Take(found);
  };
  return MakeHostCall({.name = "lookup", .kernel = kernel, .can_fail = false},
                      rows_->values[value].type(), keys_);
}

std::vector<ExprPtr> Lookup::Bounds() const {
  std::vector<ExprPtr> bounds;
  for (size_t c = 0; c < keys_.size() && !empty(); ++c) {
    const Vector& key = rows_->keys[c];
    size_t least = 0;
    size_t greatest = 0;
    for (size_t row = 1; row < key.size(); ++row) {
      if (CompareRows(key, row, key, least) < 0) least = row;
      if (CompareRows(key, row, key, greatest) > 0) greatest = row;
    }
    if (key.IsNull(greatest) || PhysicalOf(key.type()) != Physical::kInt) continue;
    bounds.push_back(MakeCall(">=", {keys_[c], MakeConstant(key.Get(least))}));
    bounds.push_back(MakeCall("<=", {keys_[c], MakeConstant(key.Get(greatest))}));
  }
  return bounds;
}

}  // namespace quern::internal::bind
