// Stands a number in for each string of a key that has few, such as a country beside a user's id.
// Groups then cost no copying or comparing of strings, and come out as codes again.
#pragma once

#include "column/key_table.h"

namespace quern::internal {

// For one thread.
class TextCoder {
 public:
  static constexpr size_t kFew = 256;

  // Whether a key that starts like this is likely to have few strings.
  static bool Suits(const Vector& key);

  explicit TextCoder(Type type) : strings_({&type, 1}) {}

  // A flat BIGINT vector.
  Vector Encode(const Vector& key);
  Vector Decode(const Vector& numbers);

  size_t Bytes() const { return strings_.Bytes(); }

 private:
  std::vector<uint32_t> NumbersOf(const Vector& values);

  KeyTable strings_;
  std::shared_ptr<const Vector> last_input_;  // A dictionary,
  std::vector<uint32_t> numbers_;             // and the numbers of its entries.
  std::shared_ptr<const Vector> output_;
};

}  // namespace quern::internal
