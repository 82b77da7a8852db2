#include "log/object_record.h"

#include <algorithm>
#include <map>
#include <random>

#include "base/error.h"
#include "log/changes.h"
#include "log/generation.h"
#include "log/records.h"

namespace quern::internal {
namespace {

constexpr size_t kRecordTokenBytes = 16;

std::string EncodeRecord(const Snapshot& before, const ObjectLogState& after) {
  ByteWriter out;
  std::random_device random;
  while (out.size() < kRecordTokenBytes) out.Fixed<uint32_t>(random());
  out.Signed(after.fence);
  std::vector<std::pair<uint64_t, WriteSummary>> writes;
  after.snapshot.tables.ForEachChangeSince(before.tables, [&](const auto* was, const auto* is) {
    if (was && is) writes.emplace_back((*is)->id, (*is)->writes.Since((*was)->writes.count()));
  });
  out.Varint(writes.size());
  for (const auto& [id, write] : writes) Archive::Write(out, id, write);
  WriteChanges(before, after.snapshot, out);
  return FileOfOneFrame(out.bytes(), after.snapshot.commit);
}

std::string EncodeManifest(const ObjectLogState& state) {
  return EncodeRecord({.next_id = 0}, state);
}

void ApplyRecord(std::string_view bytes, std::string_view folder, uint64_t number,
                 SegmentFiles& files, ObjectLogState& state) {
  const std::string source = files.store().Describe(RecordName(folder, number));
  const VersionedContents contents = ContentsOfOneFrame(bytes, number, source);
  ByteReader in(contents.bytes, source);
  in.Raw(kRecordTokenBytes);
  state.fence = in.Signed();
  std::map<uint64_t, WriteSummary> writes;
  for (size_t left = in.Count(); left > 0; --left) {
    const uint64_t id = in.Varint();
    if (contents.format_version > 1) Archive{in}(writes[id]);
  }
  Snapshot after = state.snapshot;
  ApplyChanges(in, contents.format_version, files, after);
  const Snapshot before = std::exchange(state.snapshot, after);
  state.snapshot.commit = number;
  if (contents.format_version == 1) {
    after.tables.ForEachChangeSince(before.tables, [&](const auto* was, const auto* is) {
      if (was && is) writes[(*is)->id] = kAnyWrite;
    });
  }
  for (const auto& [id, write] : writes) {
    const std::shared_ptr<const Table> found = after.TableById(id);
    in.Expect(found != nullptr, "a table is unknown");
    Table table = *found;
    table.writes.Add(write);
    state.snapshot.Put(std::move(table));
  }
}

std::string ReadRecord(ObjectStore& store, const std::string& name) {
  std::optional<std::string> bytes = std::move(store.ReadAll({&name, 1})[0]);
  if (!bytes) Fail(ErrorCode::kCorrupt, store.Describe(name), " is missing");
  return *std::move(bytes);
}

}  // namespace

std::string RecordName(std::string_view folder, uint64_t number) {
  constexpr size_t kDigits = 20;
  const std::string digits = Concat(number);
  return Concat(folder, std::string(kDigits - digits.size(), '0'), digits);
}

std::vector<ListedRecord> ListRecords(ObjectStore& store, std::string_view folder) {
  std::vector<ListedRecord> records;
  for (const S3Object& object : store.ListFolder(folder)) {
    const std::string& name = object.key;
    uint64_t number = 0;
    std::from_chars(name.data() + folder.size(), name.data() + name.size(), number);
    if (name == RecordName(folder, number)) records.push_back({number, object.modified});
  }
  return records;
}

std::string EncodeCommit(const ObjectLogState& before, const ObjectLogState& after) {
  return EncodeRecord(before.snapshot, after);
}

void ApplyCommit(std::string_view bytes, SegmentFiles& files, ObjectLogState& state) {
  ApplyRecord(bytes, kCommitFolder, state.snapshot.commit + 1, files, state);
}

void WriteManifest(ObjectStore& store, const ObjectLogState& state) {
  store.PutIfAbsent(RecordName(kManifestFolder, state.snapshot.commit), EncodeManifest(state));
}

ObjectLogState ReadManifest(ObjectStore& store, SegmentFiles& files, uint64_t number) {
  ObjectLogState state;
  ApplyRecord(ReadRecord(store, RecordName(kManifestFolder, number)), kManifestFolder, number,
              files, state);
  return state;
}

bool StartDatabase(ObjectStore& store, Snapshot snapshot) {
  snapshot.commit = 0;
  const std::string name = RecordName(kManifestFolder, 0);
  const std::string bytes = EncodeManifest({std::move(snapshot)});
  if (!store.PutIfAbsent(name, bytes)) return ReadRecord(store, name) == bytes;
  if (!store.PutIfAbsent(name, bytes)) return true;
  store.Remove(name);
  Fail(ErrorCode::kUnsupported, "cannot keep a database in ", store.Describe(""),
       ": the server ignores If-None-Match, so one commit could replace another");
}

}  // namespace quern::internal
