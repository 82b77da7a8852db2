#include "terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

namespace quern::shell {
namespace {

struct Character {
  std::string_view bytes;
  int32_t code_point;  // -1 for a byte that is not UTF-8.
};

Character TakeCharacter(std::string_view& text) {
  int32_t code_point = -1;
  const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                     static_cast<utf8proc_ssize_t>(text.size()), &code_point);
  const Character character = {text.substr(0, size > 0 ? size : 1), code_point};
  text.remove_prefix(character.bytes.size());
  return character;
}

bool ReordersText(int32_t code_point) {
  return (code_point >= 0x2028 && code_point <= 0x202E) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

std::string Escape(const char* format, unsigned value) {
  std::array<char, 16> escape{};
  std::snprintf(escape.data(), escape.size(), format, value);
  return escape.data();
}

}  // namespace

std::string Harmless(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [bytes, code_point] = TakeCharacter(text);
    if (code_point == '\n') {
      out += "\\n";
    } else if (code_point == '\t') {
      out += "\\t";
    } else if (code_point < 0x20 || code_point == 0x7F) {
      out += Escape("\\x%02x", static_cast<uint8_t>(bytes[0]));
    } else if (utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC || ReordersText(code_point)) {
      out += Escape("\\u%04x", code_point);
    } else {
      out += bytes;
    }
  }
  return out;
}

size_t Width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += utf8proc_charwidth(TakeCharacter(text).code_point);
  return width;
}

std::string Fit(std::string_view text, size_t width, Align align) {
  if (const size_t used = Width(text); used <= width) {
    std::string out(text);
    out.insert(align == Align::kLeft ? out.size() : 0, width - used, ' ');
    return out;
  }
  std::string out;
  size_t room = width - 1;
  for (auto next = TakeCharacter(text); Width(next.bytes) <= room; next = TakeCharacter(text)) {
    out += next.bytes;
    room -= Width(next.bytes);
  }
  return out + "…" + std::string(room, ' ');
}

std::string Repeated(std::string_view text, size_t count) {
  std::string out;
  for (size_t i = 0; i < count; ++i) out += text;
  return out;
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void Write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the result");
  }
}

}  // namespace quern::shell
