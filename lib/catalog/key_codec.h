// Turns the keys of events into the entries of a key index, and back.
#pragma once

#include "catalog/table.h"
#include "segment/key_entry.h"

namespace quern::internal {

// Positions in a batch. None of these columns has a NULL.
struct KeyColumns {
  // For batches with all of the columns of a table that has a key.
  static KeyColumns Of(const Table& table);
  // For batches that start with the key's columns, and whose times and versions do not matter.
  static KeyColumns Leading(const PrimaryKey& key);

  std::vector<size_t> key;
  std::optional<size_t> time = std::nullopt;
  std::optional<size_t> version = std::nullopt;
};

// The key's columns, as expressions of the table.
std::vector<ExprPtr> KeyExpressions(const Table& table);
bool IsKeyColumn(const Table& table, ColumnId column);

// As the option on_conflict spells it.
std::string_view NameOf(OnConflict on_conflict);

// Whether each value of the type maps to a 64-bit integer, in order.
bool CanBeVersion(Type type);
// Whether the entries that were made for a column of type `from` still hold after widening it.
bool KeepsKeyEntries(Type from, Type to);

// Two keys have the same bytes exactly if they are equal. The batch outlives this.
class KeyEncoder {
 public:
  KeyEncoder(const Batch& batch, std::span<const size_t> columns);

  // Whether keys are the very bytes of their one column, and so last as long as that does.
  bool borrows() const { return wide_ != nullptr || strings_ != nullptr; }
  // Otherwise the result is valid until the next call.
  std::string_view Encode(size_t row) {
    if (!borrows()) return Compose(row);
    const size_t index = columns_.front()->Index(row);
    if (strings_ != nullptr) return strings_[index];
    return {reinterpret_cast<const char*>(wide_ + index), sizeof(Int128)};
  }

 private:
  std::string_view Compose(size_t row);

  std::vector<const Vector*> columns_;
  const Int128* wide_ = nullptr;
  const std::string_view* strings_ = nullptr;
  std::string buffer_;
};

std::vector<uint64_t> HashesOfKeys(const Batch& batch, std::span<const size_t> columns);

// Entries, and the memory that they need.
struct KeyList {
  std::span<KeyEntry> entries;
  std::vector<std::shared_ptr<const void>> memory;
};
// What making a KeyList takes for each row, beside the key's bytes.
inline constexpr size_t kKeyListBytesPerRow = sizeof(KeyEntry);

// An entry for each row, in the order of SortByHash. Rows are numbered through all of the batches.
KeyList SortedKeys(std::span<const Batch> batches, const KeyColumns& columns,
                   const Context& context);

// The key's columns, and then the time column if the table has one.
Batch DecodeKeys(const Table& table, std::span<const KeyEntry> entries);
// Such as `(tenant, id) = (7, "a1")`, for messages.
std::string DescribeKey(const Table& table, const KeyEntry& entry);

// Of one row, as an entry has them.
int64_t EntryTimeOf(const Batch& batch, const KeyColumns& columns, size_t row);
int64_t EntryVersionOf(const Batch& batch, const KeyColumns& columns, size_t row);

}  // namespace quern::internal
