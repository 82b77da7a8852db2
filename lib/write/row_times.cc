#include "write/row_times.h"

#include "simd/vectorized.h"

namespace quern::internal {

RowTimes::RowTimes(const Vector& column)
    : flat_(column.Flatten()),
      values_(flat_.values<int64_t>()),
      unit_(column.type() == TypeId::kDate ? kMicrosPerDay : 1) {
  const auto [least, greatest] = simd::ExtremesOf(InstructionSet::kBaseline, values_, flat_.size());
  span_ = {least * unit_, greatest * unit_ + 1};
}

Batch RowTimes::From(int64_t bound, const Batch& batch) const {
  if (span_.from >= bound) return batch;
  if (span_.to <= bound) return {};
  std::vector<uint32_t> kept;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if ((*this)[row] >= bound) kept.push_back(row);
  }
  Batch rest = batch.Take(kept);
  rest.piece = batch.piece;
  return rest;
}

}  // namespace quern::internal
