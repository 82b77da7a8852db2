// Another process, for tests of crashes and of sharing a folder.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <functional>
#include <system_error>
#include <utility>

namespace quern::testing {

class Child {
 public:
  // Forks, and exits with 0 if `body` returns or with 1 if it throws.
  explicit Child(const std::function<void()>& body) : id_(fork()) {
    if (id_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (id_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      body();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "child: %s\n", error.what());
      _exit(1);
    }
    _exit(0);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ > 0) Kill();
  }

  // Whether it was still running.
  bool Kill() {
    kill(id_, SIGKILL);
    const int status = Wait();
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  }

  bool Succeeds() { return Wait() == 0; }

 private:
  int Wait() {
    int status = -1;
    waitpid(std::exchange(id_, 0), &status, 0);
    return status;
  }

  pid_t id_;
};

}  // namespace quern::testing
