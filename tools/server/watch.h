// What a connection's thread shares with the others: its deadlines, and the means to cancel it.
// That thread only ever blocks; the server's main thread keeps the time.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "quern/connection.hpp"

namespace quern::server {

class Watch {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNever = Clock::time_point::max();

  explicit Watch(Clock::duration stall_timeout) : stall_timeout_(stall_timeout) {}

  // Held while a message is handled. A cancellation at any other time means nothing.
  class Working {
   public:
    Working(Watch& watch, Connection& connection);
    Working(const Working&) = delete;
    Working& operator=(const Working&) = delete;
    ~Working();

   private:
    Watch& watch_;
  };

  // Held during a read or a write that the client must not keep waiting.
  class Waiting {
   public:
    explicit Waiting(Watch& watch);
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting() { watch_.stall_deadline_ = kNever; }

   private:
    Watch& watch_;
  };

  // For the statement that is starting. 0 is none.
  void StartTimeout(Clock::duration timeout);

  // The rest are for any thread.

  void Cancel();
  // Cancels work that is past its timeout. It also repeats a cancellation, since the library
  // forgets one that comes just before a statement starts.
  void Tick(Clock::time_point now);

  // When the connection is to be cut, whatever it is doing.
  void set_deadline(Clock::time_point deadline) { deadline_ = deadline; }
  bool IsOverdue(Clock::time_point now) const {
    return now > deadline_.load() || now > stall_deadline_.load();
  }

  // The server is shutting down.
  void Stop() { is_stopping_ = true; }
  bool is_stopping() const { return is_stopping_; }

 private:
  const Clock::duration stall_timeout_;
  std::atomic<Clock::time_point> deadline_ = kNever;
  std::atomic<Clock::time_point> stall_deadline_ = kNever;
  std::atomic<bool> is_stopping_ = false;

  std::mutex mutex_;               // Guards the three below.
  Connection* working_ = nullptr;  // Null between messages.
  Clock::time_point timeout_at_ = kNever;
  bool is_cancelled_ = false;
};

}  // namespace quern::server
