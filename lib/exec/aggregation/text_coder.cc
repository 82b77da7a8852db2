#include "exec/aggregation/text_coder.h"

#include <algorithm>

namespace quern::internal {

bool TextCoder::Suits(const Vector& key) {
  return key.is_dictionary() && PhysicalOf(key.type()) == Physical::kBytes &&
         key.dictionary()->size() <= kFew;
}

std::vector<uint32_t> TextCoder::NumbersOf(const Vector& values) {
  std::vector<uint32_t> numbers(values.size());
  strings_.Insert({&values, 1}, HashKeys({&values, 1}).data(), numbers.data());
  return numbers;
}

Vector TextCoder::Encode(const Vector& key) {
  Vector encoded = Vector::Flat(TypeId::kBigInt, key.size());
  auto* out = encoded.mutable_values<int64_t>();
  if (!Suits(key)) {
    std::ranges::copy(NumbersOf(key), out);
    return encoded;
  }
  if (last_input_ != key.dictionary()) {
    last_input_ = key.dictionary();
    numbers_ = NumbersOf(*last_input_);
  }
  std::transform(key.codes(), key.codes() + key.size(), out,
                 [numbers = numbers_.data()](uint32_t code) { return numbers[code]; });
  return encoded;
}

Vector TextCoder::Decode(const Vector& numbers) {
  if (output_ == nullptr || output_->size() != strings_.size()) {
    output_ = std::make_shared<const Vector>(strings_.Keys()[0]);
  }
  Vector key = Vector::Dictionary(output_, numbers.size());
  std::copy_n(numbers.values<int64_t>(), numbers.size(), key.mutable_codes());
  return key;
}

}  // namespace quern::internal
