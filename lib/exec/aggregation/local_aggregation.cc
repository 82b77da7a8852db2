#include "exec/aggregation/local_aggregation.h"

#include <algorithm>

namespace quern::internal {
namespace {

constexpr size_t kMostGroupsInTable = 1 << 16;
constexpr size_t kMostPackedGroups = 1 << 18;
constexpr size_t kRowsInRun = 1 << 16;

// A group that is set aside is built twice, which for a sketch or a list costs as much as many
// rows.
size_t RowsWorthAGroup(const GroupShape& shape) { return shape.HasObjects() ? 16 : 3; }

Batch KeysThenValues(KeyedRows rows) {
  std::ranges::move(rows.values.columns, std::back_inserter(rows.keys));
  return {std::move(rows.keys), rows.values.rows};
}

}  // namespace

size_t MostBytesToCopy(const Context& context) {
  return context.memory == nullptr ? SIZE_MAX : context.memory->limit() / 16 / context.threads();
}

void GroupRun::AddTo(GroupTable& table, size_t from, size_t to) const {
  rows.Read(from, to, [&](Batch batch) {
    Vector hashes;
    if (has_hashes) {
      hashes = std::move(batch.columns.back());
      batch.columns.pop_back();
    }
    const auto values = batch.columns.begin() + static_cast<ptrdiff_t>(key_count);
    std::vector<Vector> keys(std::move_iterator(batch.columns.begin()), std::move_iterator(values));
    batch.columns.erase(batch.columns.begin(), values);
    table.Combine({std::move(keys), std::move(batch), exported},
                  has_hashes ? hashes.values<uint64_t>() : nullptr);
  });
}

LocalAggregation::LocalAggregation(const GroupShape& shape, const Context& context,
                                   SpillFile& spill)
    : shape_(shape),
      context_(context),
      spill_(spill),
      table_(std::in_place, shape, context),
      memory_(context.memory) {}

void LocalAggregation::Consume(KeyedRows rows) {
  using enum AggregationStrategy;
  const size_t count = rows.values.rows;
  AggregationStrategy strategy = kArray;
  if (!TryConsumeInArray(rows)) {
    strategy = rows_to_partition_ == 0 ? kHashTable : kRadixPartitions;
    strategy == kHashTable ? ConsumeInTable(rows) : ConsumeInPartitions(std::move(rows));
  }
  rows_by_strategy_[static_cast<size_t>(strategy)] += count;
  ReserveOrSpill();
}

bool LocalAggregation::TryConsumeInArray(const KeyedRows& rows) {
  if (std::ranges::all_of(rows.keys, &Vector::is_constant)) return false;
  array_credit_ += rows.values.rows;
  if (array_ && array_->Consume(rows)) return true;
  FlushArray();

  // In rows that the array must speed up to pay for itself. Most slots of a single key get used, so
  // the other strategies would spend as much on them.
  constexpr size_t kLeastCost = 4 * kBatchRows;
  const std::optional<size_t> slots = KeySlots::CountFor(rows.keys);
  if (!slots) return false;
  const size_t cost = kLeastCost + (rows.keys.size() == 1 ? *slots / 16 : *slots);
  if (cost > array_credit_ || !ArrayAggregator::Suits(shape_, rows.keys)) return false;
  array_credit_ -= cost;
  ReserveOrSpill();
  const size_t bytes = ArrayAggregator::BytesFor(shape_, *slots);
  if (!GrowWithinShare(memory_, bytes, context_.threads(), context_)) return false;
  return array_.emplace(shape_, rows.keys, context_).Consume(rows);
}

void LocalAggregation::ConsumeInTable(const KeyedRows& rows) {
  table_->Consume(rows);
  rows_in_table_ += rows.values.rows;
  if (!IsTableFull()) return;
  // A table that merged few rows is skipped for a while, and for longer each time. It is then tried
  // again, in case the keys have begun to repeat.
  if (rows_in_table_ < RowsWorthAGroup(shape_) * table_->size()) {
    rows_to_partition_ = 64 * kRowsInRun + rows_by(AggregationStrategy::kRadixPartitions);
  }
  SetTableAside();
}

void LocalAggregation::ConsumeInPartitions(KeyedRows rows) {
  rows_to_partition_ -= std::min(rows_to_partition_, rows.values.rows);
  hasher_.Append(rows.keys, pending_hashes_);
  pending_.push_back(KeysThenValues(std::move(rows)));
  if (pending_hashes_.size() >= kRowsInRun || rows_to_partition_ == 0) FlushPending();
}

bool LocalAggregation::IsTableFull() const {
  if (table_->size() <= kMostGroupsInTable) return false;
  // One more batch must not make its arrays double.
  return !(table_->is_packed() || shape_.is_key_range) ||
         table_->size() + 2 * kBatchRows > kMostPackedGroups ||
         table_->Bytes() > MostBytesToCopy(context_);
}

void LocalAggregation::FlushArray() {
  if (!array_) return;
  const KeyedRows groups = array_->Export();
  memory_.Resize(memory_.bytes() - std::min(memory_.bytes(), array_->Bytes()), "an aggregation");
  array_.reset();
  if (groups.values.rows <= kMostGroupsInTable / 2) {
    table_->Combine(groups);
    if (IsTableFull()) SetTableAside();
    return;
  }
  SetTableAside();
  const Batch keys = {groups.keys, groups.values.rows};
  for (size_t first = 0; first < keys.rows; first += kRowsInRun) {
    const size_t count = std::min(kRowsInRun, keys.rows - first);
    context_.CheckCancelled();
    AddRun({keys.Slice(first, count).columns, groups.values.Slice(first, count), true});
    ReserveOrSpill();
  }
}

void LocalAggregation::SetTableAside() {
  const size_t groups = table_->size();
  if (groups > 0) AddRun(table_->Export());
  table_.emplace(shape_, context_);
  if (groups > kMostGroupsInTable && !has_spilled_) table_->Reserve(groups);
  rows_in_table_ = 0;
}

void LocalAggregation::FlushPending() {
  if (!pending_.empty()) AddRun(pending_, pending_hashes_, /*exported=*/false);
  pending_.clear();
  pending_hashes_.clear();
}

void LocalAggregation::Flush() {
  FlushArray();
  FlushPending();
}

void LocalAggregation::AddRun(KeyedRows groups) {
  std::vector<uint64_t> hashes;
  hasher_.Append(groups.keys, hashes);
  const Batch rows = KeysThenValues(std::move(groups));
  AddRun({&rows, 1}, hashes, /*exported=*/true);
}

void LocalAggregation::AddRun(std::span<const Batch> parts, std::span<const uint64_t> hashes,
                              bool exported) {
  const bool has_strings = std::ranges::any_of(
      shape_.key_types, [](Type type) { return PhysicalOf(type) == Physical::kBytes; });
  runs_.push_back({HashPartitions(parts, hashes, has_strings, context_.slabs),
                   shape_.key_types.size(), exported, has_strings});
  run_bytes_ += runs_.back().rows.Bytes();
}

void LocalAggregation::ReserveOrSpill() {
  const auto held = [this] {
    return table_->Bytes() + (array_ ? array_->Bytes() : 0) + run_bytes_;
  };
  bytes_ = held();
  if (bytes_ <= memory_.bytes()) return;
  const size_t more = bytes_ - memory_.bytes();
  if (GrowWithinShare(memory_, more, context_.threads(), context_)) return;

  if (!shape_.key_types.empty()) {
    Flush();
    SetTableAside();
    // Only enough to make room, since the input may be about to end.
    const size_t bytes_to_keep = memory_.bytes() / 4 * 3;
    for (GroupRun& run : runs_) {
      if (held() <= bytes_to_keep) break;
      run_bytes_ -= run.rows.Bytes();
      run.rows.Spill(spill_);
      run_bytes_ += run.rows.Bytes();
    }
    has_spilled_ = true;
    bytes_ = held();
  }
  memory_.Resize(bytes_, "an aggregation");
}

}  // namespace quern::internal
