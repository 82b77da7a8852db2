#include "log/generation.h"

#include <array>
#include <charconv>

#include "base/error.h"
#include "log/changes.h"

namespace quern::internal {
namespace {

constexpr std::string_view kCatalogMagic = "QUERNCAT";
constexpr std::string_view kManifestSuffix = ".manifest";
constexpr std::string_view kLogSuffix = ".log";

std::string GenerationFileName(uint64_t generation, std::string_view suffix) {
  constexpr size_t kLeastDigits = 10;
  const std::string digits = Concat(generation);
  return Concat(std::string(kLeastDigits - std::min(kLeastDigits, digits.size()), '0'), digits,
                suffix);
}

std::optional<uint64_t> ParseGeneration(std::string_view name, std::string_view suffix) {
  uint64_t generation = 0;
  std::from_chars(name.data(), name.data() + name.size(), generation);
  if (generation == 0 || name != GenerationFileName(generation, suffix)) return std::nullopt;
  return generation;
}

void WriteFileHeader(ByteWriter& out) {
  out.Raw(kCatalogMagic);
  out.Fixed(kFormatVersion);
  out.Fixed(Checksum(out.bytes()));
}

template <size_t kCount>
std::string_view BytesOf(const std::array<uint64_t, kCount>& fields) {
  return {reinterpret_cast<const char*>(fields.data()), sizeof(fields)};
}

std::array<uint64_t, 2> MarkFields(uint64_t generation, uint64_t mark) {
  return {mark, Checksum(BytesOf(std::array{mark, generation}))};
}

struct FrameHeader {
  // Covers the frame's place too, so that a frame's bytes inside a value, or left on the disk from
  // another file, never pass for one.
  uint64_t ChecksumAt(uint64_t generation, uint64_t offset) const {
    return Checksum(BytesOf(std::array{length, contents_checksum, generation, offset}));
  }

