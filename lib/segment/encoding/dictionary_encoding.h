// Chooses a dictionary's compression, and cuts the dictionary into chunks and pages.
#pragma once

#include "segment/encoding/block_encoding.h"

namespace quern::internal {

// A dictionary with no more bytes than this is one page, and is always read whole.
inline constexpr size_t kSmallDictionaryBytes = 64 << 10;

// The bytes that a dictionary stores for a row of a flat vector.
std::string_view EntryBytes(const Vector& values, size_t row);

// `values` is flat and has no NULL. `add` is given each chunk's pages in turn, and places them.
DictionaryFooter EncodeDictionary(const Vector& values, absl::FunctionRef<Extent(PagedBytes)> add);

}  // namespace quern::internal
