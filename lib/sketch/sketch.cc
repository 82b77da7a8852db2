#include "sketch/sketch.h"

#include "base/error.h"

namespace quern::internal {
namespace {

// Empty for a byte that names no family.
std::string_view NameOfFamily(SketchFamily family) {
  switch (family) {
    case SketchFamily::kTheta:
      return "a compact Theta sketch";
    case SketchFamily::kHll:
      return "a HyperLogLog sketch";
    case SketchFamily::kFrequent:
      return "a frequent-items sketch";
    case SketchFamily::kKll:
      return "a KLL sketch of doubles";
    case SketchFamily::kBloom:
      return "a Bloom filter";
    case SketchFamily::kHistogram:
      return "a histogram sketch";
  }
  return {};
}

}  // namespace

int SketchSizes::Check(int64_t size) const {
  if (size < least || size > most) {
    Fail(ErrorCode::kInvalid, what, " must be from ", least, " to ", most, ", not ", size);
  }
  return static_cast<int>(size);
}

double CheckSigmas(int64_t sigmas) {
  if (sigmas < 1 || sigmas > 3) {
    Fail(ErrorCode::kInvalid, "bounds are given at 1, 2 or 3 standard deviations, not ", sigmas);
  }
  return static_cast<double>(sigmas);
}

SketchReader::SketchReader(std::string_view bytes, SketchFamily family)
    : SketchReader(bytes, NameOfFamily(family)) {
  const SketchFamily found = FamilyOf(bytes);
  // Only a histogram can be shorter.
  Expect(bytes.size() >= 8 || found == SketchFamily::kHistogram, "it has fewer than 8 bytes");
  if (found == family) return;
  const std::string_view name = NameOfFamily(found);
  Refuse(name.empty() ? "it does not start like one" : Concat("it looks like ", name));
}

void SketchReader::Refuse(std::string_view why) const {
  Fail(ErrorCode::kData, "the value is not ", what_, ": ", why);
}

}  // namespace quern::internal
