#include "exec/aggregation/array_aggregator.h"

#include <algorithm>
#include <limits>

#include "function/evaluate.h"
#include "simd/vectorized.h"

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

// A sum, least or greatest value for each slot.
class ArrayAggregator::Cells {
 public:
  Cells(const State& state, size_t slots)
      : type_(state.type()),
        kind_(state.name == "sum"   ? Kind::kSum
              : state.name == "min" ? Kind::kLeast
                                    : Kind::kGreatest) {
    using Integer = std::numeric_limits<int64_t>;
    using Float = std::numeric_limits<double>;
    const auto kind = static_cast<size_t>(kind_);
    if (IsFloat(type_)) {
      floats_.assign(slots, std::array{0.0, Float::quiet_NaN(), -Float::infinity()}[kind]);
    } else {
      integers_.assign(slots, std::array{int64_t{0}, Integer::max(), Integer::min()}[kind]);
    }
  }

  void Update(const uint32_t* slots, const Vector& flat, InstructionSet instruction_set) {
    if (IsFloat(type_)) return Update(slots, flat.values<double>(), flat.size(), floats_.data());
    const auto* values = flat.values<int64_t>();
    if (kind_ == Kind::kSum && !StaysWithinAWord(values, flat.size(), instruction_set)) {
      wide_sums_.resize(integers_.size());
      for (size_t row = 0; row < flat.size(); ++row) wide_sums_[slots[row]] += values[row];
      return;
    }
    Update(slots, values, flat.size(), integers_.data());
  }

  Vector Export(Rows slots) const {
    Vector states = Vector::Flat(type_, slots.size());
    const auto gather = [&]<typename T>(const auto& cells, T* out) {
      for (size_t i = 0; i < slots.size(); ++i) out[i] = cells[slots[i]];
    };
    if (IsFloat(type_)) {
      gather(floats_, states.mutable_values<double>());
    } else if (kind_ != Kind::kSum) {
      gather(integers_, states.mutable_values<int64_t>());
    } else {
      auto* sums = states.mutable_values<Int128>();
      gather(integers_, sums);
      for (size_t i = 0; !wide_sums_.empty() && i < slots.size(); ++i) {
        sums[i] += wide_sums_[slots[i]];
      }
    }
    return states;
  }

 private:
  enum class Kind : uint8_t { kSum, kLeast, kGreatest };

  // One check for the batch spares one for each row.
  bool StaysWithinAWord(const int64_t* values, size_t rows, InstructionSet instruction_set) {
    const auto [least, greatest] = simd::ExtremesOf(instruction_set, values, rows);
    const Int128 reach = reach_ + std::max(-Int128{least}, Int128{greatest}) * rows;
    if (reach > std::numeric_limits<int64_t>::max()) return false;
    reach_ = reach;
    return true;
  }

  template <typename T>
  void Update(const uint32_t* __restrict slots, const T* __restrict values, size_t rows,
              T* __restrict cells) const {
    const auto for_each_row = [=](auto update) {
#pragma GCC unroll 4
      for (size_t row = 0; row < rows; ++row) update(cells[slots[row]], values[row]);
    };
    // A new extreme soon becomes rare, so its branch predicts well. The first test lets NaN by.
    if (kind_ == Kind::kSum) {
      for_each_row([](T& cell, T value) { cell += value; });
    } else if (kind_ == Kind::kLeast) {
      for_each_row([](T& cell, T value) {
        if (!(value >= cell) && Less(value, cell)) cell = value;
      });
    } else {
      for_each_row([](T& cell, T value) {
        if (!(value <= cell) && Less(cell, value)) cell = value;
      });
    }
  }

  Type type_;
  Kind kind_;
  std::vector<double> floats_;
  std::vector<int64_t> integers_;
  std::vector<Int128> wide_sums_;  // What did not safely fit `integers_`.
  Int128 reach_ = 0;               // No sum in `integers_` is further from zero.
};

// The states that have one argument and one filter, and so skip the same rows.
struct ArrayAggregator::Feed {
  ExprPtr argument;
  ExprPtr filter;
  std::vector<uint32_t> skipped;  // By slot. Empty until a row is.
  std::vector<size_t> counts;     // Positions among the shape's states.
  std::vector<std::pair<size_t, Cells>> cells;
};

bool ArrayAggregator::Suits(const GroupShape& shape) {
  return std::ranges::all_of(shape.states, [](const State& state) {
    if (state.distinct || state.merges || state.weight != nullptr) return false;
    if (state.args.empty()) return state.name == "count";
    // The argument is computed for rows that the filter leaves out, too.
    if (state.filter != nullptr && state.args[0]->can_fail) return false;
    const Physical physical = PhysicalOf(state.args[0]->type);
    return state.name == "count" ||
           ((state.name == "sum" || state.name == "min" || state.name == "max") &&
            (physical == Physical::kInt || physical == Physical::kFloat));
  });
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
    if (state.name == "count") {
      FeedOf(state).counts.push_back(s);
    } else {
      FeedOf(state).cells.emplace_back(s, Cells(state, slot_count_ + kSpareSlots));
    }
  }
}

