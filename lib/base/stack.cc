#include "base/stack.h"

#include <algorithm>
#include <cstdint>
#include <thread>

#include "base/error.h"
#include "base/os.h"
#include "base/sandbox.h"

namespace quern::internal {
namespace {

// Enough for compression, a request to S3, a host's function or throwing an exception.
constexpr size_t kStackReserve = size_t{128} << 10;

// The stack grows down towards `lowest`. Its bounds stay zero if the system does not give them.
struct ThreadStack {
  bool is_known = false;
  uint32_t checks = 0;
  uintptr_t lowest = 0;
  size_t size = 0;
  size_t reserve = 0;
};

[[gnu::noinline]] ThreadStack& FindBounds(ThreadStack& stack) noexcept {
  const std::span<const std::byte> bytes = os::StackOfThisThread();
  stack = {.is_known = true,
           .lowest = reinterpret_cast<uintptr_t>(bytes.data()),
           .size = bytes.size(),
           .reserve = std::min(kStackReserve, bytes.size() / 4)};
  return stack;
}

// In a shared library each access to a thread-local variable is a call, so there is just one, and
// it has no guard for its initialization.
ThreadStack& OwnStack() noexcept {
  constinit thread_local ThreadStack stack;
  return stack.is_known ? stack : FindBounds(stack);
}

// On a stack that is not the thread's own, such as a fiber's, the difference is huge or wraps
// around. Either way it counts as plenty.
size_t BytesLeftOn(const ThreadStack& stack) noexcept {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - stack.lowest;
}

[[noreturn, gnu::noinline]] void FailForStack(size_t size) {
  Fail(ErrorCode::kLimit, "this nests too deeply for the thread's stack of ", size >> 10,
       " KiB; use a thread with a larger stack, or keep a part of the statement in a table");
}

}  // namespace

void CheckStack() {
  ThreadStack& stack = OwnStack();
  if (BytesLeftOn(stack) < stack.reserve) FailForStack(stack.size);
  // Binding and planning spend their time in recursions, so this is where they can be stopped.
  constexpr uint32_t kChecksPerDeadlineCheck = 1024;
  if (++stack.checks % kChecksPerDeadlineCheck == 0) CheckSandboxDeadline();
}

bool IsStackNearlyFull() noexcept {
  const ThreadStack& stack = OwnStack();
  return BytesLeftOn(stack) < stack.reserve / 2;
}

void RunOnNewStack(absl::FunctionRef<void()> work) noexcept {
  std::thread thread;
  try {
    thread = std::thread(work);
  } catch (const std::exception&) {
    return work();
  }
  thread.join();
}

}  // namespace quern::internal
