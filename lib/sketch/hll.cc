#include "sketch/hll.h"

#include <cmath>
#include <numbers>

namespace quern::internal {
namespace {

// Two values have the same coupon once in this many times.
constexpr double kCouponSpace = 3.0 * (1 << 26);

// x + x^2 + 2 x^4 + 4 x^8 + ..., for x below 1.
double ErtlSigma(double x) {
  double sum = x;
  double weight = 1;
  for (double before = -1; sum != before; weight *= 2) {
    before = sum;
    x *= x;
    sum += x * weight;
  }
  return sum;
}

}  // namespace

void Hll::AddCoupon(uint32_t coupon) {
  if (!registers_.empty()) return Offer(coupon, coupon >> kSlotBits);
  coupons_.Insert(coupon);
  if (coupons_.size() > MostCoupons()) UseRegisters();
}

void Hll::UseRegisters() {
  if (!registers_.empty()) return;
  registers_.resize(size_t{1} << lg_k_);
  coupons_.ForEach([this](uint32_t coupon) { Offer(coupon, coupon >> kSlotBits); });
  coupons_ = {};
}

void Hll::ShrinkTo(uint8_t lg_k) {
  if (lg_k >= lg_k_) return;
  lg_k_ = lg_k;
  if (registers_.empty() && coupons_.size() <= MostCoupons()) return;
  const std::vector<uint8_t> wider = std::exchange(registers_, {});
  UseRegisters();
  for (size_t slot = 0; slot < wider.size(); ++slot) Offer(slot, wider[slot]);
}

Hll::Histogram Hll::CountRegisters() const {
  // Neighbouring registers are often equal. Separate counters keep each increment from waiting for
  // the one before.
  std::array<Histogram, 4> parts{};
  for (size_t slot = 0; slot < registers_.size(); slot += parts.size()) {
#pragma GCC unroll 4
    for (size_t part = 0; part < parts.size(); ++part) ++parts[part][registers_[slot + part]];
  }
  Histogram histogram{};
  for (const Histogram& part : parts) {
    for (size_t rank = 0; rank < part.size(); ++rank) histogram[rank] += part[rank];
  }
  return histogram;
}

// Otmar Ertl's improved estimator (arXiv:1702.01284), which needs no table of corrections.
double Hll::EstimateFrom(const Histogram& histogram, size_t registers) {
  if (histogram[0] == registers) return 0;
  const auto m = static_cast<double>(registers);
  double sum = 0;
  for (size_t rank = histogram.size() - 1; rank > 0; --rank) sum = (sum + histogram[rank]) / 2;
  sum += m * ErtlSigma(histogram[0] / m);
  const double alpha = 1 / (2 * std::numbers::ln2) / (1 + 1.079 / m);
  return alpha * m * m / sum;
}

double Hll::Estimate() const {
  if (!registers_.empty()) return EstimateFrom(CountRegisters(), registers_.size());
  const auto count = static_cast<double>(coupons_.size());
  return count + std::round(count * count / 2 / kCouponSpace);
}

EstimateBounds Hll::Bounds(int64_t sigmas) const {
  const double z = CheckSigmas(sigmas);
  const double estimate = Estimate();
  if (registers_.empty()) {
    const double spread = std::round(z * estimate / std::sqrt(2 * kCouponSpace));
    return {std::max(static_cast<double>(coupons_.size()), estimate - spread), estimate + spread};
  }
  const double error = z * 1.04 / std::sqrt(static_cast<double>(registers_.size()));
  return {estimate / (1 + error), estimate / (1 - error)};
}

}  // namespace quern::internal
