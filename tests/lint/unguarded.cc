// A deliberate mistake. `tools/run lint` fails unless clang-tidy reports it, which shows that the
// thread-safety analysis is on.
#include "base/mutex.h"

struct Counter {
  void Increment() { ++count; }

  quern::internal::Mutex mutex;
  int count ABSL_GUARDED_BY(mutex) = 0;
};
