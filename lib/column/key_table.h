// Numbers the distinct rows of some columns.
#pragma once

#include "column/vector_builder.h"
#include "column/word_table.h"

namespace quern::internal {

// NULL equals NULL. A row is found by its hash alone, and the keys are then compared column by
// column for the whole batch, so that types are dispatched once and cache misses overlap.
class KeyTable {
 public:
  // Borrowing is quicker, and keeps all the strings of its inputs alive.
  enum class Strings : uint8_t { kCopied, kBorrowed };

  explicit KeyTable(std::span<const Type> types, Strings strings = Strings::kCopied);

  // Sets ids[r] to the number of row r, adding the rows that are new. `hashes` are HashKeys'.
  void Insert(std::span<const Vector> keys, const uint64_t* hashes, uint32_t* ids);

  // The same without adding: a row that it lacks gets WordTable::kAbsent. Several threads may call
  // it at once.
  void LookUp(std::span<const Vector> keys, const uint64_t* hashes, uint32_t* ids) const;

  size_t size() const { return hashes_.size(); }
  // The distinct rows, by number.
  std::vector<Vector> Keys() const;

  void Reserve(size_t keys);
  size_t Bytes() const;

  // Gives a new table these rows, which are distinct, numbered as they stand.
  void Fill(std::span<const Vector> keys, std::vector<uint64_t> hashes);

 private:
  void AppendKeys(std::span<const Vector> keys, Rows rows);
  // Those of `rows` whose keys are not the ones that their numbers stand for.
  std::vector<uint32_t> CollidingRows(std::span<const Vector> keys, Rows rows,
                                      const uint32_t* ids) const;

  Strings strings_;
  // Of two keys with one hash, the second is kept under the next word of a fixed sequence.
  WordTable hashes_;
  std::vector<VectorBuilder> columns_;
  std::vector<uint32_t> known_rows_;  // A member, so that its capacity is reused between batches.
};

// A hash for each row of at least one column.
std::vector<uint64_t> HashKeys(std::span<const Vector> keys);

}  // namespace quern::internal
