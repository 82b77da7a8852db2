// A sum, least or greatest value for each slot of an ArrayAggregator.
#pragma once

#include "function/aggregate.h"

namespace quern::internal {

// Whether the state is a count of rows, or a sum, min or max of numbers of moderate width.
bool IsPlainState(const State& state);

class SlotCells {
 public:
  SlotCells(const State& state, size_t slots, InstructionSet instruction_set);

  // Adds each row of a flat vector to its slot. If `run_ends` is not empty, the rows before each of
  // those positions have one slot.
  void Update(const uint32_t* slots, Rows run_ends, const Vector& flat);

  // The states of these slots. One that has had no row has an arbitrary value.
  Vector Export(Rows slots) const;

 private:
  enum class Kind : uint8_t { kSum, kLeast, kGreatest };

  bool StaysWithinAWord(const int64_t* values, size_t rows);
  template <typename T>
  void UpdateRows(const uint32_t* slots, const T* values, size_t rows, T* cells) const;
  template <typename T>
  void UpdateRuns(const uint32_t* slots, Rows run_ends, const T* values, T* cells) const;

  template <typename T>
  void UpdateWideSums(const uint32_t* slots, const T* values, size_t rows);

  Type type_;
  Kind kind_;
  InstructionSet instruction_set_;
  std::vector<double> floats_;
  std::vector<int64_t> integers_;
  std::vector<Int128> wide_sums_;  // What did not safely fit `integers_`.
  Int128 reach_ = 0;               // No sum in `integers_` is further from zero.
};

}  // namespace quern::internal
