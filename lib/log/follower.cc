#include "log/follower.h"

#include <algorithm>

#include "base/error.h"
#include "log/changes.h"
#include "log/generation.h"

namespace quern::internal {

void Follower::CatchUp() {
  uint64_t generation = position_.generation;
  while (true) {
    if (generation == 0 || IsSuperseded(generation)) generation = NewestGeneration();
    if (generation == 0) return;
    try {
      if (generation != position_.generation) {
        ReadManifest(generation);
        // If the writer made a manifest during the listing, that may have missed it.
        continue;
      }
      ReadLog();
      if (position_.log_bytes >= position_.mark) return;
      Fail(ErrorCode::kCorrupt, store_.Describe(LogName(generation)),
           " is damaged: its records end at byte ", position_.log_bytes, ", and had reached byte ",
           position_.mark);
    } catch (const Error&) {
      // The writer removes a generation as soon as the next one stands.
      if (NewestGeneration() == generation) throw;
      generation = 0;
    }
  }
}

// The writer removes manifests in order, so if the next is not there and this one still is, the
// next has not been made yet.
bool Follower::IsSuperseded(uint64_t generation) {
  return store_.Size(ManifestName(generation + 1)) || !store_.Size(ManifestName(generation));
}

uint64_t Follower::NewestGeneration() {
  std::vector<std::string> names;
  // A listing is not atomic: it may miss both the manifest that goes and the one that comes.
  while (true) {
    std::vector<std::string> listed = store_.List();
    uint64_t newest = 0;
    for (const std::string& name : listed) {
      newest = std::max(newest, ManifestGeneration(name).value_or(0));
    }
    if (newest != 0) {
      // Commits in a later log mean that its manifest was there.
      const std::string next = ManifestName(newest + 1);
      if (store_.Size(LogName(newest + 1)).value_or(0) <= kLogHeaderBytes) return newest;
      if (listed == names) Fail(ErrorCode::kCorrupt, store_.Describe(next), " is missing");
    } else if (listed == names) {
      break;
    }
    names = std::move(listed);
  }
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const std::optional<uint64_t> log = LogGeneration(name);
    if (log && (*log > 1 || store_.Size(name).value_or(0) > kLogHeaderBytes)) {
      Fail(ErrorCode::kCorrupt, store_.Describe(ManifestName(*log)), " is missing");
    }
  }
  for (const std::string& name : names) {
    // Making a database may have been cut short; a file system's own files are no obstacle.
    if (name == LogName(1) || name == Concat(ManifestName(1), kTemporarySuffix) ||
        name == "lost+found" || name == ".DS_Store") {
      continue;
    }
    Fail(ErrorCode::kInvalid, store_.Describe(""),
         " is not a database: it has no manifest, and holds ", Quoted(name),
         "; name a folder that is new, empty or a database");
  }
  if (position_.generation != 0) {
    Fail(ErrorCode::kCorrupt, store_.Describe(ManifestName(position_.generation)), " is missing");
  }
  return 0;
}

uint64_t Follower::SizeOf(const std::string& name) {
  const std::optional<uint64_t> size = store_.Size(name);
  if (!size) Fail(ErrorCode::kCorrupt, store_.Describe(name), " is missing");
  return *size;
}

void Follower::ReadManifest(uint64_t generation) {
  const std::string name = ManifestName(generation);
  const std::string source = store_.Describe(name);
  const std::string bytes = store_.ReadRange(name, 0, SizeOf(name));
  const VersionedContents contents = ContentsOfOneFrame(bytes, generation, source);
  ByteReader in(contents.bytes, source);
  Snapshot snapshot;
  ApplyChanges(in, contents.format_version, files_, snapshot);
  const uint64_t mark = ReadMark(store_, generation);
  snapshot_ = std::move(snapshot);
  position_ = {generation, bytes.size(), kLogHeaderBytes, mark, contents.format_version};
}

// A writer that starts cuts off the zeros that the last one left, and writes where they were. A
// read that races with this is done again.
void Follower::ReadLog() {
  try {
    if (TryReadLog()) return;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
  }
  while (!TryReadLog()) {
  }
}

bool Follower::TryReadLog() {
  const std::string name = LogName(position_.generation);
  const uint64_t size = SizeOf(name);
  if (size <= position_.log_bytes) return true;
  const std::string source = store_.Describe(name);
  const std::string bytes = store_.ReadRange(name, position_.log_bytes, size - position_.log_bytes);
  if (SizeOf(name) < size) return false;
  std::string commits;
  const size_t intact = ReadFrames(bytes, position_.generation, position_.log_bytes, source,
                                   [&](std::string_view contents) { commits += contents; });
  Snapshot next = snapshot_;
  ByteReader in(commits, source);
  ApplyChanges(in, position_.format_version, files_, next);
  snapshot_ = std::move(next);
  position_.log_bytes += intact;
  return true;
}

}  // namespace quern::internal
