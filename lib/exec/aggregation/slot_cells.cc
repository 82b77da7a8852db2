#include "exec/aggregation/slot_cells.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "simd/kernels.h"
#include "simd/vectorized.h"

namespace quern::internal {

bool IsPlainState(const State& state) {
  // An array takes fewer than 2^32 rows, so sums of values of this many digits cannot overflow.
  constexpr int kMostPlainDigits = 28;
  if (state.distinct || state.merges || state.weight != nullptr) return false;
  if (state.args.empty()) return state.name == "count";
  // The argument is computed for rows that the filter leaves out, too.
  if (state.filter != nullptr && state.args[0]->can_fail) return false;
  if (state.name == "count") return true;
  if (state.name != "sum" && state.name != "min" && state.name != "max") return false;
  const Physical physical = PhysicalOf(state.args[0]->type);
  return physical == Physical::kInt || physical == Physical::kFloat ||
         (physical == Physical::kWide && state.name == "sum" &&
          state.args[0]->type.precision() <= kMostPlainDigits);
}

SlotCells::SlotCells(const State& state, size_t slots, InstructionSet instruction_set)
    : type_(state.type()),
      kind_(state.name == "sum"   ? Kind::kSum
            : state.name == "min" ? Kind::kLeast
                                  : Kind::kGreatest),
      instruction_set_(instruction_set) {
  using Integer = std::numeric_limits<int64_t>;
  using Float = std::numeric_limits<double>;
  const auto kind = static_cast<size_t>(kind_);
  if (IsFloat(type_)) {
    floats_.assign(slots, std::array{0.0, Float::quiet_NaN(), -Float::infinity()}[kind]);
  } else {
    integers_.assign(slots, std::array{int64_t{0}, Integer::max(), Integer::min()}[kind]);
  }
}

// One check for the batch spares one for each row.
bool SlotCells::StaysWithinAWord(const int64_t* values, size_t rows) {
  const auto [least, greatest] = simd::ExtremesOf(instruction_set_, values, rows);
  const Int128 reach = reach_ + std::max(-Int128{least}, Int128{greatest}) * rows;
  if (reach > std::numeric_limits<int64_t>::max()) return false;
  reach_ = reach;
  return true;
}

template <typename T>
void SlotCells::UpdateRows(const uint32_t* __restrict slots, const T* __restrict values,
                           size_t rows, T* __restrict cells) const {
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

template <typename T>
void SlotCells::UpdateRuns(const uint32_t* slots, Rows run_ends, const T* values, T* cells) const {
  const simd::Kernels& kernels = simd::KernelsFor(instruction_set_);
  for (size_t begin = 0; const size_t end : run_ends) {
    const T* run = values + begin;
    const size_t rows = end - begin;
    T& cell = cells[slots[std::exchange(begin, end)]];
    if constexpr (std::is_same_v<T, double>) {
      cell += kernels.sum_floats(run, rows);
    } else if (kind_ == Kind::kSum) {
      cell += simd::Vectorized(instruction_set_, [=] { return std::reduce(run, run + rows); });
    } else {
      const auto [least, greatest] = simd::ExtremesOf(instruction_set_, run, rows);
      cell = kind_ == Kind::kLeast ? std::min(cell, least) : std::max(cell, greatest);
    }
  }
}

template <typename T>
void SlotCells::UpdateWideSums(const uint32_t* slots, const T* values, size_t rows) {
  wide_sums_.resize(integers_.size());
  Int128* sums = wide_sums_.data();
  for (size_t row = 0; row < rows; ++row) sums[slots[row]] += values[row];
}

void SlotCells::Update(const uint32_t* slots, Rows run_ends, const Vector& flat) {
  if (IsFloat(type_)) {
    // The extremes of floats have to mind NaN, and seldom write to their cell anyway.
    return run_ends.empty() || kind_ != Kind::kSum
               ? UpdateRows(slots, flat.values<double>(), flat.size(), floats_.data())
               : UpdateRuns(slots, run_ends, flat.values<double>(), floats_.data());
  }
  if (PhysicalOf(flat.type()) == Physical::kWide) {
    return UpdateWideSums(slots, flat.values<Int128>(), flat.size());
  }
  const auto* values = flat.values<int64_t>();
  if (kind_ == Kind::kSum && !StaysWithinAWord(values, flat.size())) {
    return UpdateWideSums(slots, values, flat.size());
  }
  run_ends.empty() ? UpdateRows(slots, values, flat.size(), integers_.data())
                   : UpdateRuns(slots, run_ends, values, integers_.data());
}

Vector SlotCells::Export(Rows slots) const {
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
    for (size_t i = 0; !wide_sums_.empty() && i < slots.size(); ++i)
      sums[i] += wide_sums_[slots[i]];
  }
  return states;
}

}  // namespace quern::internal
