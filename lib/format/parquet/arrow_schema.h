// pyarrow and Polars add their own schema to the footer, as base64 of a FlatBuffers message. Only
// it tells that a column of integers holds durations or, in older files, that one holds UUIDs or
// JSON.
#pragma once

#include <unordered_map>

#include "format/parquet/metadata.h"

namespace quern::internal::parquet {

// By a column's name, an annotation for each of its leaves: kNone where the schema adds nothing.
using ArrowAnnotations = std::unordered_map<std::string, std::vector<Annotation>>;

ArrowAnnotations ParseArrowAnnotations(std::string_view base64);

}  // namespace quern::internal::parquet
