#include "catalog/key_codec.h"

#include <algorithm>

#include "base/error.h"
#include "base/huge_pages.h"
#include "catalog/layouts.h"
#include "column/vector_builder.h"

namespace quern::internal {
namespace {

void AppendKeyVarint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

// A string that is the last of its key needs no length.
void AppendKeyPart(const Vector& column, size_t row, bool is_last, std::string& out) {
  switch (PhysicalOf(column.type())) {
    case Physical::kInt: {
      const auto value = column.At<int64_t>(row);
      return AppendKeyVarint(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63),
                             out);
    }
    case Physical::kFloat: {
      const int64_t bits = OrderedBits(column.At<double>(row) + 0.0);
      out.append(reinterpret_cast<const char*>(&bits), sizeof(bits));
      return;
    }
    case Physical::kWide:
      out.append(reinterpret_cast<const char*>(column.values<Int128>() + column.Index(row)),
                 sizeof(Int128));
      return;
    case Physical::kBytes:
      const auto text = column.At<std::string_view>(row);
      if (!is_last) AppendKeyVarint(text.size(), out);
      out.append(text);
  }
}

void ReadKeyPart(ByteReader& in, bool is_last, VectorBuilder& column) {
  switch (PhysicalOf(column.type())) {
    case Physical::kInt:
      return column.Add(in.Signed());
    case Physical::kFloat:
      return column.Add(FromOrderedBits(in.Fixed<int64_t>()));
    case Physical::kWide:
      return column.Add(in.Fixed<Int128>());
    case Physical::kBytes:
      column.Add(is_last ? in.Raw(in.remaining()) : in.Text());
  }
}

// Returns what owns the keys' bytes.
template <typename Visit>
std::shared_ptr<const void> ForEachKeyEntry(const Batch& batch, const KeyColumns& columns,
                                            size_t first_row, Visit visit) {
  if (batch.rows == 0) return nullptr;
  KeyEncoder encoder(batch, columns.key);
  const auto copies = encoder.borrows() ? nullptr : std::make_shared<Arena>();
  for (size_t row = 0; row < batch.rows; ++row) {
    std::string_view key = encoder.Encode(row);
    if (copies != nullptr) key = copies->Copy(key);
    visit(KeyEntry{HashOfKey(key), EntryTimeOf(batch, columns, row),
                   EntryVersionOf(batch, columns, row), key.data(),
                   static_cast<uint32_t>(key.size()), static_cast<uint32_t>(first_row + row)});
  }
  if (copies != nullptr) return copies;
  return std::make_shared<Vector>(batch.columns[columns.key.front()]);
}

// Deals the entries into partitions by the first bits of their hashes, so that each is then sorted
// within the processor's cache. Hashing every key twice costs less than a second array would.
void FillManySorted(std::span<const Batch> batches, std::span<const size_t> first_rows,
                    const KeyColumns& columns, KeyList& list, const Context& context) {
  constexpr int kPartitionBits = 8;
  constexpr size_t kPartitions = size_t{1} << kPartitionBits;
  const auto partition_of = [](uint64_t hash) { return hash >> (64 - kPartitionBits); };
  const size_t stripes = std::min(batches.size(), 4 * context.threads());
  const auto start_of = [&](size_t stripe) { return batches.size() * stripe / stripes; };
  std::vector<std::array<size_t, kPartitions>> places(stripes);
  context.ForEach(stripes, [&](size_t stripe) {
    for (size_t i = start_of(stripe); i < start_of(stripe + 1); ++i) {
      for (const uint64_t hash : HashesOfKeys(batches[i], columns.key))
        ++places[stripe][partition_of(hash)];
    }
  });
  for (size_t partition = 0, next = 0; partition < kPartitions; ++partition) {
    for (auto& of_stripe : places) next += std::exchange(of_stripe[partition], next);
  }
  KeyEntry* const entries = list.entries.data();
  context.ForEach(stripes, [&](size_t stripe) {
    for (size_t i = start_of(stripe); i < start_of(stripe + 1); ++i) {
      list.memory[i] =
          ForEachKeyEntry(batches[i], columns, first_rows[i], [&](const KeyEntry& entry) {
            KeyEntry* const place = entries + places[stripe][partition_of(entry.hash)]++;
            __builtin_prefetch(reinterpret_cast<const char*>(place) + 2 * sizeof(KeyEntry), 1);
            *place = entry;
          });
    }
  });
  const auto& ends = places.back();
  constexpr size_t kPartitionsAtOnce = 16;
  context.ForEach(kPartitions / kPartitionsAtOnce, [&](size_t i) {
    std::vector<KeyEntry> unsorted;
    for (size_t partition = i * kPartitionsAtOnce; partition < (i + 1) * kPartitionsAtOnce;
         ++partition) {
      KeyEntry* const first = entries + (partition == 0 ? 0 : ends[partition - 1]);
      unsorted.assign(first, entries + ends[partition]);
      SortByHash(unsorted, first);
    }
  });
}

}  // namespace

KeyColumns KeyColumns::Of(const Table& table) {
  KeyColumns columns;
  for (const ColumnId id : table.key->columns) columns.key.push_back(PositionOf(table, id));
  if (table.time) columns.time = PositionOf(table, table.time->id);
  if (table.key->version) columns.version = PositionOf(table, *table.key->version);
  return columns;
}

KeyColumns KeyColumns::Leading(const PrimaryKey& key) {
  KeyColumns columns;
  for (size_t i = 0; i < key.columns.size(); ++i) columns.key.push_back(i);
  return columns;
}

