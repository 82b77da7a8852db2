// Reads segments of format version 1 into today's forms, so that one scan serves both. Each block
// is one page, and each dictionary one chunk of one page.
#pragma once

#include "segment/footer.h"

namespace quern::internal {

// `in` is just after the footer's header.
std::vector<ColumnFooter> ReadVersion1Footer(ByteReader& in, const SegmentInfo& info);

// Fills `out` with a plain array.
void DecodeVersion1Block(ByteReader& in, size_t rows, size_t width, void* out);

// Fills the first `count` rows of the flat vector `out`.
void DecodeVersion1Dictionary(ByteReader& in, size_t count, Vector& out, const Context& context);

}  // namespace quern::internal
