#include "progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <functional>
#include <utility>

#include "terminal.h"

namespace quern::shell {

ProgressBar::ProgressBar(Connection& connection) : connection_(connection) {
  if (isatty(STDERR_FILENO) != 0) connection.OnProgress(std::bind_front(&ProgressBar::Draw, this));
}

ProgressBar::~ProgressBar() {
  Erase();
  connection_.OnProgress(nullptr);
}

void ProgressBar::Erase() {
  is_erased_ = true;
  if (std::exchange(is_drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::Draw(uint64_t rows_read, uint64_t rows_expected) {
  constexpr int kQuietReports = 4;
  constexpr size_t kCells = 30;
  if (is_erased_ || ++reports_ <= kQuietReports || rows_expected == 0) return;
  const double share =
      std::min(1.0, static_cast<double>(rows_read) / static_cast<double>(rows_expected));
  const auto filled = static_cast<size_t>(share * kCells);
  const std::string bar = Repeated("█", filled) + Repeated("░", kCells - filled);
  std::fprintf(stderr, "\r%s %3.0f%%  %" PRIu64 " rows\x1b[K", bar.c_str(), 100 * share, rows_read);
  is_drawn_ = true;
}

}  // namespace quern::shell
