#include "change/key_conditions.h"

#include "column/key_index.h"
#include "column/vector_builder.h"
#include "exec/sort/sort.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

uint64_t IndexedBytes(uint64_t flat_bytes, uint64_t rows) {
  return flat_bytes + rows * KeyIndex::kBytesPerRow;
}

// Some keys in memory, counted against the memory limit.
class KeySet {
 public:
  KeySet(std::span<const Batch> batches, MemoryBudget* budget)
      : memory_(Reserve(batches, budget)), columns_(CopyColumns(batches)), index_(columns_) {}

  Vector Contains(std::span<const Vector> wanted) const {
    const std::vector<uint32_t> found = index_.Find(wanted);
    Vector result = Vector::Flat(TypeId::kBoolean, found.size());
    std::ranges::transform(found, result.mutable_values<int64_t>(),
                           [&](uint32_t row) { return row < index_.size(); });
    return result;
  }

  // Comparisons that all of these keys pass, by which a scan can skip segments and blocks.
  std::vector<ExprPtr> Bounds(std::span<const ExprPtr> keys) const {
    std::vector<ExprPtr> bounds;
    for (size_t c = 0; c < keys.size(); ++c) {
      const Vector& column = columns_[c];
      const Type type = column.type();
      if (PhysicalOf(type) != Physical::kInt && type != TypeId::kVarchar && type != TypeId::kUuid) {
        continue;
      }
      size_t least = 0;
      size_t greatest = 0;
      for (size_t row = 1; row < column.size(); ++row) {
        if (CompareRows(column, row, column, least) < 0) least = row;
        if (CompareRows(column, row, column, greatest) > 0) greatest = row;
      }
      if (column.IsNull(greatest)) continue;
      if (column.size() <= kMostListed) {
        std::vector<ExprPtr> list = {keys[c]};
        for (size_t row = 0; row < column.size(); ++row)
          list.push_back(MakeConstant(column.Get(row)));
        bounds.push_back(MakeCall(column.size() == 1 ? "=" : "in", list));
        continue;
      }
      bounds.push_back(MakeCall(">=", {keys[c], MakeConstant(column.Get(least))}));
      bounds.push_back(MakeCall("<=", {keys[c], MakeConstant(column.Get(greatest))}));
    }
    return bounds;
  }

 private:
  // A list lets a scan use skip indexes, which a range of scattered ids does not.
  static constexpr size_t kMostListed = 1024;

  static Reservation Reserve(std::span<const Batch> batches, MemoryBudget* budget) {
    size_t bytes = 0;
    for (const Batch& batch : batches) bytes += IndexedBytes(FlatBytes(batch), batch.rows);
    Reservation memory(budget);
    memory.Resize(bytes, "holding the keys of the rows to change");
    return memory;
  }

  // Copies, so that the set keeps none of the scan's memory alive.
  static std::vector<Vector> CopyColumns(std::span<const Batch> batches) {
    size_t rows = 0;
    for (const Batch& batch : batches) rows += batch.rows;
    std::vector<Vector> columns;
    for (size_t c = 0; c < batches.front().columns.size(); ++c) {
      VectorBuilder column(batches.front().columns[c].type());
      column.Reserve(rows);
      for (const Batch& batch : batches) column.Append(batch.columns[c]);
      columns.push_back(column.Finish());
    }
    return columns;
  }

  const Reservation memory_;
  const std::vector<Vector> columns_;
  const KeyIndex index_;
};

using KeySetPtr = std::shared_ptr<const KeySet>;

// Ranges of keys in a temporary file. Only the range that was used last is in memory. Thread-safe.
class SpilledKeyRanges {
 public:
  explicit SpilledKeyRanges(MemoryBudget* budget) : budget_(budget) {}

  // Returns the new range's number.
  size_t Add(std::vector<Batch> batches) {
    const MutexLock lock(mutex_);
    std::vector<SpilledBatch>& range = ranges_.emplace_back();
    for (const Batch& batch : batches) range.push_back(file_.Write(batch));
    return ranges_.size() - 1;
  }

  KeySetPtr Load(size_t range) {
    const MutexLock lock(mutex_);
    if (loaded_ != nullptr && loaded_range_ == range) return loaded_;
    loaded_ = nullptr;
    std::vector<Batch> batches;
    for (const SpilledBatch& where : ranges_[range]) batches.push_back(file_.Read(where));
    loaded_range_ = range;
    return loaded_ = std::make_shared<const KeySet>(batches, budget_);
  }

  void Unload() {
    const MutexLock lock(mutex_);
    loaded_ = nullptr;
  }

 private:
  MemoryBudget* const budget_;
  SpillFile file_;
  Mutex mutex_;
  std::vector<std::vector<SpilledBatch>> ranges_ ABSL_GUARDED_BY(mutex_);
  KeySetPtr loaded_ ABSL_GUARDED_BY(mutex_);
  size_t loaded_range_ ABSL_GUARDED_BY(mutex_) = 0;
};

ExprPtr IsInKeySet(std::span<const ExprPtr> keys, std::function<KeySetPtr()> load) {
  std::vector<ExprPtr> conditions = load()->Bounds(keys);
  const auto kernel = [load = std::move(load)](std::span<const Vector> wanted, size_t /*rows*/,
                                               const Context& /*context*/) {
    return load()->Contains(wanted);
  };
  conditions.push_back(MakeHostCall({.name = "lookup", .kernel = kernel, .can_fail = false},
                                    TypeId::kBoolean, {keys.begin(), keys.end()}));
  return MakeConjunction(std::move(conditions));
}

// Sorts `values` into ranges of about `most_bytes`, and returns how many there are.
size_t CutIntoRanges(SourcePtr values, size_t columns, size_t most_bytes, SpilledKeyRanges& ranges,
                     const Context& context) {
  std::vector<SortKey> order;
  for (size_t c = 0; c < columns; ++c) order.push_back({c});
  const SourcePtr sorted = MakeSort(std::move(values), std::move(order));
  sorted->Start(context);
  size_t count = 0;
  std::vector<Batch> range;
  size_t bytes = 0;
  for (const auto cursor = sorted->Open(); const std::optional<Batch> batch = cursor->Next();) {
    context.CheckCancelled();
    bytes += IndexedBytes(FlatBytes(*batch), batch->rows);
    range.push_back(*batch);
    if (bytes < most_bytes) continue;
    count = ranges.Add(std::exchange(range, {})) + 1;
    bytes = 0;
  }
  return range.empty() ? count : ranges.Add(std::move(range)) + 1;
}

}  // namespace

ExprPtr IsAmongKeys(std::span<const ExprPtr> keys, std::span<const Batch> values,
                    const Context& context) {
  auto set = std::make_shared<const KeySet>(values, context.memory);
  return IsInKeySet(keys, [set = std::move(set)] { return set; });
}

void ForEachKeyCondition(std::span<const ExprPtr> keys, BatchSpool& values, size_t most_bytes,
                         const Context& context, absl::FunctionRef<void(const ExprPtr&)> use) {
  if (values.rows() == 0) return;
  if (IndexedBytes(values.bytes(), values.rows()) <= most_bytes) {
    return use(IsAmongKeys(keys, Collect(*values.Finish(), context), context));
  }
  const auto ranges = std::make_shared<SpilledKeyRanges>(context.memory);
  const size_t count = CutIntoRanges(values.Finish(), keys.size(), most_bytes, *ranges, context);
  for (size_t range = 0; range < count; ++range) {
    use(IsInKeySet(keys, [ranges, range] { return ranges->Load(range); }));
  }
  ranges->Unload();
}

}  // namespace quern::internal
