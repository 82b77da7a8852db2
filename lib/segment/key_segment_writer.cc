#include "base/error.h"
#include "segment/key_segment.h"

namespace quern::internal {
namespace {

// Into parts of about the same length. Entries with one hash stay together.
std::vector<std::span<const KeyEntry>> CutIntoKeyGroups(std::span<const KeyEntry> entries) {
  size_t bytes = 0;
  for (const KeyEntry& entry : entries) bytes += entry.size;
  const size_t count = std::max(CeilDiv(entries.size(), KeySegmentWriter::kGroupEntries * 5 / 4),
                                CeilDiv(bytes, 2 * KeySegmentWriter::kGroupBytes));
  std::vector<std::span<const KeyEntry>> groups;
  for (size_t first = 0, end = 0; first < entries.size(); first = end) {
    end = std::min(entries.size(), first + CeilDiv(entries.size(), count));
    while (end < entries.size() && entries[end].hash == entries[end - 1].hash) ++end;
    groups.push_back(entries.subspan(first, end - first));
  }
  return groups;
}

}  // namespace

KeySegmentWriter::KeySegmentWriter(NewFile& file) : file_(file) { Put(KeySegmentHeader()); }

void KeySegmentWriter::Put(std::string_view bytes) {
  file_.Add(bytes);
  info_.file_bytes += bytes.size();
}

void KeySegmentWriter::Add(std::span<const KeyEntry> entries, const Context& context) {
  const std::vector<std::span<const KeyEntry>> parts = CutIntoKeyGroups(entries);
  const size_t wave = 4 * context.threads();
  std::vector<EncodedKeyGroup> unwritten;
  // While one wave is being encoded, the one before it is written.
  for (size_t first = 0; first < parts.size() || !unwritten.empty(); first += wave) {
    std::vector<EncodedKeyGroup> encoded(
        std::min(wave, parts.size() - std::min(first, parts.size())));
    const size_t writes = unwritten.empty() ? 0 : 1;
    context.ForEach(writes + encoded.size(), [&](size_t i) {
      if (i >= writes) return void(encoded[i - writes] = EncodeKeyGroup(parts[first + i - writes]));
      for (const auto& [group, bytes, time] : unwritten) {
        Put(bytes);
        groups_.push_back(group);
        info_.rows += group.entries;
        info_.time = {std::min(info_.time.from, time.from), std::max(info_.time.to, time.to)};
      }
    });
    unwritten = std::move(encoded);
  }
}

SegmentInfo KeySegmentWriter::Finish(uint64_t key_range, bool has_time) {
  QUERN_CHECK(info_.rows > 0 && info_.rows <= kMaxSegmentRows);
  const std::string footer = WriteKeyFooter(groups_);
  Put(footer);
  info_.footer_bytes = footer.size();
  info_.footer_checksum = Checksum(footer);
  info_.key_range = key_range;
  if (!has_time) info_.time = {};
  return info_;
}

}  // namespace quern::internal
