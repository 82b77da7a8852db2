#include "exec/aggregation/array_aggregator.h"

#include <algorithm>
#include <limits>

#include "exec/runs.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

// An update waits for the last one of its slot. So where slots are few, and neighbours often share
// one, rows take turns among several copies.
uint32_t CopiesFor(size_t slots) { return slots <= 512 ? 4 : 1; }

// Slots beyond the keys', for rows that a state skips.
constexpr uint32_t kSpareSlots = 8;

bool SameOrBothAbsent(const ExprPtr& a, const ExprPtr& b) {
  return a == nullptr || b == nullptr ? a == b : SameExpr(a, b);
}

}  // namespace

bool ArrayAggregator::Suits(const GroupShape& shape, std::span<const Vector> keys) {
  constexpr size_t kLargeDictionary = 1 << 15;
  const auto is_large = [](const Vector& key) {
    return key.is_dictionary() && key.dictionary()->size() > kLargeDictionary;
  };
  return std::ranges::all_of(shape.states, IsPlainState) || std::ranges::any_of(keys, is_large);
}

size_t ArrayAggregator::BytesFor(const GroupShape& shape, size_t slots) {
  size_t bytes = sizeof(uint32_t);
  for (const State& state : shape.states) {
    if (!state.args.empty() || state.filter != nullptr) bytes += sizeof(uint32_t);
    if (state.name != "count") bytes += sizeof(int64_t);
    if (state.name == "sum") bytes += sizeof(Int128);
  }
  return bytes * slots * CopiesFor(slots);
}

size_t ArrayAggregator::Bytes() const {
  size_t bytes = BytesFor(shape_, key_slot_count_);
  for (const auto& [position, state] : other_states_) bytes += state.Bytes();
  return bytes;
}

ArrayAggregator::ArrayAggregator(const GroupShape& shape, std::span<const Vector> keys,
                                 const Context& context)
    : shape_(shape),
      context_(context),
      kernels_(simd::KernelsFor(context.instruction_set)),
      key_slots_(kernels_),
      key_slot_count_(*KeySlots::CountFor(keys)),
      copies_(CopiesFor(key_slot_count_)),
      slot_count_(key_slot_count_ * copies_),
      rows_(slot_count_) {
  key_slots_.Reset(keys);
  for (size_t s = 0; s < shape.states.size(); ++s) {
    const State& state = shape.states[s];
    if (!IsPlainState(state)) {
      other_states_.emplace_back(s, StateColumn(state, context)).second.Resize(slot_count_);
    } else if (state.name == "count") {
      InputOf(state).counts.push_back(s);
    } else {
      InputOf(state).cells.emplace_back(
          s, SlotCells(state, slot_count_ + kSpareSlots, context.instruction_set));
    }
  }
}

ArrayAggregator::Input& ArrayAggregator::InputOf(const State& state) {
  const ExprPtr argument = state.args.empty() ? nullptr : state.args[0];
  const auto found = std::ranges::find_if(inputs_, [&](const Input& input) {
    return SameOrBothAbsent(input.argument, argument) &&
           SameOrBothAbsent(input.filter, state.filter);
  });
  return found != inputs_.end() ? *found : inputs_.emplace_back(Input{argument, state.filter});
}

bool ArrayAggregator::Consume(const KeyedRows& rows) {
  const size_t count = rows.values.rows;
  if (rows_taken_ + count > UINT32_MAX || !key_slots_.Holds(rows.keys, rows_taken_ / 16)) {
    return false;
  }
  rows_taken_ += count;
  const uint32_t* slots = SlotsOf(rows);
  CountRows(slots, count);

  for (Input& input : inputs_) {
    Vector argument;
    if (input.argument != nullptr) argument = Evaluate(*input.argument, rows.values, context_);
    if (!input.cells.empty() || argument.nulls() != nullptr) argument = argument.Flatten();
    const uint32_t* diverted = DivertSkipped(input, slots, rows.values, argument);
    for (auto& [position, cells] : input.cells) {
      cells.Update(diverted, diverted == slots ? Rows(run_ends_) : Rows(), argument);
    }
  }
  for (auto& [position, state] : other_states_) state.Consume({slots, count}, rows.values);
  return true;
}

