// Takes keys out of a table's key index, and finds the events that have them.
#pragma once

#include "catalog/key_codec.h"
#include "catalog/table_edit.h"

namespace quern::internal {

// The events that a DELETE takes: those in `spans` that meet `conditions`.
struct DeletedEvents {
  const TimeSpans& spans;
  const std::vector<ExprPtr>& conditions;
  uint64_t count;
  const std::optional<std::vector<Batch>>& rows;  // If they are at hand, and were all stored.
};

// Frees the keys of the sealed ones. Where events are gone, only the keys and their times can tell
// which those are; throws kNotAnswerable if the conditions need more.
LayoutEdit PlanKeyRemoval(const std::shared_ptr<const Table>& table, const DeletedEvents& deleted,
                          const Context& context);

// Makes `spans` holes in the index, and removes its entries there.
void ForgetKeys(Table& table, const TimeSpans& spans, const Context& context);

// The condition that only the stored events with these keys and times meet. There is at least one.
ExprPtr ConditionOfEvents(const Table& table, std::span<const KeyEntry> events,
                          const Context& context);

}  // namespace quern::internal
