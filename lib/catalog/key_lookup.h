// Looks keys up in a table: in the segments of its key index, and in its tail.
#pragma once

#include "catalog/key_codec.h"

namespace quern::internal {

// What the table knows of a key that was looked for.
struct FoundKey {
  static constexpr uint32_t kInTail = 0xFFFF'FFFF;

  uint32_t wanted;   // A position among the keys that were looked for.
  uint32_t segment;  // A position among the index's segments, or kInTail.
  uint32_t row;      // In that segment.
  int64_t time;
  int64_t version;
};

// `wanted` are sorted by SortByHash, and may repeat. The result is in the same order. Keys that
// have been freed or forgotten are not found.
std::vector<FoundKey> FindKeys(const Table& table, std::span<const KeyEntry> wanted,
                               const Context& context);

// The entries of one of the index's segments whose rows are not deleted, and whose times are in
// `spans`. `visit` gets a group at a time.
void ForEachKeyGroup(const LiveSegment& live, const TimeSpans& spans, const Context& context,
                     absl::FunctionRef<void(std::span<const KeyEntry>)> visit);
// Takes out of one group's entries those that ForEachKeyGroup leaves out.
void DropDeadKeys(const LiveSegment& live, const TimeSpans& spans, std::vector<KeyEntry>& entries);

// If the conditions, which are of stored columns, name whole keys by = or IN: the only time in
// which an event can meet them. That is when those keys' events are, and wherever keys are
// forgotten.
std::optional<TimeSpans> TimesOfKeys(const Table& table, std::span<const ExprPtr> conditions);

}  // namespace quern::internal
