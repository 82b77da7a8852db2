// The messages that a host carries between processes: tasks, their results, and staged loads.
#pragma once

#include "base/bytes.h"

namespace quern::internal {

enum class ParcelKind : uint8_t { kTask = 1, kPartial, kStaged };

// A parcel is its kind, Quern's version, the contents, and a checksum of all that.
ByteWriter BeginParcel(ParcelKind kind);
std::string FinishParcel(ByteWriter parcel);

// Reads the contents. Throws kInvalid unless the parcel is whole, and of this kind and version.
ByteReader OpenParcel(std::string_view parcel, ParcelKind kind);

}  // namespace quern::internal
