// How far a statement has come with the tables and files that it reads.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

namespace quern::internal {

// Thread-safe. It reports only on the thread that made it, and at most ten times a second.
class ProgressMeter {
 public:
  using Report = std::function<void(uint64_t rows_read, uint64_t rows_expected)>;

  explicit ProgressMeter(Report report) : report_(std::move(report)) {}

  // A reader first announces its estimated rows with Expect, and then counts them with Advance.
  void Expect(uint64_t rows) { expected_ += rows; }
  void Advance(uint64_t rows);

 private:
  static constexpr std::chrono::milliseconds kPause{100};

  const Report report_;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now() + kPause;
  std::atomic<uint64_t> expected_ = 0;
  std::atomic<uint64_t> read_ = 0;
};

}  // namespace quern::internal
