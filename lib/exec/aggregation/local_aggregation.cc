#include "exec/aggregation/local_aggregation.h"

#include <algorithm>
#include <numeric>

namespace quern::internal {
namespace {

constexpr size_t kMostGroupsInTable = 1 << 16;
constexpr size_t kMostPackedGroups = 1 << 18;
constexpr size_t kRowsInRun = 1 << 16;

// A group that is put aside is built twice, which for a sketch or a list costs as much as many
// rows.
size_t RowsWorthAGroup(const GroupShape& shape) { return shape.HasObjects() ? 16 : 2; }

bool AreConstant(std::span<const Vector> keys) {
  return std::all_of(keys.begin(), keys.end(), std::mem_fn(&Vector::is_constant));
}

bool HasWideDictionary(std::span<const Vector> keys) {
  return std::any_of(keys.begin(), keys.end(), [](const Vector& key) {
    return key.is_dictionary() && key.dictionary()->size() > kMostGroupsInTable / 2;
  });
}

}  // namespace

size_t MostBytesToCopy(const Context& context) {
  return context.memory == nullptr ? SIZE_MAX : context.memory->limit() / 16 / context.threads();
}

LocalAggregation::LocalAggregation(const GroupShape& shape, const Context& context,
                                   SpillFile& spill)
    : shape_(shape),
      context_(context),
      spill_(spill),
      table_(std::in_place, shape, context),
      codes_(simd::KernelsFor(context.instruction_set)),
      memory_(context.memory) {}

void LocalAggregation::Consume(KeyedRows rows) {
  const size_t count = rows.values.rows;
  rows_seen_ += count;
  if (rows_to_pass_ > 0) {
    rows_to_pass_ -= std::min(rows_to_pass_, count);
    hasher_.Append(rows.keys, pending_hashes_);
    pending_.push_back(std::move(rows));
    if (pending_hashes_.size() >= kRowsInRun || rows_to_pass_ == 0) SetPendingAside();
  } else {
    if (AreConstant(rows.keys)) {
      table_->Take(rows);
    } else if (!ConsumeByTally(rows) && !ConsumeByCodes(rows)) {
      ConsumeByHashes(rows);
    }
    rows_in_table_ += count;
  }
  if (IsTableFull() && !wide_states_) {
    // Now and then the table gets another try, in case the keys have come to repeat.
    if (rows_in_table_ < RowsWorthAGroup(shape_) * table_->size()) rows_to_pass_ = 32 * kRowsInRun;
    SetTableAside();
  }
  Account();
}

bool LocalAggregation::IsTableFull() const {
  if (table_->size() <= kMostGroupsInTable) return false;
  // One more batch must not make its arrays double.
  return !table_->is_packed() || table_->size() + kBatchRows > kMostPackedGroups ||
         table_->Bytes() > MostBytesToCopy(context_);
}

bool LocalAggregation::ConsumeByTally(const KeyedRows& rows) {
  tally_credit_ += rows.values.rows;
  if (tally_ && tally_->Take(rows)) return true;
  EndTally();
  // In rows that it must speed up to pay for itself. Most of a lone key's slots get used, so other
  // ways would spend as much on them.
  constexpr size_t kLeastCost = 4 * kBatchRows;
  const std::optional<size_t> slots = KeySlots::CountFor(rows.keys);
  if (!slots) return false;
  const size_t cost = kLeastCost + (rows.keys.size() == 1 ? *slots / 16 : *slots);
  if (cost > tally_credit_ || !ArrayAggregator::Suits(shape_)) return false;
  tally_credit_ -= cost;
  EndWideCodes();
  Account();
  if (!GrowWithinShare(memory_, ArrayAggregator::BytesFor(shape_, *slots), context_.threads(),
                       context_)) {
    return false;
  }
  return tally_.emplace(shape_, rows.keys, context_).Take(rows);
}

bool LocalAggregation::ConsumeByCodes(const KeyedRows& rows) {
  if (!codes_.Holds(rows.keys)) {
    // Clearing a slot costs a small fraction of hashing a row.
    const std::optional<size_t> slots = KeySlots::CountFor(rows.keys);
    if (!slots || *slots > std::max(codes_.capacity(), 32 * rows_seen_)) return false;
    EndWideCodes();
    codes_.Reset(rows.keys);
    if (HasWideDictionary(rows.keys)) wide_states_.emplace(shape_, context_);
  }
  ids_.resize(rows.values.rows);
  const Groups groups = {ids_.data(), ids_.size()};
  if (wide_states_) {
    codes_.Find(rows.keys, ids_.data(), [this](Rows added, uint32_t* ids) {
      std::iota(ids, ids + added.size(), codes_.size() - added.size());
    });
    wide_states_->Take(rows, groups, codes_.size());
  } else {
    codes_.Find(rows.keys, ids_.data(), [&](Rows added, uint32_t* ids) {
      table_->Find(Batch{rows.keys, groups.rows}.Take(added).columns, ids);
    });
    table_->TakeFound(rows, groups);
  }
  return true;
}

void LocalAggregation::ConsumeByHashes(const KeyedRows& rows) {
  EndWideCodes();
  if (table_->is_packed()) return table_->Take(rows);
  hashes_.clear();
  hasher_.Append(rows.keys, hashes_);
  table_->Take(rows, hashes_.data());
}

void LocalAggregation::EndTally() {
  if (!tally_) return;
  const KeyedRows groups = tally_->Export();
  memory_.Resize(memory_.bytes() - std::min(memory_.bytes(), tally_->Bytes()), "an aggregation");
  tally_.reset();
  TakeGroups(groups);
}

void LocalAggregation::EndWideCodes() {
  if (!wide_states_) return;
  const KeyedRows groups = {codes_.Keys(), wide_states_->Export(codes_.size()), /*exported=*/true};
  wide_states_.reset();
  codes_.Clear();
  TakeGroups(groups);
}

void LocalAggregation::TakeGroups(const KeyedRows& groups) {
  if (groups.values.rows <= kMostGroupsInTable / 2) return table_->Take(groups);
  SetTableAside();
  const Batch keys = {groups.keys, groups.values.rows};
  for (size_t first = 0; first < keys.rows; first += kRowsInRun) {
    const size_t count = std::min(kRowsInRun, keys.rows - first);
    context_.CheckCancelled();
    AddRun({keys.Slice(first, count).columns, groups.values.Slice(first, count), true});
    Account();
  }
}

void LocalAggregation::SetTableAside() {
  if (table_->size() > 0) AddRun(table_->Export());
  table_.emplace(shape_, context_);
  codes_.Clear();
  rows_in_table_ = 0;
}

void LocalAggregation::SetPendingAside() {
  if (!pending_.empty()) AddRun(pending_, pending_hashes_);
  pending_.clear();
  pending_hashes_.clear();
}

void LocalAggregation::Flush() {
  EndTally();
  EndWideCodes();
  SetPendingAside();
}

void LocalAggregation::AddRun(const KeyedRows& groups) {
  hashes_.clear();
  hasher_.Append(groups.keys, hashes_);
  AddRun({&groups, 1}, hashes_);
}

void LocalAggregation::AddRun(std::span<const KeyedRows> parts, std::span<const uint64_t> hashes) {
  run_bytes_ += runs_.emplace_back(parts, hashes, context_.slabs).Bytes();
}

void LocalAggregation::Account() {
  const auto held = [this] {
    return table_->Bytes() + codes_.Bytes() + (wide_states_ ? wide_states_->Bytes() : 0) +
           (tally_ ? tally_->Bytes() : 0) + run_bytes_;
  };
  bytes_ = held();
  if (bytes_ <= memory_.bytes()) return;
  const size_t more = bytes_ - memory_.bytes();
  if (GrowWithinShare(memory_, more, context_.threads(), context_)) return;
  if (!shape_.key_types.empty()) {
    Flush();
    SetTableAside();
    run_bytes_ = 0;
    for (GroupRun& run : runs_) {
      run.Spill(spill_);
      run_bytes_ += run.Bytes();
    }
    has_spilled_ = true;
    bytes_ = held();
  }
  memory_.Resize(bytes_, "an aggregation");
}

}  // namespace quern::internal
