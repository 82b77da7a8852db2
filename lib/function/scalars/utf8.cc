#include "function/scalars/utf8.h"

#include <utf8proc.h>

#include "base/error.h"
#include "base/sandbox.h"
#include "column/text.h"

namespace quern::internal {
namespace {

void AppendInCase(std::string_view text, char first_letter, int32_t (*change)(int32_t),
                  std::string& out) {
  const auto change_ascii = [first_letter](char c) {
    return static_cast<char>(c ^ (static_cast<uint8_t>(c - first_letter) < 26 ? 0x20 : 0));
  };
  if (IsAscii(text)) {
    out += text;
    char* const added = out.data() + out.size() - text.size();
    std::transform(added, added + text.size(), added, change_ascii);
    return;
  }
  while (!text.empty()) {
    if (static_cast<uint8_t>(text[0]) < 0x80) {
      out += change_ascii(text[0]);
      text.remove_prefix(1);
    } else {
      AppendCodePoint(change(CodePointOf(TakeCharacter(text))), out);
    }
  }
}

}  // namespace

int32_t CodePointOf(std::string_view text) {
  int32_t code = 0;
  utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  return std::max(code, 0);
}

void AppendCodePoint(int32_t code, std::string& out) {
  std::array<uint8_t, 4> bytes;
  out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

void AppendLowerCase(std::string_view text, std::string& out) {
  AppendInCase(text, 'A', utf8proc_tolower, out);
}

void AppendUpperCase(std::string_view text, std::string& out) {
  AppendInCase(text, 'a', utf8proc_toupper, out);
}

void CheckTextSize(size_t bytes, const Arena& made) {
  constexpr size_t kMostBytes = size_t{1} << 30;
  if (bytes > kMostBytes || bytes + made.bytes() > kMostBytes) {
    Fail(ErrorCode::kLimit, "a function may make at most 1 GiB of text for one batch of rows");
  }
  constexpr size_t kFewBytes = 1 << 19;
  if (bytes + made.bytes() <= kFewBytes) return;
  if (const Context* context = SandboxScope::context()) {
    context->CheckCancelled();
    context->sandbox->CheckRoom(bytes + made.bytes());
  }
}

}  // namespace quern::internal
