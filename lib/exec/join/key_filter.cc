#include "exec/join/key_filter.h"

#include <algorithm>

#include "exec/scan/integer_bits.h"

namespace quern::internal {
namespace {

// A list lets the scan use its indexes. For integers a bitmap soon beats it.
constexpr size_t kMostListedIntegers = 8;
constexpr size_t kMostListedKeys = 1024;
constexpr double kMostUsefulDensity = 0.9;

}  // namespace

void KeyFilter::Fill(const Vector& keys, bool are_distinct) {
  const bool are_integers = PhysicalOf(keys.type()) == Physical::kInt;
  if (are_integers && keys.size() > kMostListedIntegers && FillIntegers(keys, are_distinct)) return;
  if (keys.size() > kMostListedKeys) return;
  for (size_t row = 0; row < keys.size(); ++row) {
    if (!keys.IsNull(row)) listed_.push_back(MakeConstant(keys.Get(row)));
  }
}

bool KeyFilter::FillIntegers(const Vector& keys, bool are_distinct) {
  const auto for_each_key = [&](auto visit) {
    const int64_t* values = keys.values<int64_t>();
    const uint8_t* nulls = keys.nulls();
    for (size_t row = 0; row < keys.size(); ++row) {
      if (nulls == nullptr || nulls[row] == 0) visit(values[row]);
    }
  };
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  for_each_key([&](int64_t key) {
    least = std::min(least, key);
    most = std::max(most, key);
  });
  if (least > most) return true;
  // A few keys that lie far apart rule out most blocks, or are found by a skip index.
  constexpr uint64_t kFarApart = 4096;
  const uint64_t span = static_cast<uint64_t>(most) - least;
  if (keys.size() <= kMostListedKeys / 4 && span / kFarApart > keys.size()) return false;

  least_ = Datum::Of(keys.type(), least);
  most_ = Datum::Of(keys.type(), most);
  const bool is_dense =
      are_distinct && keys.size() >= kMostUsefulDensity * static_cast<double>(span);
  if (span >= IntegerBits::kMostBits || is_dense) return true;
  auto bits = std::make_shared<IntegerBits>(least, most);
  for_each_key([&](int64_t key) { bits->Add(key); });
  if (bits->density() < kMostUsefulDensity) bits_ = std::move(bits);
  return true;
}

std::vector<ExprPtr> KeyFilter::ConditionsOn(const ExprPtr& key) const {
  if (!listed_.empty()) {
    std::vector<ExprPtr> args = {key};
    args.insert(args.end(), listed_.begin(), listed_.end());
    return {MakeCall("in", std::move(args))};
  }
  if (least_.is_null()) return {};
  std::vector<ExprPtr> conditions = {MakeCall(">=", {key, MakeConstant(least_)}),
                                     MakeCall("<=", {key, MakeConstant(most_)})};
  if (bits_ != nullptr) conditions.push_back(IntegerBits::MakeCondition(key, bits_));
  return conditions;
}

}  // namespace quern::internal
