// Shows how far a long statement has come.
#pragma once

#include "quern/quern.hpp"

namespace quern::shell {

// Draws on standard error, if that is a terminal, for as long as it lives.
class ProgressBar {
 public:
  explicit ProgressBar(Connection& connection);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Call it before anything else is written. It draws no more.
  void Erase();

 private:
  void Draw(uint64_t rows_read, uint64_t rows_expected);

  Connection& connection_;
  int reports_ = 0;
  bool is_drawn_ = false;
  bool is_erased_ = false;
};

}  // namespace quern::shell
