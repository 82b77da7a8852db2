// A generation is two files: a manifest, which holds a whole snapshot, and a log of the commits
// after it. Both are a header and then frames, each under a checksum.
#pragma once

#include <absl/functional/function_ref.h>

#include "catalog/snapshot.h"
#include "log/format_version.h"

namespace quern::internal {

inline constexpr size_t kFileHeaderBytes = 24;
inline constexpr size_t kLogHeaderBytes = kFileHeaderBytes + 16;  // With its mark.
inline constexpr size_t kFrameHeaderBytes = 24;

std::string ManifestName(uint64_t generation);
std::string LogName(uint64_t generation);
// Of a manifest's name, or a log's.
std::optional<uint64_t> ManifestGeneration(std::string_view name);
std::optional<uint64_t> LogGeneration(std::string_view name);

// A log's mark is a length up to which it is durable, as are the manifest and the segments that it
// needs. So a log that ends earlier was not torn but damaged.
inline constexpr uint64_t kNothingSynced = 0;  // The mark of a writer that does not sync.

void WriteMark(AppendFile& log, uint64_t generation, uint64_t mark);
// Checks the log's header too.
uint64_t ReadMark(Store& store, uint64_t generation);

// The first half of starting a generation. Its log must exist before its manifest does, so that a
// missing log is always damage.
std::unique_ptr<AppendFile> CreateLog(Store& store, uint64_t generation, bool syncs);
// The second half. Returns the manifest's size.
uint64_t PublishManifest(Store& store, uint64_t generation, const Snapshot& snapshot);

// Fills in the first kFrameHeaderBytes of `frame`, which will stand at `offset` in its file.
void FinishFrame(std::string& frame, uint64_t generation, uint64_t offset);

// A header and one frame, as a manifest is.
std::string FileOfOneFrame(std::string_view contents, uint64_t generation);
struct VersionedContents {
  uint64_t format_version = 0;
  std::string_view bytes;
};
// Throws kCorrupt unless it is whole.
VersionedContents ContentsOfOneFrame(std::string_view file, uint64_t generation,
                                     std::string_view source);

// Returns the file's format version. Throws kUnsupported for a newer one than this build knows, and
// kCorrupt for a damaged header.
uint64_t CheckFileHeader(std::string_view bytes, std::string_view source);

// Visits the contents of the frames in `bytes`, which stand at `offset` in their file. Returns how
// many bytes they take: fewer than all if the last frame is torn. Other damage is kCorrupt.
size_t ReadFrames(std::string_view bytes, uint64_t generation, uint64_t offset,
                  std::string_view source, absl::FunctionRef<void(std::string_view)> visit);

}  // namespace quern::internal
