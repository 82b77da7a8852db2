// Dictionary-encodes a host's text column that has few distinct values, such as a country. Each
// value is then copied, checked and hashed once, rather than for every event and every layout.
#pragma once

#include <optional>

#include "column/vector.h"
#include "quern/value.hpp"
#include "segment/string_interner.h"

namespace quern::internal {

// For the successive arrays of one VARCHAR column.
class RepeatedText {
 public:
  // Returns a dictionary vector, or nothing if the array is not text, or is too short or too varied
  // to gain from one. Throws as ToVector does.
  std::optional<Vector> Code(const ColumnView& column);

 private:
  bool Intern(std::span<const std::string_view> texts, std::span<const uint8_t> nulls,
              uint32_t* codes);

  StringInterner texts_;
  std::shared_ptr<const Vector> dictionary_;  // `texts_`, and then a NULL once there has been one.
  bool has_null_ = false;
  size_t rows_to_pass_ = 0;
};

}  // namespace quern::internal
