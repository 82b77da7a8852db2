// Bytes as text and back, and hashes.
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "column/list.h"
#include "column/text.h"
#include "function/scalars/digests.h"
#include "function/scalars/families.h"

namespace quern::internal {
namespace {

constexpr std::string_view kUpperHexDigits = "0123456789ABCDEF";

std::string HexOfBytes(std::string_view bytes) {
  std::string out;
  out.reserve(2 * bytes.size());
  for (const uint8_t byte : bytes) out += {kUpperHexDigits[byte >> 4], kUpperHexDigits[byte & 15]};
  return out;
}

std::string HexOfNumber(uint64_t number) {
  std::string out;
  do {
    out.insert(out.begin(), kUpperHexDigits[number & 15]);
  } while ((number >>= 4) != 0);
  return out;
}

// An odd number of digits starts with half a byte.
std::string BytesOfHex(std::string_view text) {
  std::string out(CeilDiv(text.size(), 2), '\0');
  for (size_t i = 0; i < text.size(); ++i) {
    if (HexDigitValue(text[i]) < 0) {
      Fail(ErrorCode::kData, Quoted(text), " is not hexadecimal: see its byte ", i + 1);
    }
    char& byte = out[(i + text.size() % 2) / 2];
    byte = static_cast<char>(byte << 4 | HexDigitValue(text[i]));
  }
  return out;
}

std::string Base64OfBytes(std::string_view bytes) {
  return absl::Base64Escape({bytes.data(), bytes.size()});
}

std::string BytesOfBase64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  // Abseil would skip spaces, take dots for padding, and stop at a NUL.
  const auto is_digit = [](char c) { return absl::ascii_isalnum(c) || c == '+' || c == '/'; };
  std::string out;
  if (!std::ranges::all_of(digits, is_digit) ||
      !absl::Base64Unescape({digits.data(), digits.size()}, &out)) {
    Fail(ErrorCode::kData, Quoted(text), " is not base64");
  }
  return out;
}

std::string_view CheckedUtf8(std::string_view bytes) {
  if (!IsValidUtf8(bytes)) {
    Fail(ErrorCode::kData, Quoted(Datum::Of(TypeId::kBlob, bytes).ToString()),
         " is not UTF-8, so it cannot be text");
  }
  return bytes;
}

std::string UrlEncoded(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool unreserved = IsDecimalDigit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
                            c == '-' || c == '.' || c == '_' || c == '~';
    out += unreserved ? std::string(1, c) : '%' + HexOfBytes({&c, 1});
  }
  return out;
}

std::string_view UrlDecoded(Arena& arena, std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escaped = text[i] == '%' && i + 2 < text.size() && HexDigitValue(text[i + 1]) >= 0 &&
                         HexDigitValue(text[i + 2]) >= 0;
    out += escaped ? BytesOfHex(text.substr(i + 1, 2))[0] : text[i];
    i += escaped ? 2 : 0;
  }
  return arena.Copy(CheckedUtf8(out));
}

// A rollup may store it, so it must never change: XXH3 of the arguments as a list encodes them.
Vector StableHashes(Type type, std::span<const Vector> args, size_t rows) {
  Vector out = Vector::Flat(type, rows);
  ListWriter values;
  for (size_t r = 0; r < rows; ++r) {
    values.Clear();
    for (const Vector& arg : args) values.AddRow(arg, r);
    out.mutable_values<Int128>()[r] = Checksum(values.bytes());
  }
  return out;
}

}  // namespace

Scalars EncodingScalars() {
  using namespace sql_types;
  Scalars scalars = {
      Total("hex", {kBigInt}, kVarchar, [](int64_t number) { return HexOfNumber(number); }),
      Total("hex", {kUBigInt}, kVarchar,
            [](Int128 number) { return HexOfNumber(static_cast<uint64_t>(number)); }),
      Alias("to_hex", "hex"),
      Partial("unhex", {kVarchar}, kBlob, [](std::string_view text) { return BytesOfHex(text); }),
      Alias("from_hex", "unhex"),
      Alias("base64", "to_base64"),
      Partial("from_base64", {kVarchar}, kBlob,
              [](std::string_view text) { return BytesOfBase64(text); }),
      Total("encode", {kVarchar}, kBlob, [](std::string_view text) { return text; }),
      Partial("decode", {kBlob}, kVarchar,
              [](std::string_view bytes) { return CheckedUtf8(bytes); }),
      Total("url_encode", {kVarchar}, kVarchar,
            [](std::string_view text) { return UrlEncoded(text); }),
      Partial("url_decode", {kVarchar}, kVarchar,
              [](Arena& arena, std::string_view text) { return UrlDecoded(arena, text); }),
      Scalar("hash", {kAny, kAny}, kUBigInt, StableHashes, /*can_fail=*/false).Variadic(),
  };
  for (const Type type : {kVarchar, kBlob}) {
    scalars.insert(
        scalars.end(),
        {Total("hex", {type}, kVarchar, [](std::string_view bytes) { return HexOfBytes(bytes); }),
         Total("to_base64", {type}, kVarchar,
               [](std::string_view bytes) { return Base64OfBytes(bytes); }),
         Total("md5", {type}, kVarchar,
               [](std::string_view bytes) { return AsciiLower(HexOfBytes(Md5Digest(bytes))); }),
         Total("sha256", {type}, kVarchar, [](std::string_view bytes) {
           return AsciiLower(HexOfBytes(Sha256Digest(bytes)));
         })});
  }
  return scalars;
}

}  // namespace quern::internal
