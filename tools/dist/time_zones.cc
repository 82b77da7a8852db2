// The portable library's own copy of the IANA time zones, for those that the system lacks. The
// system's come first, since they are updated more often than Quern is.
#include <absl/time/internal/cctz/include/cctz/zone_info_source.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

// A ustar archive of the zones' files, which prepare.sh makes.
asm(R"(
  .pushsection .rodata
  built_in_zones: .incbin "time_zones.tar"
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] const char built_in_zones[];

namespace {

using absl::time_internal::cctz::ZoneInfoSource;
using ZoneOpener = std::function<std::unique_ptr<ZoneInfoSource>(const std::string&)>;

class BuiltInZone final : public ZoneInfoSource {
 public:
  explicit BuiltInZone(std::string_view bytes) : unread_(bytes) {}

  size_t Read(void* out, size_t size) override {
    const size_t count = unread_.copy(static_cast<char*>(out), size);
    unread_.remove_prefix(count);
    return count;
  }

  int Skip(size_t size) override {
    unread_.remove_prefix(std::min(size, unread_.size()));
    return 0;
  }

 private:
  std::string_view unread_;
};

std::unique_ptr<ZoneInfoSource> OpenZone(const std::string& name, const ZoneOpener& open_systems) {
  if (std::unique_ptr<ZoneInfoSource> zone = open_systems(name)) return zone;
  // Each file has a block that starts with its name and has its size in octal. Zeros end the
  // archive.
  constexpr size_t kBlockBytes = 512;
  constexpr size_t kSizeOffset = 124;
  for (const char* header = built_in_zones; *header != '\0';) {
    const size_t size = std::strtoul(header + kSizeOffset, nullptr, 8);
    const char* const contents = header + kBlockBytes;
    if (name == header) return std::make_unique<BuiltInZone>(std::string_view(contents, size));
    header = contents + (size + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
  }
  return nullptr;
}

}  // namespace

// Abseil's own definition is weak, so that a program can replace it. This Abseil is private to the
// library, so no other is affected.
absl::time_internal::cctz_extension::ZoneInfoSourceFactory
    absl::time_internal::cctz_extension::zone_info_source_factory = OpenZone;
