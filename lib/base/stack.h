// Keeps recursion within the stack of whichever thread the host calls from.
//
// A function that recurses as deep as a statement or a value nests calls CheckStack. A destructor
// cannot fail, so a node of a tree holds its children in Nested instead.
#pragma once

#include <absl/functional/function_ref.h>

#include <utility>

namespace quern::internal {

// Throws kLimit if the rest of this thread's stack is needed for work that does not recurse. On a
// stack that is not the thread's own, such as a fiber's, it does nothing.
void CheckStack();

// True only well past the point at which CheckStack throws.
bool IsStackNearlyFull() noexcept;

// Runs `work` on a new thread and waits for it, or runs it here if no thread can be started.
void RunOnNewStack(absl::FunctionRef<void()> work) noexcept;

// For destructors. If the stack is nearly full, destroys the contents of `children` on a new
// thread.
template <typename T>
void DestroyIfStackIsFull(T& children) noexcept {
  if (!IsStackNearlyFull()) [[likely]]
    return;
  RunOnNewStack([&] { const T destroyed_here = std::move(children); });
}

// A container or variant that can be destroyed on any stack, however deep the tree below it is.
template <typename T>
struct Nested : T {
  using T::T;
  using T::operator=;
  Nested() = default;
  Nested(T&& children) : T(std::move(children)) {}  // NOLINT(google-explicit-constructor)
  Nested(Nested&&) noexcept = default;
  Nested& operator=(Nested&&) noexcept = default;
  ~Nested() { DestroyIfStackIsFull<T>(*this); }
};

}  // namespace quern::internal
