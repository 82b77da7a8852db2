// Text as a terminal shows it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace quern::shell {

// With an escape, such as \x1b, for whatever could move the cursor or reorder the line.
std::string Harmless(std::string_view text);

// In cells, of which a wide character takes two. The text is harmless.
size_t Width(std::string_view text);

enum class Align { kLeft, kRight };

// Exactly `width` cells: padded, or cut short with an ellipsis.
std::string Fit(std::string_view text, size_t width, Align align = Align::kLeft);

std::string Repeated(std::string_view text, size_t count);

// Of the terminal on standard output, or 0 if that is not one.
size_t TerminalWidth();

// To standard output. Throws if that fails.
void Write(std::string_view text);

}  // namespace quern::shell
