#include "change/staged.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "catalog/layouts.h"

namespace quern::internal {

Table StageRows(PendingRows& rows, const Context& context) {
  Table staged = *rows.table();
  for (LayoutEdit& edit : rows.Finish(context).layouts) {
    LayoutOf(staged, edit.layout).segments =
        std::make_shared<std::vector<LiveSegment>>(std::move(edit.added));
  }
  staged.tail = {};
  staged.event_times = rows.times();
  return staged;
}

void RequireStagedFiles(const Table& staged) {
  for (const uint64_t layout : LayoutIds(staged)) {
    const std::vector<LiveSegment>& segments = *LayoutOf(staged, layout).segments;
    if (segments.empty()) continue;
    // One file is enough to show that this is the right store. The commit's fence proves that none
    // of the others was removed.
    const Segment& segment = *segments.front().segment;
    if (segment.store().Size(segment.info().file) == segment.info().file_bytes) return;
    Fail(ErrorCode::kInvalid, "the rows for table ", Quoted(staged.name), " are not in ",
         segment.store().Describe(""),
         ": they were staged in another database, or more than a grace_period ago");
  }
}

bool HasStagedRows(const Snapshot& snapshot, const Table& staged) {
  const std::shared_ptr<const Table> table = snapshot.TableById(staged.id);
  if (table == nullptr) return false;
  return std::ranges::any_of(LayoutIds(staged), [&](uint64_t id) {
    std::unordered_set<const Segment*> own;
    for (const LiveSegment& live : *LayoutOf(staged, id).segments) own.insert(live.segment.get());
    const auto is_own = [&](const LiveSegment& live) { return own.contains(live.segment.get()); };
    const Layout* layout = FindLayout(*table, id);
    return layout != nullptr && std::ranges::any_of(*layout->segments, is_own);
  });
}

Operation StagedOperation(const Table& staged) {
  TableEdit edit;
  for (const uint64_t id : LayoutIds(staged)) {
    edit.layouts.push_back({.layout = id, .added = *LayoutOf(staged, id).segments});
  }
  return LoadOperation(staged, std::move(edit), staged.event_times);
}

}  // namespace quern::internal
