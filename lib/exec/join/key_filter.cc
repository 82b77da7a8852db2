#include "exec/join/key_filter.h"

#include <algorithm>

namespace quern::internal {
namespace {

// A list lets the scan use its indexes. For integers a bitmap soon beats it.
constexpr size_t kMostListedIntegers = 8;
constexpr size_t kMostListedKeys = 1024;
constexpr uint64_t kMostKeyBits = uint64_t{1} << 25;

ExprPtr MakeBitTest(const ExprPtr& key, int64_t least,
                    std::shared_ptr<const std::vector<uint64_t>> bits) {
  Kernel test = [least, bits = std::move(bits)](std::span<const Vector> args, size_t rows,
                                                const Context&) {
    const Vector keys = args[0].Flatten();
    const int64_t* values = keys.values<int64_t>();
    const uint64_t* words = bits->data();
    const uint64_t last_bit = bits->size() * 64 - 1;
    Vector out = Vector::Flat(TypeId::kBoolean, rows);
    int64_t* found = out.mutable_values<int64_t>();
    for (size_t row = 0; row < rows; ++row) {
      const uint64_t bit = std::min(static_cast<uint64_t>(values[row]) - least, last_bit);
      found[row] = static_cast<int64_t>(words[bit / 64] >> (bit % 64) & 1);
    }
    if (keys.nulls() != nullptr) std::copy_n(keys.nulls(), rows, out.mutable_nulls());
    return out;
  };
  return MakeHostCall({.name = "is_join_key", .kernel = std::move(test), .can_fail = false},
                      TypeId::kBoolean, {key});
}

}  // namespace

void KeyFilter::Fill(const Vector& keys) {
  const bool are_integers = PhysicalOf(keys.type()) == Physical::kInt;
  if (keys.size() > (are_integers ? kMostListedIntegers : kMostListedKeys)) {
    if (are_integers) FillIntegers(keys);
    return;
  }
  for (size_t row = 0; row < keys.size(); ++row) {
    if (!keys.IsNull(row)) listed_.push_back(MakeConstant(keys.Get(row)));
  }
}

void KeyFilter::FillIntegers(const Vector& keys) {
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
  if (least > most) return;
  least_ = Datum::Of(keys.type(), least);
  most_ = Datum::Of(keys.type(), most);
  const uint64_t span = static_cast<uint64_t>(most) - least;
  if (span >= kMostKeyBits) return;

  std::vector<uint64_t> bits(span / 64 + 2);  // The last bit is clear, and stands for all others.
  uint64_t distinct = 0;
  for_each_key([&](int64_t key) {
    const uint64_t bit = key - least;
    distinct += ~bits[bit / 64] >> (bit % 64) & 1;
    bits[bit / 64] |= uint64_t{1} << (bit % 64);
  });
  if (distinct <= span) bits_ = std::make_shared<std::vector<uint64_t>>(std::move(bits));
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
  if (bits_ != nullptr) conditions.push_back(MakeBitTest(key, least_.as<int64_t>(), bits_));
  return conditions;
}

}  // namespace quern::internal
