// Batches that are kept to be read several times: in memory while they fit, and then on disk.
#pragma once

#include <variant>

#include "exec/spill.h"

namespace quern::internal {

class BatchStore : public std::enable_shared_from_this<BatchStore> {
 public:
  // Make it with std::make_shared.
  explicit BatchStore(const Context& context) : context_(context), memory_(context.memory) {}

  // For one thread, and before any Read.
  void Add(Batch batch);
  bool empty() const { return batches_.empty(); }

  // The columns at these positions, in the order of adding. The source keeps the store alive.
  SourcePtr Read(std::vector<size_t> positions) const;

 private:
  const Context& context_;
  Reservation memory_;
  SpillFile file_;
  std::vector<std::variant<Batch, SpilledBatch>> batches_;
};

}  // namespace quern::internal
