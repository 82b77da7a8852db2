// Where operators put the batches that do not fit the memory budget.
#pragma once

#include <atomic>

#include "base/mutex.h"
#include "column/source.h"

namespace quern::internal {

namespace os {
class File;
}  // namespace os

// Where one batch is in its file.
struct SpilledBatch {
  uint64_t offset = 0;
  uint64_t bytes = 0;
  uint64_t checksum = 0;
};

// A file without a name in the system's temporary folder (TMPDIR), so that not even a crash leaves
// it behind. The first Write makes it. Thread-safe; failures throw kIo.
class SpillFile {
 public:
  SpillFile();
  ~SpillFile();

  SpilledBatch Write(const Batch& batch) { return Write({&batch, 1}).front(); }
  // In one call to the system, which matters if they are small.
  std::vector<SpilledBatch> Write(std::span<const Batch> batches);
  // It comes back flat, as piece 0.
  Batch Read(const SpilledBatch& where) const;

 private:
  Mutex making_;  // Guards `file_` until the file exists.
  std::unique_ptr<os::File> file_;
  std::atomic<uint64_t> size_ = 0;
};

// Adds `bytes` to the reservation of one of an operator's `lanes`, or says that it is time to
// spill. An operator keeps to half of the budget, since those above and below it need some too.
bool GrowWithinShare(Reservation& memory, size_t bytes, size_t lanes, const Context& context);

// Reads batches back, each as a piece of its own. None is empty.
SourcePtr MakeSpillSource(std::shared_ptr<const SpillFile> file, std::vector<SpilledBatch> batches);

}  // namespace quern::internal