  uint64_t length;
  uint64_t contents_checksum;
  uint64_t checksum;
};
static_assert(sizeof(FrameHeader) == kFrameHeaderBytes);

}  // namespace

std::string ManifestName(uint64_t generation) {
  return GenerationFileName(generation, kManifestSuffix);
}
std::string LogName(uint64_t generation) { return GenerationFileName(generation, kLogSuffix); }

std::optional<uint64_t> ManifestGeneration(std::string_view name) {
  return ParseGeneration(name, kManifestSuffix);
}
std::optional<uint64_t> LogGeneration(std::string_view name) {
  return ParseGeneration(name, kLogSuffix);
}

void WriteMark(AppendFile& log, uint64_t generation, uint64_t mark) {
  log.Replace(kFileHeaderBytes, BytesOf(MarkFields(generation, mark)));
}

uint64_t ReadMark(Store& store, uint64_t generation) {
  const std::string name = LogName(generation);
  const std::string source = store.Describe(name);
  CheckFileHeader(store.ReadRange(name, 0, kFileHeaderBytes), source);
  // A read that meets the writer's next mark may get some of each.
  for (std::string last;;) {
    std::string bytes = store.ReadRange(name, kFileHeaderBytes, kLogHeaderBytes - kFileHeaderBytes);
    const auto mark = LoadUnaligned<uint64_t>(bytes.data());
    if (bytes == BytesOf(MarkFields(generation, mark))) return mark;
    if (bytes == last)
      Fail(ErrorCode::kCorrupt, source, " is damaged: its header fails its checksum");
    last = std::move(bytes);
  }
}

std::unique_ptr<AppendFile> CreateLog(Store& store, uint64_t generation, bool syncs) {
  const std::string name = LogName(generation);
  ByteWriter out;
  WriteFileHeader(out);
  out.Fixed(MarkFields(generation, syncs ? kLogHeaderBytes : kNothingSynced));
  store.Write(name, out.bytes());
  store.Sync({&name, 1});
  return store.OpenToAppend(name, out.size());
}

uint64_t PublishManifest(Store& store, uint64_t generation, const Snapshot& snapshot) {
  ByteWriter changes;
  WriteChanges(Snapshot{.next_id = 0}, snapshot, changes);
  const std::string file = FileOfOneFrame(changes.bytes(), generation);
  const std::string name = ManifestName(generation);
  if (!store.PutIfAbsent(name, file)) {
    Fail(ErrorCode::kConflict, "another writer has made ", store.Describe(name));
  }
  return file.size();
}

std::string FileOfOneFrame(std::string_view contents, uint64_t generation) {
  std::string frame = Concat(std::string(kFrameHeaderBytes, '\0'), contents);
  FinishFrame(frame, generation, kFileHeaderBytes);
  ByteWriter out;
  WriteFileHeader(out);
  out.Raw(frame);
  return std::move(out.bytes());
}

VersionedContents ContentsOfOneFrame(std::string_view file, uint64_t generation,
                                     std::string_view source) {
  const uint64_t format_version = CheckFileHeader(file, source);
  const std::string_view frame = file.substr(kFileHeaderBytes);
  std::string_view contents;
  ReadFrames(frame, generation, kFileHeaderBytes, source,
             [&](std::string_view found) { contents = found; });
  if (contents.empty() || kFrameHeaderBytes + contents.size() != frame.size()) {
    Fail(ErrorCode::kCorrupt, source, " is damaged: it fails its checksum");
  }
  return {format_version, contents};
}

void FinishFrame(std::string& frame, uint64_t generation, uint64_t offset) {
  const std::string_view contents = std::string_view(frame).substr(kFrameHeaderBytes);
  FrameHeader header{.length = contents.size(), .contents_checksum = Checksum(contents)};
  header.checksum = header.ChecksumAt(generation, offset);
  std::memcpy(frame.data(), &header, sizeof(header));
}

uint64_t CheckFileHeader(std::string_view bytes, std::string_view source) {
  ByteReader in(bytes, source);
  in.Expect(in.Raw(kCatalogMagic.size()) == kCatalogMagic, "it does not begin as Quern's files do");
  const auto version = in.Fixed<uint64_t>();
  in.Expect(in.Fixed<uint64_t>() == Checksum(bytes.substr(0, kFileHeaderBytes - sizeof(uint64_t))),
            "its header fails its checksum");
  if (version > kFormatVersion) {
    Fail(ErrorCode::kUnsupported, source, " has format version ", version,
         ", and this Quern reads up to version ", kFormatVersion, "; use a newer Quern");
  }
  in.Expect(version > 0, "its format version is 0");
  return version;
}

size_t ReadFrames(std::string_view bytes, uint64_t generation, uint64_t offset,
                  std::string_view source, absl::FunctionRef<void(std::string_view)> visit) {
  const auto header_at = [&](size_t place) -> std::optional<FrameHeader> {
    const auto header = LoadUnaligned<FrameHeader>(&bytes[place]);
    if (header.checksum != header.ChecksumAt(generation, offset + place)) return std::nullopt;
    return header;
  };
  // A frame is written only once the one before it is durable, so one that is followed by anything
  // but zeros was not torn.
  const auto fail_at = [&](size_t place) {
    Fail(ErrorCode::kCorrupt, source, " is damaged: the record at byte ", offset + place,
         " fails its checksum");
  };
  size_t place = 0;
  while (bytes.size() - place >= kFrameHeaderBytes) {
    const std::optional<FrameHeader> header = header_at(place);
    if (!header) {
      // No header is all zeros.
      const size_t end = bytes.find_last_not_of('\0') + 1;
      for (size_t later = place + 1; later < end && bytes.size() - later >= kFrameHeaderBytes;
           ++later) {
        if (header_at(later)) fail_at(place);
      }
      break;
    }
    const std::string_view rest = bytes.substr(place + kFrameHeaderBytes);
    const std::string_view contents = rest.substr(0, header->length);
    if (contents.size() < header->length || Checksum(contents) != header->contents_checksum) {
      if (rest.find_first_not_of('\0', contents.size()) != rest.npos) fail_at(place);
      break;
    }
    visit(contents);
    place += kFrameHeaderBytes + contents.size();
  }
  return place;
}

}  // namespace quern::internal
