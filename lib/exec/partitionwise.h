// Partition-wise execution: an operator whose groups never span two partitions of its input runs
// once for each partition, on one thread and in little memory, with nothing to merge afterwards.
#pragma once

#include <functional>
#include <optional>

#include "column/source.h"

namespace quern::internal {

// Disjoint parts of a source's rows.
struct Partitions {
  size_t count = 0;
  // Thread-safe, and called once for each number. The source that was partitioned outlives it.
  std::function<SourcePtr(size_t number)> open;
};

struct PartitionRequest {
  std::vector<size_t> keys;  // Rows that are equal in these columns must share a partition.
  // Decline if the keys have so few values that one thread's table of groups stays small anyway.
  bool only_many_groups = false;
};

// A source that may be able to give its rows in partitions without moving any.
class Partitionable {
 public:
  // Call it before Source::Start, and do not start a source that has given partitions.
  virtual std::optional<Partitions> Partition(const PartitionRequest& request,
                                              const Context& context) = 0;

 protected:
  ~Partitionable() = default;
};

std::optional<Partitions> TryPartition(Source& source, const PartitionRequest& request,
                                       const Context& context);

// The partitions with `make_operator` applied to each.
Partitions MapPartitions(Partitions partitions, std::function<SourcePtr(SourcePtr)> make_operator);

// Gives each partition as one piece.
SourcePtr MakePartitionwise(Partitions partitions);

}  // namespace quern::internal
