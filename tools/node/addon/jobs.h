// Runs calls of the library off the event loop. Node's own pool has four threads, which a few long
// queries would take from files and DNS, and from the COMMIT for whose lock those queries wait.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "javascript.h"

namespace quern::node {

// Makes the value of a job's promise, on the JavaScript thread.
using Completion = std::function<napi_value(const JavaScript&)>;

// There is one for each JavaScript environment, which owns it.
class Jobs {
 public:
  static void Install(const JavaScript& js);
  static Jobs& Of(const JavaScript& js);

  // Runs `work` on another thread, and returns a promise. If the environment ends meanwhile, the
  // statement that is running on `connection` is cancelled.
  napi_value Start(const JavaScript& js, std::function<Completion()> work,
                   std::shared_ptr<quern_connection> connection = nullptr);

 private:
  struct Job {
    std::function<Completion()> work;
    std::shared_ptr<quern_connection> connection;
    napi_deferred promise = nullptr;
    Completion completion;
    std::exception_ptr failure;
  };

  // Further jobs wait for a thread.
  static constexpr size_t kMostThreads = 256;

  void Serve();
  void Settle(const JavaScript& js, Job& job);
  void Stop();

  // These are used only on the JavaScript thread, but for calling `settle_`.
  napi_threadsafe_function settle_ = nullptr;
  size_t unsettled_ = 0;
  std::vector<std::thread> threads_;

  std::mutex mutex_;  // Guards the members below.
  std::condition_variable has_work_;
  std::condition_variable has_finished_;
  std::deque<std::unique_ptr<Job>> waiting_;
  std::set<Job*> running_;
  bool is_stopping_ = false;
};

}  // namespace quern::node
