#include "exec/range.h"

#include <algorithm>

#include "base/error.h"
#include "column/interval.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

// Values are reckoned from the start, so that a month after January 31 does not shorten the rest.
class Progression {
 public:
  explicit Progression(const RangeSpec& spec) : start_(spec.start.as<int64_t>()) {
    if (spec.step.type() != TypeId::kInterval) {
      stride_ = spec.step.as<int64_t>();
    } else {
      const Interval step = UnpackInterval(spec.step.as<Int128>());
      const int64_t length = IntervalLength(spec.step.as<Int128>());
      months_ = step.months;
      stride_ = length - Int128{months_} * kDaysPerIntervalMonth * kMicrosPerDay;
    }
    if (months_ == 0 && stride_ == 0) Fail(ErrorCode::kInvalid, "a range's step cannot be zero");
    if (months_ != 0 && stride_ != 0 && (months_ < 0) != (stride_ < 0)) {
      Fail(ErrorCode::kInvalid, "a range's step cannot mix positive and negative parts");
    }
  }

  uint64_t CountUntil(int64_t stop, bool includes_stop) const {
    const int sign = months_ < 0 || stride_ < 0 ? -1 : 1;
    const Int128 reach = (Int128{stop} - start_) * sign - (includes_stop ? 0 : 1);
    if (reach < 0) return 0;
    constexpr Int128 kShortestMonth = 28 * kMicrosPerDay;
    Int128 most = reach / ((months_ * kShortestMonth + stride_) * sign) + 1;
    if (most > INT64_MAX) Fail(ErrorCode::kLimit, "a range has at most ", INT64_MAX, " values");
    for (Int128 least = months_ == 0 ? most : 1; least < most;) {
      const Int128 middle = (least + most + 1) / 2;
      const std::optional<Int128> last = At(middle - 1);
      if (last && (*last - start_) * sign <= reach) {
        least = middle;
      } else {
        most = middle - 1;
      }
    }
    return static_cast<uint64_t>(most);
  }

  void Fill(uint64_t first, size_t count, int64_t* values) const {
    if (months_ != 0) {
      for (size_t i = 0; i < count; ++i)
        values[i] = static_cast<int64_t>(At(first + i).value_or(0));
      return;
    }
    const auto stride = static_cast<uint64_t>(stride_);
    uint64_t value = static_cast<uint64_t>(start_) + first * stride;
    for (size_t i = 0; i < count; ++i, value += stride) values[i] = static_cast<int64_t>(value);
  }

 private:
  // Nothing if it is past the end of the calendar.
  std::optional<Int128> At(Int128 index) const {
    const auto moved = AddInterval(start_, {.months = static_cast<int32_t>(index * months_)});
    if (!moved) return std::nullopt;
    return *moved + index * stride_;
  }

  int64_t start_;
  int32_t months_ = 0;
  Int128 stride_ = 0;
};

}  // namespace

uint64_t RangeSize(const RangeSpec& spec) {
  if (spec.start.is_null() || spec.stop.is_null() || spec.step.is_null()) return 0;
  return Progression(spec).CountUntil(spec.stop.as<int64_t>(), spec.includes_stop);
}

SourcePtr MakeRange(const RangeSpec& spec) {
  const uint64_t size = RangeSize(spec);
  if (size == 0) return MakeBatchSource({});
  return MakePieceSource(CeilDiv(size, kBatchRows), [size, type = spec.start.type(),
                                                     values = Progression(spec)](uint64_t i) {
    const size_t rows = std::min<uint64_t>(kBatchRows, size - i * kBatchRows);
    Vector column = Vector::Flat(type, rows);
    values.Fill(i * kBatchRows, rows, column.mutable_values<int64_t>());
    return Batch{{std::move(column)}, rows};
  });
}

}  // namespace quern::internal