ArrayAggregator::~ArrayAggregator() = default;

ArrayAggregator::Feed& ArrayAggregator::FeedOf(const State& state) {
  const ExprPtr argument = state.args.empty() ? nullptr : state.args[0];
  const auto found = std::ranges::find_if(feeds_, [&](const Feed& feed) {
    return SameOrBothAbsent(feed.argument, argument) && SameOrBothAbsent(feed.filter, state.filter);
  });
  return found != feeds_.end() ? *found : feeds_.emplace_back(Feed{argument, state.filter});
}

bool ArrayAggregator::Take(const KeyedRows& rows) {
  const size_t count = rows.values.rows;
  if (rows_taken_ + count > UINT32_MAX || !key_slots_.Holds(rows.keys, rows_taken_ / 16)) {
    return false;
  }
  rows_taken_ += count;
  while (copies_ > 1 && copy_of_row_.size() < count) {
    copy_of_row_.push_back(copy_of_row_.size() & (copies_ - 1));
  }
  const uint32_t* __restrict slots =
      key_slots_.Of(rows.keys, copies_ > 1 ? copy_of_row_.data() : nullptr, copies_);
  uint32_t* __restrict rows_of = rows_.data();
#pragma GCC unroll 4
  for (size_t row = 0; row < count; ++row) ++rows_of[slots[row]];

  for (Feed& feed : feeds_) {
    Vector argument;
    if (feed.argument != nullptr) argument = Evaluate(*feed.argument, rows.values, context_);
    if (!feed.cells.empty() || argument.nulls() != nullptr) argument = argument.Flatten();
    const uint32_t* diverted = DivertSkipped(feed, slots, rows.values, argument);
    for (auto& [position, cells] : feed.cells)
      cells.Update(diverted, argument, context_.instruction_set);
  }
  return true;
}

// Counts the rows that are NULL or filtered out. Returns the slots, with spare ones for those rows.
const uint32_t* ArrayAggregator::DivertSkipped(Feed& feed, const uint32_t* slots,
                                               const Batch& values, const Vector& argument) {
  const size_t rows = values.rows;
  const uint8_t* nulls = argument.nulls();
  if (nulls == nullptr && feed.filter == nullptr) return slots;
  skips_.resize(std::max(skips_.size(), rows + simd::kPositionSlack));
  skipped_rows_.resize(skips_.size());
  uint8_t* skips = skips_.data();
  if (feed.filter == nullptr) {
    std::copy_n(nulls, rows, skips);
  } else {
    std::fill_n(skips, rows, 1);
    for (const uint32_t row : SelectRows(*feed.filter, values, context_)) {
      skips[row] = nulls != nullptr && nulls[row] != 0;
    }
  }
  const Rows skipped(skipped_rows_.data(),
                     kernels_.find_bytes(reinterpret_cast<const char*>(skips), rows, "\1\1\1\1",
                                         skipped_rows_.data()));
  if (skipped.empty()) return slots;
  feed.skipped.resize(slot_count_);
  for (const uint32_t row : skipped) ++feed.skipped[slots[row]];
  if (feed.cells.empty()) return slots;
  diverted_.assign(slots, slots + rows);
  for (const uint32_t row : skipped) diverted_[row] = slot_count_ + row % kSpareSlots;
  return diverted_.data();
}

KeyedRows ArrayAggregator::Export() const {
  std::vector<uint32_t> filled(1 + slot_count_ - std::ranges::count(rows_, 0));
  for (uint32_t slot = 0, at = 0; slot < slot_count_; ++slot) {
    filled[at] = slot;
    at += rows_[slot] != 0;
  }
  filled.pop_back();

  Batch states = {std::vector<Vector>(shape_.states.size()), filled.size()};
  for (const Feed& feed : feeds_) {
    Vector counts = Vector::Flat(TypeId::kBigInt, filled.size());
    auto* taken = counts.mutable_values<int64_t>();
    for (size_t i = 0; i < filled.size(); ++i) {
      taken[i] = rows_[filled[i]] - (feed.skipped.empty() ? 0 : feed.skipped[filled[i]]);
    }
    for (const size_t position : feed.counts) states.columns[position] = counts;
    for (const auto& [position, cells] : feed.cells) {
      Vector& column = states.columns[position] = cells.Export(filled);
      for (size_t i = 0; !feed.skipped.empty() && i < filled.size(); ++i) {
        if (taken[i] == 0) column.SetNull(i);
      }
    }
  }
  if (copies_ > 1) {
    for (uint32_t& slot : filled) slot /= copies_;
  }
  return {key_slots_.KeysAt(std::move(filled)), std::move(states), /*exported=*/true};
}

}  // namespace quern::internal
