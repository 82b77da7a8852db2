#include "exec/aggregation/key_packing.h"

#include <algorithm>
#include <numeric>

namespace quern::internal {
namespace {

// Returns whether the key may have NULLs.
bool CollectValues(const Vector& key, std::vector<int64_t>& values) {
  const Vector flat = key.Flatten();
  const auto* all = flat.values<int64_t>();
  if (flat.nulls() == nullptr) {
    values.insert(values.end(), all, all + flat.size());
    return false;
  }
  for (size_t row = 0; row < flat.size(); ++row) {
    if (!flat.IsNull(row)) values.push_back(all[row]);
  }
  return true;
}

}  // namespace

KeyPacking::Digit::Digit(Type type, std::span<const int64_t> values, bool has_nulls)
    : type(type), has_nulls(has_nulls) {
  if (values.empty()) return;
  const auto [least, greatest] = std::ranges::minmax(values);
  base = least;
  const uint64_t span = greatest - base;
  divisor = ExactDivisor(step = std::max<uint64_t>(span, 1));
  for (size_t i = 0; i < values.size() && step > 1; ++i) {
    const uint64_t offset = values[i] - base;
    if (!divisor.Divides(offset)) divisor = ExactDivisor(step = std::gcd(step, offset));
  }
  bits = std::bit_width(span / step);
}

std::optional<KeyPacking> KeyPacking::For(std::span<const Vector> keys,
                                          std::span<const Vector> more) {
  const auto is_integer = [](const Vector& key) {
    return PhysicalOf(key.type()) == Physical::kInt;
  };

  KeyPacking packing;
  if (keys.size() == 1 && WidthOf(keys[0].type()) == sizeof(uint64_t) &&
      keys[0].nulls() == nullptr && (more.empty() || more[0].nulls() == nullptr)) {
    packing.whole_ = keys[0].type();
    return packing;
  }
  if (!std::ranges::all_of(keys, is_integer)) return std::nullopt;
  int spare = kBits;
  for (size_t k = 0; k < keys.size(); ++k) {
    std::vector<int64_t> values;
    bool has_nulls = CollectValues(keys[k], values);
    if (!more.empty()) has_nulls |= CollectValues(more[k], values);
    spare -= packing.digits_.emplace_back(keys[k].type(), values, has_nulls).width();
    if (spare < 0) return std::nullopt;
  }
  for (Digit& digit : packing.digits_) {
    // Past the greatest quotient, numbers that are no multiples would pass for steps.
    const int room = std::bit_width(digit.divisor.greatest_quotient()) - 1 - digit.bits;
    if (room < 0) return std::nullopt;
    const int more_bits = std::min<int>(spare / keys.size(), room);
    digit.base -= (((uint64_t{1} << more_bits) - 1) << digit.bits) / 2 * digit.step;
    digit.bits += more_bits;
  }
  return packing;
}

bool KeyPacking::Digit::AddTo(std::span<uint64_t> words, const Vector& key, int shift) const {
  if (key.nulls() != nullptr && !has_nulls) return false;
  const Vector flat = key.Flatten();
  const uint64_t null_bit = uint64_t{1} << bits;
  const auto add = [=, values = flat.values<uint64_t>(), base = base](auto steps_of, auto null_of) {
    uint64_t all = 0;
    for (size_t row = 0; row < words.size(); ++row) {
      const uint64_t steps = steps_of(values[row] - base) & (null_of(row) - 1);
      all |= steps;
      words[row] |= (steps | (null_bit & -null_of(row))) << shift;
    }
    return all < null_bit;
  };
  const auto quotient = [by = divisor](uint64_t offset) { return by.Quotient(offset); };
  const auto never = [](size_t) { return uint64_t{0}; };
  if (flat.nulls() != nullptr) {
    return add(quotient, [nulls = flat.nulls()](size_t row) { return uint64_t{nulls[row]}; });
  }
  return step == 1 ? add(std::identity(), never) : add(quotient, never);
}

bool KeyPacking::Pack(std::span<const Vector> keys, std::span<uint64_t> words) const {
  if (whole_ && !keys.empty()) {
    const Vector flat = keys[0].Flatten();
    if (IsFloat(*whole_)) {
      std::ranges::transform(std::span(flat.values<double>(), words.size()), words.begin(),
                             [](double value) { return OrderedBits(value + 0.0); });
    } else {
      std::copy_n(flat.values<uint64_t>(), words.size(), words.begin());
    }
    return keys[0].nulls() == nullptr;
  }
  std::ranges::fill(words, 0);
  int shift = 0;
  for (size_t k = 0; k < keys.size(); shift += digits_[k++].width()) {
    if (!digits_[k].AddTo(words, keys[k], shift)) return false;
  }
  return true;
}

std::vector<Vector> KeyPacking::Unpack(std::span<const uint64_t> words) const {
  std::vector<Vector> keys;
  if (whole_) {
    keys.push_back(Vector::Flat(*whole_, words.size()));
    if (IsFloat(*whole_)) {
      std::ranges::transform(words, keys[0].mutable_values<double>(), FromOrderedBits);
    } else {
      std::ranges::copy(words, keys[0].mutable_values<uint64_t>());
    }
  }
  for (int shift = 0; const Digit& digit : digits_) {
    Vector& key = keys.emplace_back(Vector::Flat(digit.type, words.size()));
    const uint64_t null_bit = uint64_t{1} << digit.bits;
    std::ranges::transform(words, key.mutable_values<uint64_t>(), [=](uint64_t word) {
      return digit.base + (word >> shift & (null_bit - 1)) * digit.step;
    });
    for (size_t row = 0; digit.has_nulls && row < words.size(); ++row) {
      if ((words[row] >> shift & null_bit) != 0) key.SetNull(row);
    }
    if (digit.has_nulls) key.mutable_nulls();
    shift += digit.width();
  }
  return keys;
}

}  // namespace quern::internal
