// Lets a database close while the host still has handles to it, on any thread.
#pragma once

#include <atomic>
#include <memory>
#include <unordered_set>

#include "base/mutex.h"
#include "base/process_mark.h"

namespace quern::internal {

class CallGate {
 public:
  // One call of the API, which closing waits for. Calls may nest.
  class Call {
   public:
    // Throws kInvalid if the gate is closed, or belongs to the parent of this process.
    explicit Call(CallGate& gate);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { gate_.Leave(); }

   private:
    CallGate& gate_;
  };

  // Owns an object that a handle keeps between calls but that must not outlive the engine, such as
  // a transaction or a running query. Closing the gate destroys the object, so use it only within a
  // Call. The gate must outlive the Held.
  template <typename T>
  class Held;

  // Throws kInvalid if the gate is closed. This is enough, in place of a Call, for an operation
  // that touches only a handle's own memory.
  void CheckOpen() const;

  // Whether this is the child of a fork. There the threads are gone, locks may be held forever, and
  // the files are the parent's, so nothing may be used or even destroyed.
  bool IsInherited() const { return process_.IsInherited(); }

  // Refuses new calls, waits for those under way, and destroys all that is held. Returns false if
  // it had been closed before.
  bool Close();

 private:
  struct Holder {
    virtual ~Holder() = default;
    virtual void Drop() noexcept = 0;
  };

  static constexpr uint32_t kClosed = 1U << 31;

  void Leave();
  void Add(Holder* holder);
  void Remove(Holder* holder) noexcept;

  ProcessMark process_;
  std::atomic<uint32_t> calls_ = 0;  // The calls under way, plus the bit kClosed.
  // Recursive, since dropping a query may run a host's destructor that frees other handles.
  RecursiveMutex mutex_;
  std::unordered_set<Holder*> holders_ ABSL_GUARDED_BY(mutex_);
};

template <typename T>
class CallGate::Held final : Holder {
 public:
  explicit Held(CallGate& gate) : gate_(gate) { gate.Add(this); }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() override {
    gate_.Remove(this);
    static_cast<void>(value_.release());  // Leaked in a forked child; otherwise already null.
  }

  std::unique_ptr<T>& operator*() { return value_; }
  T* operator->() const { return value_.get(); }
  explicit operator bool() const { return value_ != nullptr; }

 private:
  void Drop() noexcept override { value_.reset(); }

  CallGate& gate_;
  std::unique_ptr<T> value_;
};

}  // namespace quern::internal
