#include "wire.h"

#include "errors.h"

namespace quern::server {

void FillLength(size_t at, size_t length, std::string& out) {
  if (length > INT32_MAX) Fail(kLimitExceeded, "the protocol cannot carry a row of 2 GiB");
  for (size_t i = 0; i < 4; ++i) out[at + i] = static_cast<char>(length >> (24 - 8 * i));
}

std::string_view FieldReader::Bytes(size_t count) {
  if (count > rest_.size()) Refuse("it ends within a field");
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

std::string_view FieldReader::String() {
  const std::string_view text = Bytes(rest_.find('\0'));
  Bytes(1);
  return text;
}

std::optional<std::string_view> FieldReader::NullableBytes() {
  const auto length = Integer<uint32_t>();
  return length == UINT32_MAX ? std::nullopt : std::optional(Bytes(length));
}

void FieldReader::ExpectEnd() const {
  if (!at_end()) Refuse("it goes on after its last field");
}

void FieldReader::Refuse(std::string_view reason) const {
  if (kind_ == Kind::kValue) Fail(kInvalidBinary, "malformed binary value: " + std::string(reason));
  throw FatalError(kProtocolViolation, "malformed message: " + std::string(reason));
}

}  // namespace quern::server
