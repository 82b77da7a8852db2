#include "exec/join/key_filter.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "exec/scan/integer_bits.h"

namespace quern::internal {
namespace {

// A list lets the scan use its indexes. For integers a bitmap soon beats it.
constexpr size_t kMostListedIntegers = 8;
constexpr size_t kMostListedKeys = 1024;
constexpr double kMostUsefulDensity = 0.9;
constexpr size_t kMostHashedKeys = 1 << 18;

// A Bloom filter with one bit for each key. Once most values have passed it, it lets all pass.
class HashedKeys {
 public:
  explicit HashedKeys(const Vector& keys)
      : words_(std::bit_ceil(keys.size())), shift_(58 - std::countr_zero(words_.size())) {
    std::vector<uint64_t> hashes(keys.size());
    HashRows(keys, /*combine=*/false, hashes.data());
    for (const uint64_t hash : hashes)
      words_[hash >> shift_ >> 6] |= uint64_t{1} << (hash >> shift_ & 63);
  }

  Vector MayHave(const Vector& values, size_t rows) {
    constexpr size_t kRowsToJudgeBy = 1 << 17;
    const size_t tested = tested_.load(std::memory_order_relaxed);
    if (tested > kRowsToJudgeBy && passed_.load(std::memory_order_relaxed) > tested / 4 * 3) {
      return Vector::Constant(Datum::Boolean(true), rows);
    }
    Vector found = Vector::Flat(TypeId::kBoolean, rows);
    auto* out = found.mutable_values<uint64_t>();
    HashRows(values, /*combine=*/false, out);
    const uint64_t* words = words_.data();
    const int shift = shift_;
    size_t passed = 0;
    for (size_t row = 0; row < rows; ++row) {
      const uint64_t bit = out[row] >> shift;
      passed += out[row] = words[bit / 64] >> (bit % 64) & 1;
    }
    tested_.fetch_add(rows, std::memory_order_relaxed);
    passed_.fetch_add(passed, std::memory_order_relaxed);
    return found;
  }

 private:
  std::vector<uint64_t> words_;
  const int shift_;
  std::atomic<size_t> tested_ = 0;
  std::atomic<size_t> passed_ = 0;
};

}  // namespace

void KeyFilter::Fill(const Vector& keys, bool are_distinct) {
  if (match_ != Match::kEqual) return FillBound(keys);
  const bool are_integers = PhysicalOf(keys.type()) == Physical::kInt;
  if (are_integers && keys.size() > kMostListedIntegers && FillIntegers(keys, are_distinct)) return;
  if (keys.size() > kMostListedKeys) return FillHashes(keys);
  for (size_t row = 0; row < keys.size(); ++row) {
    if (!keys.IsNull(row)) listed_.push_back(MakeConstant(keys.Get(row)));
  }
}

void KeyFilter::FillBound(const Vector& keys) {
  if (keys.size() > kMostListedKeys) return;
  Datum& bound = match_ == Match::kAtLeast ? least_ : most_;
  for (size_t row = 0; row < keys.size(); ++row) {
    if (keys.IsNull(row)) continue;
    Datum key = keys.Get(row);
    if (bound.is_null() || (key.CompareTo(bound) < 0) == (match_ == Match::kAtLeast))
      bound = std::move(key);
  }
}

void KeyFilter::FillHashes(const Vector& keys) {
  if (keys.size() > kMostHashedKeys) return;
  may_be_key_ = [hashed = std::make_shared<HashedKeys>(keys)](
                    std::span<const Vector> args, size_t rows, const Context& /*context*/) {
    return hashed->MayHave(args[0], rows);
  };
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
  if (span >= IntegerBits::kMostBits && !is_dense) FillHashes(keys);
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
  std::vector<ExprPtr> conditions;
  if (!least_.is_null()) conditions.push_back(MakeCall(">=", {key, MakeConstant(least_)}));
  if (!most_.is_null()) conditions.push_back(MakeCall("<=", {key, MakeConstant(most_)}));
  if (may_be_key_ != nullptr) {
    conditions.push_back(MakeHostCall(
        {.name = "may_be_key", .kernel = may_be_key_, .can_fail = false}, TypeId::kBoolean, {key}));
  }
  if (bits_ != nullptr) conditions.push_back(IntegerBits::MakeCondition(key, bits_));
  return conditions;
}

}  // namespace quern::internal
