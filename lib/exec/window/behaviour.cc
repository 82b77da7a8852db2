#include "exec/window/behaviour.h"

#include <absl/container/btree_set.h>

#include <algorithm>

#include "base/integer.h"

namespace quern::internal {
namespace {

using EventTimes = absl::btree_multiset<int64_t>;

// A new event can only lengthen the longest chain, and only by a chain through itself, which is
// quickly found. What an event's leaving does is not. So the frames are halved again and again:
// each half adds the rows that all its frames share, and afterwards goes back to what it was given.
class FrameFunnels {
 public:
  FrameFunnels(const Vector& times, std::span<const Vector> steps, int64_t window,
               const Context& context)
      : times_(times), steps_(steps), window_(window), context_(context), met_at_(steps.size()) {}

  // The rows `held` are in every frame, have been added, and reach `reached` steps.
  void Solve(std::span<const RowRange> frames, RowRange held, size_t reached, int64_t* out) {
    RowRange shared = frames[0];
    for (const RowRange frame : frames) {
      shared = {std::max(shared.begin, frame.begin), std::min(shared.end, frame.end)};
    }
    shared.end = std::max(shared.begin, shared.end);
    if (held.size() == 0) held = {shared.begin, shared.begin};
    const RowRange added[] = {{shared.begin, held.begin}, {held.end, shared.end}};

    ForEachStepMet(added, [&](size_t step, int64_t time) {
      met_at_[step].insert(time);
      reached = std::max(reached, LongestChainThrough(step, time));
    });
    if (frames.size() == 1 || reached == steps_.size()) {
      std::fill_n(out, frames.size(), reached);
    } else {
      const size_t half = frames.size() / 2;
      Solve(frames.first(half), shared, reached, out);
      Solve(frames.subspan(half), shared, reached, out + half);
    }
    ForEachStepMet(
        added, [&](size_t step, int64_t time) { met_at_[step].erase(met_at_[step].find(time)); });
  }

 private:
  template <typename Visit>
  void ForEachStepMet(std::span<const RowRange> ranges, Visit visit) {
    for (const RowRange range : ranges) {
      for (uint32_t row = range.begin; row < range.end; ++row) {
        if (++visited_ % kBatchRows == 0) context_.CheckCancelled();
        if (times_.IsNull(row)) continue;
        for (size_t step = 0; step < steps_.size(); ++step) {
          if (steps_[step].IsNull(row) || steps_[step].At<int64_t>(row) == 0) continue;
          visit(step, times_.At<int64_t>(row));
        }
      }
    }
  }

  // The tightest chain takes the latest events before this one, and the earliest after it.
  size_t LongestChainThrough(size_t step, int64_t time) const {
    int64_t start = time;
    for (size_t earlier = step; earlier-- > 0;) {
      const auto after = met_at_[earlier].upper_bound(start);
      if (after == met_at_[earlier].begin()) return 0;
      start = *std::prev(after);
    }
    size_t length = 0;
    for (; step < met_at_.size(); ++step) {
      const auto next = met_at_[step].lower_bound(time);
      if (next == met_at_[step].end() || Int128{*next} - start > window_) break;
      time = *next;
      length = step + 1;
    }
    return length;
  }

  const Vector& times_;
  const std::span<const Vector> steps_;
  const int64_t window_;
  const Context& context_;
  std::vector<EventTimes> met_at_;  // For each step.
  size_t visited_ = 0;
};

// How many more sessions there are with the time at `at` than without it.
int64_t SessionsOwedTo(const EventTimes& times, EventTimes::const_iterator at, int64_t gap) {
  const auto starts_session = [&](auto time, auto previous) -> int64_t {
    return time != times.end() && (previous == times.end() || Int128{*time} - *previous > gap);
  };
  const auto before = at == times.begin() ? times.end() : std::prev(at);
  const auto after = std::next(at);
  return starts_session(at, before) + starts_session(after, at) - starts_session(after, before);
}

}  // namespace

Vector FunnelsOfFrames(const Vector& times, std::span<const Vector> steps, int64_t window,
                       std::span<const RowRange> frames, const Context& context) {
  Vector out = Vector::Flat(TypeId::kBigInt, frames.size());
  FrameFunnels(times, steps, window, context).Solve(frames, {}, 0, out.mutable_values<int64_t>());
  return out;
}

Vector SessionCountsOfFrames(const Vector& times, int64_t gap, const FramePieces& frames,
                             const Context& context) {
  Vector out = Vector::Flat(TypeId::kBigInt, frames[0].size());
  EventTimes held;
  int64_t sessions = 0;
  SlidingFrame frame(frames);
  for (size_t row = 0; row < out.size(); ++row) {
    if (row % kBatchRows == 0) context.CheckCancelled();
    frame.MoveTo(row, [&](uint32_t other, int change) {
      if (times.IsNull(other)) return;
      const auto time = times.At<int64_t>(other);
      const auto at = change > 0 ? held.insert(time) : held.find(time);
      sessions += change * SessionsOwedTo(held, at, gap);
      if (change < 0) held.erase(at);
    });
    out.mutable_values<int64_t>()[row] = sessions;
  }
  return out;
}

}  // namespace quern::internal
