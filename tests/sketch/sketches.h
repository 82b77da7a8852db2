// Sketches of known values, for the tests of this layer.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/text.h"
#include "quern/error.hpp"
#include "sketch/bloom.h"
#include "sketch/frequent.h"
#include "sketch/histogram.h"
#include "sketch/hll.h"
#include "sketch/integer_set.h"
#include "sketch/kll.h"
#include "sketch/theta.h"

namespace quern::internal {

// With the integers from `first` up to `end` added.
template <typename Sketch>
Sketch Filled(Sketch sketch, int64_t first, int64_t end) {
  for (int64_t i = first; i < end; ++i) {
    if constexpr (std::is_same_v<Sketch, Kll> || std::is_same_v<Sketch, Histogram> ||
                  std::is_same_v<Sketch, IntegerSet>) {
      sketch.Add(i);
    } else if constexpr (std::is_same_v<Sketch, Frequent>) {
      sketch.Add(Concat(i));
    } else {
      sketch.Add(DigestOfWord(i));
    }
  }
  return sketch;
}

// Spaces are ignored.
inline std::string FromHex(std::string hex) {
  std::erase(hex, ' ');
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

inline auto IsRefused(ErrorCode code, const std::string& words) {
  return ::testing::Throws<Error>(
      ::testing::AllOf(::testing::Property(&Error::code, code),
                       ::testing::Property(&Error::what, ::testing::HasSubstr(words))));
}

}  // namespace quern::internal
