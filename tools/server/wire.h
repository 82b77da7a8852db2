// The fields that messages and binary values are made of. Integers are big-endian.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace quern::server {

template <std::integral T>
void AppendInteger(T value, std::string& out) {
  for (size_t i = sizeof(T); i-- > 0;) out += static_cast<char>(value >> 8 * i);
}

// Overwrites the four bytes at `at` with `length`. Throws if it does not fit.
void FillLength(size_t at, size_t length, std::string& out);

// Takes fields from the front of some bytes, and never reads past their end.
class FieldReader {
 public:
  // What the bytes are, which decides what malformed ones cost.
  enum class Kind {
    kMessage,  // The connection.
    kValue,    // The statement.
  };

  FieldReader(std::string_view bytes, Kind kind) : rest_(bytes), kind_(kind) {}

  template <std::integral T>
  T Integer() {
    uint64_t value = 0;
    for (const uint8_t byte : Bytes(sizeof(T))) value = value << 8 | byte;
    return static_cast<T>(value);
  }
  std::string_view Bytes(size_t count);
  // Up to a zero byte, which is taken too.
  std::string_view String();
  // A length and that many bytes, or nothing for the length -1.
  std::optional<std::string_view> NullableBytes();
  std::string_view Rest() { return Bytes(rest_.size()); }

  bool at_end() const { return rest_.empty(); }
  void ExpectEnd() const;
  [[noreturn]] void Refuse(std::string_view reason) const;

 private:
  std::string_view rest_;
  Kind kind_;
};

}  // namespace quern::server
