#include "exec/window/sliding.h"

#include <algorithm>
#include <limits>

#include "exec/aggregation/slot_cells.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

// The "two stacks" method. A frame is cut at a pivot: the rows before it have their folds up to the
// pivot stored, and those after it are folded as they come. Nothing is ever subtracted, so a large
// float that has left the frame leaves no error behind.
template <typename T, typename ValueAt, typename Fold>
void FoldFrames(std::span<const RowRange> frames, T identity, ValueAt value_at, Fold fold, T* out) {
  std::vector<T> to_pivot;  // For the rows from `stored_from` up to the pivot.
  uint32_t stored_from = 0;
  uint32_t pivot = 0;
  uint32_t end = 0;
  T from_pivot = identity;
  for (const RowRange frame : frames) {
    if (frame.begin >= pivot) {
      stored_from = frame.begin;
      pivot = end = frame.end;
      from_pivot = identity;
      if (to_pivot.size() <= frame.size()) to_pivot.resize(frame.size() + 1);
      T folded = to_pivot[frame.size()] = identity;
      for (uint32_t row = pivot; row-- > stored_from;) {
        to_pivot[row - stored_from] = folded = fold(value_at(row), folded);
      }
    }
    for (; end < frame.end; ++end) from_pivot = fold(from_pivot, value_at(end));
    *out++ = fold(to_pivot[frame.begin - stored_from], from_pivot);
  }
}

bool NeverMoveBack(std::span<const RowRange> frames) {
  bool moves_back = false;
  for (size_t i = 1; i < frames.size(); ++i) {
    moves_back |= frames[i].begin < frames[i - 1].begin || frames[i].end < frames[i - 1].end;
  }
  return !moves_back;
}

class SlidingStates {
 public:
  SlidingStates(const State& state, const Batch& rows, std::span<const RowRange> frames,
                const Context& context)
      : state_(state), frames_(frames) {
    if (!state.args.empty()) values_ = Evaluate(*state.args[0], rows, context).Flatten();
    if (values_.nulls() == nullptr && state.filter == nullptr) return;
    is_taken_.assign(rows.rows, state.filter == nullptr ? 1 : 0);
    if (state.filter != nullptr) {
      for (const uint32_t row : SelectRows(*state.filter, rows, context)) is_taken_[row] = 1;
    }
    taken_before_.resize(rows.rows + 1);
    for (size_t row = 0; row < rows.rows; ++row) {
      if (values_.IsNull(row)) is_taken_[row] = 0;
      taken_before_[row + 1] = taken_before_[row] + is_taken_[row];
    }
  }

  Vector Compute() const {
    Vector states = Vector::Flat(state_.type(), frames_.size());
    if (state_.name == "count") {
      std::ranges::transform(frames_, states.mutable_values<int64_t>(),
                             [this](RowRange frame) { return CountOf(frame); });
      return states;
    }
    IsFloat(values_.type()) ? FoldValues<double, double>(states)
                            : FoldValues<int64_t, Int128>(states);
    for (size_t row = 0; row < frames_.size(); ++row) {
      if (CountOf(frames_[row]) == 0) states.SetNull(row);
    }
    return states;
  }

 private:
  size_t CountOf(RowRange frame) const {
    return is_taken_.empty() ? frame.size() : taken_before_[frame.end] - taken_before_[frame.begin];
  }

  template <typename T, typename Sum>
  void FoldValues(Vector& states) const {
    using Limits = std::numeric_limits<T>;
    if (state_.name == "sum") return Fold<T>(Sum{0}, std::plus<Sum>(), states);
    if (state_.name == "min") {
      return Fold<T>(
          Limits::has_quiet_NaN ? Limits::quiet_NaN() : Limits::max(),
          [](T a, T b) { return Less(b, a) ? b : a; }, states);
    }
    Fold<T>(
        Limits::has_infinity ? -Limits::infinity() : Limits::min(),
        [](T a, T b) { return Less(a, b) ? b : a; }, states);
  }

  template <typename T, typename Folded, typename Operator>
  void Fold(Folded identity, Operator fold, Vector& states) const {
    const uint8_t* is_taken = is_taken_.empty() ? nullptr : is_taken_.data();
    const auto value_at = [=, values = values_.values<T>()](uint32_t row) {
      return is_taken == nullptr || is_taken[row] != 0 ? Folded{values[row]} : identity;
    };
    FoldFrames(frames_, identity, value_at, fold, states.mutable_values<Folded>());
  }

  const State& state_;
  const std::span<const RowRange> frames_;
  Vector values_;
  // Both are empty if no row is NULL or filtered out.
  std::vector<uint8_t> is_taken_;
  std::vector<uint32_t> taken_before_;
};

}  // namespace

std::optional<Vector> TrySlidingStates(const WindowCall& call, const WindowRows& rows,
                                       const Context& context) {
  const State& state = *call.state;
  if (!IsPlainState(state) || (state.name == "sum" && WidthOf(state.args[0]->type) > 8))
    return std::nullopt;
  const FramePieces& frames = rows.Frames(call.frame, context);
  if (frames.size() > 1 || !NeverMoveBack(frames[0])) return std::nullopt;
  return SlidingStates(state, rows.batch, frames[0], context).Compute();
}

}  // namespace quern::internal