std::vector<ExprPtr> KeyExpressions(const Table& table) {
  std::vector<ExprPtr> columns;
  for (const ColumnId id : table.key->columns) {
    columns.push_back(MakeColumn(id, table.columns[PositionOf(table, id)].stored.type));
  }
  return columns;
}

bool IsKeyColumn(const Table& table, ColumnId column) {
  return table.key && std::ranges::count(table.key->columns, column) > 0;
}

std::string_view NameOf(OnConflict on_conflict) {
  constexpr std::array<std::string_view, 3> kNames = {"error", "ignore", "replace"};
  return kNames[static_cast<size_t>(on_conflict)];
}

bool CanBeVersion(Type type) {
  return PhysicalOf(type) == Physical::kInt || IsFloat(type) || type == TypeId::kUBigInt;
}

bool KeepsKeyEntries(Type from, Type to) {
  return from == to || (IsNumber(from) && IsNumber(to) && PhysicalOf(from) == PhysicalOf(to) &&
                        from.scale() == to.scale());
}

KeyEncoder::KeyEncoder(const Batch& batch, std::span<const size_t> columns) {
  for (const size_t position : columns) columns_.push_back(&batch.columns[position]);
  if (columns.size() > 1) return;
  const Vector& sole = *columns_.front();
  if (PhysicalOf(sole.type()) == Physical::kWide) wide_ = sole.values<Int128>();
  if (PhysicalOf(sole.type()) == Physical::kBytes) strings_ = sole.values<std::string_view>();
}

std::string_view KeyEncoder::Compose(size_t row) {
  buffer_.clear();
  for (const Vector* column : columns_)
    AppendKeyPart(*column, row, column == columns_.back(), buffer_);
  return buffer_;
}

std::vector<uint64_t> HashesOfKeys(const Batch& batch, std::span<const size_t> columns) {
  if (batch.rows == 0) return {};
  KeyEncoder encoder(batch, columns);
  std::vector<uint64_t> hashes(batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) hashes[row] = HashOfKey(encoder.Encode(row));
  return hashes;
}

int64_t EntryTimeOf(const Batch& batch, const KeyColumns& columns, size_t row) {
  if (!columns.time) return 0;
  const Vector& times = batch.columns[*columns.time];
  return times.At<int64_t>(row) * (times.type() == TypeId::kDate ? kMicrosPerDay : 1);
}

int64_t EntryVersionOf(const Batch& batch, const KeyColumns& columns, size_t row) {
  if (!columns.version) return 0;
  const Vector& versions = batch.columns[*columns.version];
  if (PhysicalOf(versions.type()) == Physical::kInt) return versions.At<int64_t>(row);
  if (IsFloat(versions.type())) return OrderedBits(versions.At<double>(row) + 0.0);
  return static_cast<int64_t>(versions.At<Int128>(row) - (Int128{1} << 63));
}

KeyList SortedKeys(std::span<const Batch> batches, const KeyColumns& columns,
                   const Context& context) {
  constexpr size_t kManyRows = 16 * kBatchRows;
  std::vector<size_t> first_rows = {0};
  for (const Batch& batch : batches) first_rows.push_back(first_rows.back() + batch.rows);
  const size_t rows = first_rows.back();
  const std::shared_ptr<KeyEntry[]> entries = std::make_unique_for_overwrite<KeyEntry[]>(rows);
  AdviseHugePages(entries.get(), rows * sizeof(KeyEntry));
  KeyList list = {.entries = {entries.get(), rows}};
  list.memory.resize(batches.size());
  list.memory.push_back(entries);
  if (rows >= kManyRows) {
    FillManySorted(batches, first_rows, columns, list, context);
    return list;
  }
  std::vector<KeyEntry> unsorted;
  unsorted.reserve(rows);
  for (size_t i = 0; i < batches.size(); ++i) {
    list.memory[i] = ForEachKeyEntry(batches[i], columns, first_rows[i],
                                     [&](const KeyEntry& entry) { unsorted.push_back(entry); });
  }
  SortByHash(unsorted, entries.get());
  return list;
}

Batch DecodeKeys(const Table& table, std::span<const KeyEntry> entries) {
  std::vector<VectorBuilder> columns;
  for (const ExprPtr& column : KeyExpressions(table)) columns.emplace_back(column->type);
  for (const KeyEntry& entry : entries) {
    ByteReader in(entry.key(), "a key index");
    for (VectorBuilder& column : columns) ReadKeyPart(in, &column == &columns.back(), column);
  }
  if (table.time) {
    const Type type = table.columns[PositionOf(table, table.time->id)].stored.type;
    VectorBuilder& times = columns.emplace_back(type);
    for (const KeyEntry& entry : entries) {
      times.Add(type == TypeId::kDate ? entry.time / kMicrosPerDay : entry.time);
    }
  }
  Batch keys = {.rows = entries.size()};
  for (VectorBuilder& column : columns) keys.columns.push_back(column.Finish());
  return keys;
}

std::string DescribeKey(const Table& table, const KeyEntry& entry) {
  const Batch key = DecodeKeys(table, {&entry, 1});
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const ColumnId id : table.key->columns) {
    const Datum value = key.columns[names.size()].Get(0);
    names.push_back(Quoted(table.columns[PositionOf(table, id)].name));
    values.push_back(IsNumber(value.type()) ? value.ToString() : Quoted(value.ToString()));
  }
  if (names.size() == 1) return Concat(names.front(), " = ", values.front());
  return Concat("(", Join(names, ", "), ") = (", Join(values, ", "), ")");
}

}  // namespace quern::internal
