// Random bytes hardly ever make a stored format, so a fuzzer's input is taken as choices, and then
// as edits to a sound example of the format. That needs no corpus.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace quern::fuzzing {

class Edits {
 public:
  Edits(const char* data, size_t size) : rest_(data, size) {}

  // 0 once the input is used up.
  size_t Choice() {
    const std::string_view byte = Take(1);
    return byte.empty() ? 0 : static_cast<uint8_t>(byte[0]);
  }

  // Uses up the input. With no example, it is the input itself.
  std::string Apply(std::string bytes) {
    if (bytes.empty()) return std::string(Take(rest_.size()));
    while (!rest_.empty()) {
      const size_t low = Choice();
      const size_t at = (low + 256 * Choice()) % (bytes.size() + 1);
      const size_t shape = Choice();
      const std::string_view added = Take(shape % 8 + 1);
      // Most edits keep the length, since what follows then stays where it is expected.
      bytes.replace(at, shape < 224 ? added.size() : shape / 8 % 4 * 3, added);
    }
    return bytes;
  }

 private:
  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

}  // namespace quern::fuzzing
