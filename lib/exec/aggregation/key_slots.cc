#include "exec/aggregation/key_slots.h"

#include <algorithm>

namespace quern::internal {
namespace {

bool HaveSameEntries(const Vector& a, const Vector& b) {
  if (a.size() != b.size()) return false;
  return WithPhysical(a.type(), [&]<typename T>(T) {
    for (size_t i = 0; i < a.size(); ++i) {
      if (a.IsNull(i) != b.IsNull(i) || !Equal(a.values<T>()[i], b.values<T>()[i])) return false;
    }
    return true;
  });
}

}  // namespace

std::optional<size_t> KeySlots::CountFor(std::span<const Vector> keys) {
  constexpr size_t kMostSlots = size_t{1} << 22;
  size_t slots = 1;
  for (const Vector& key : keys) {
    if (key.is_flat()) return std::nullopt;
    if (key.is_dictionary()) slots *= key.dictionary()->size();
    if (slots > kMostSlots) return std::nullopt;
  }
  return slots;
}

bool KeySlots::Holds(std::span<const Vector> keys, size_t most_compared) {
  if (keys_.empty()) return false;
  for (size_t k = 0; k < keys.size(); ++k) {
    const Vector& key = keys[k];
    if (key.form() != keys_[k].form()) return false;
    if (key.is_constant() && CompareRows(key, 0, keys_[k], 0) != 0) return false;
    if (key.dictionary() == keys_[k].dictionary()) continue;
    if (key.dictionary()->size() > most_compared ||
        !HaveSameEntries(*key.dictionary(), *keys_[k].dictionary())) {
      return false;
    }
    keys_[k] = key;
  }
  return true;
}

const uint32_t* KeySlots::Of(std::span<const Vector> keys) {
  const size_t rows = keys[0].size();
  const uint32_t* slots = nullptr;
  for (const Vector& key : keys) {
    if (key.is_constant()) continue;
    if (slots == nullptr) {
      slots = key.codes();
      continue;
    }
    slots_.resize(std::max(slots_.size(), rows));
    const auto radix = static_cast<uint32_t>(key.dictionary()->size());
    kernels_.add_digit(slots, key.codes(), rows, radix, slots_.data());
    slots = slots_.data();
  }
  return slots;
}

std::vector<Vector> KeySlots::KeysAt(std::vector<uint32_t> slots) const {
  std::vector<Vector> keys(keys_.size());
  for (size_t k = keys.size(); k-- > 0;) {
    if (keys_[k].is_constant()) {
      keys[k] = keys_[k].Slice(0, slots.size());
      continue;
    }
    const auto radix = static_cast<uint32_t>(keys_[k].dictionary()->size());
    keys[k] = Vector::Dictionary(keys_[k].dictionary(), slots.size());
    uint32_t* codes = keys[k].mutable_codes();
    if (k == 0) {
      std::ranges::copy(slots, codes);
      break;
    }
    for (size_t i = 0; i < slots.size(); ++i) {
      codes[i] = slots[i] % radix;
      slots[i] /= radix;
    }
  }
  return keys;
}

}  // namespace quern::internal
