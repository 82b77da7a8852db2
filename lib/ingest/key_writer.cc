#include "ingest/key_writer.h"

#include <algorithm>

#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "segment/key_segment.h"

namespace quern::internal {

ChunkLimits KeyChunkLimits(SegmentTarget target) {
  return {2 * target.rows, target.memory, kKeyListBytesPerRow};
}

LayoutEdit WriteKeys(const Table& table, std::span<const KeyEntry> entries, SegmentFiles& files,
                     const Context& context) {
  LayoutEdit edit = {.layout = kKeysLayout};
  while (!entries.empty()) {
    const std::span<const KeyEntry> part = entries.first(std::min(entries.size(), kMaxSegmentRows));
    entries = entries.subspan(part.size());
    edit.added.push_back(files.Write([&](NewFile& file) {
      KeySegmentWriter writer(file);
      writer.Add(part, context);
      return writer.Finish(kAllKeyHashes, table.time.has_value());
    }));
  }
  return edit;
}

LayoutEdit SealKeys(const Table& table, SegmentFiles& files, const Context& context) {
  const KeyList keys = SortedKeys(table.tail.Batches(), KeyColumns::Of(table), context);
  std::span<KeyEntry> kept = keys.entries;
  if (const Layout& index = table.key->index; !Covers(index, TimeSpan{})) {
    const auto is_forgotten = [&](const KeyEntry& entry) {
      return !Covers(index, {entry.time, entry.time + 1});
    };
    kept = {kept.begin(), std::remove_if(kept.begin(), kept.end(), is_forgotten)};
  }
  LayoutEdit edit = WriteKeys(table, kept, files, context);
  files.Sync(edit.added);
  return edit;
}

}  // namespace quern::internal
