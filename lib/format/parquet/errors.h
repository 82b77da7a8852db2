// Saying what is wrong with a Parquet file, and where.
#pragma once

#include "base/error.h"

namespace quern::internal::parquet {

// Throws, in the words of ByteReader, unless `holds`.
inline void ExpectIn(std::string_view part, bool holds, std::string_view otherwise) {
  if (!holds) Fail(ErrorCode::kCorrupt, part, " is damaged: ", otherwise);
}

// Runs `work`, and puts `place`, which is text or a function that makes it, before the message of
// what it throws. Damage becomes kData, since kCorrupt is for the database's own files.
template <typename Place, typename Work>
auto NamingPlaceIn(const Place& place, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    // The first names its file already, and the second concerns none.
    if (code == ErrorCode::kIo || code == ErrorCode::kCancelled) throw;
    const ErrorCode reported = code == ErrorCode::kCorrupt ? ErrorCode::kData : code;
    if constexpr (std::is_invocable_v<Place>) {
      Fail(reported, place(), ": ", error.what());
    } else {
      Fail(reported, place, ": ", error.what());
    }
  }
}

}  // namespace quern::internal::parquet