const uint32_t* ArrayAggregator::SlotsOf(const KeyedRows& rows) {
  constexpr size_t kLeastRunRows = 32;
  const size_t count = rows.values.rows;
  const uint32_t* slots = key_slots_.Of(rows.keys);
  if (!FindLongRuns({slots, count}, kLeastRunRows, context_.instruction_set, run_ends_)) {
    run_ends_.clear();
  }
  if (copies_ == 1) return slots;
  slots_.resize(std::max(slots_.size(), count));
  if (!run_ends_.empty()) {
    // A run is counted in one slot, so all of its rows must use the same copy.
    simd::Transform(context_.instruction_set, slots, count, slots_.data(),
                    [copies = copies_](uint32_t slot) { return slot * copies; });
    return slots_.data();
  }
  while (copy_of_row_.size() < count) copy_of_row_.push_back(copy_of_row_.size() % copies_);
  kernels_.add_digit(slots, copy_of_row_.data(), count, copies_, slots_.data());
  return slots_.data();
}

void ArrayAggregator::CountRows(const uint32_t* __restrict slots, size_t rows) {
  uint32_t* __restrict rows_of = rows_.data();
  if (run_ends_.empty() && inputs_.empty()) {
    // Nothing is counted, and a plain store does not wait for the slot's last update.
    for (size_t row = 0; row < rows; ++row) rows_of[slots[row]] = 1;
  } else if (run_ends_.empty()) {
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) ++rows_of[slots[row]];
  }
  for (uint32_t begin = 0; const uint32_t end : run_ends_) {
    rows_of[slots[begin]] += end - begin;
    begin = end;
  }
}

// Counts the rows that are NULL or filtered out. Returns the slots, with spare ones for those rows.
const uint32_t* ArrayAggregator::DivertSkipped(Input& input, const uint32_t* slots,
                                               const Batch& values, const Vector& argument) {
  const size_t rows = values.rows;
  const uint8_t* nulls = argument.nulls();
  if (nulls == nullptr && input.filter == nullptr) return slots;
  skips_.resize(std::max(skips_.size(), rows + simd::kPositionSlack));
  skipped_rows_.resize(skips_.size());
  uint8_t* skips = skips_.data();
  if (input.filter == nullptr) {
    std::copy_n(nulls, rows, skips);
  } else {
    std::fill_n(skips, rows, 1);
    for (const uint32_t row : SelectRows(*input.filter, values, context_)) {
      skips[row] = nulls != nullptr && nulls[row] != 0;
    }
  }
  const Rows skipped(skipped_rows_.data(),
                     kernels_.find_bytes(reinterpret_cast<const char*>(skips), rows, "\1\1\1\1",
                                         skipped_rows_.data()));
  if (skipped.empty()) return slots;
  input.skipped.resize(slot_count_);
  for (const uint32_t row : skipped) ++input.skipped[slots[row]];
  if (input.cells.empty()) return slots;
  diverted_.assign(slots, slots + rows);
  for (const uint32_t row : skipped) diverted_[row] = slot_count_ + row % kSpareSlots;
  return diverted_.data();
}

KeyedRows ArrayAggregator::Export() {
  std::vector<uint32_t> filled(1 + slot_count_ - std::ranges::count(rows_, 0));
  for (uint32_t slot = 0, at = 0; slot < slot_count_; ++slot) {
    filled[at] = slot;
    at += rows_[slot] != 0;
  }
  filled.pop_back();

  Batch states = {std::vector<Vector>(shape_.states.size()), filled.size()};
  for (const Input& input : inputs_) {
    Vector counts = Vector::Flat(TypeId::kBigInt, filled.size());
    auto* taken = counts.mutable_values<int64_t>();
    for (size_t i = 0; i < filled.size(); ++i) {
      taken[i] = rows_[filled[i]] - (input.skipped.empty() ? 0 : input.skipped[filled[i]]);
    }
    for (const size_t position : input.counts) states.columns[position] = counts;
    for (const auto& [position, cells] : input.cells) {
      Vector& column = states.columns[position] = cells.Export(filled);
      for (size_t i = 0; !input.skipped.empty() && i < filled.size(); ++i) {
        if (taken[i] == 0) column.SetNull(i);
      }
    }
  }
  for (auto& [position, state] : other_states_) {
    states.columns[position] = state.Export(0, slot_count_).Take(filled);
  }
  if (copies_ > 1) {
    for (uint32_t& slot : filled) slot /= copies_;
  }
  return {key_slots_.KeysAt(std::move(filled)), std::move(states), /*exported=*/true};
}

}  // namespace quern::internal
