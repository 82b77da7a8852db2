// Batches to Arrow's C interfaces. What is exported owns copies of its values.
#pragma once

#include <functional>
#include <optional>

#include "column/batch.h"
#include "quern/arrow_abi.h"

namespace quern::internal {

// Both give a struct with a child for each column.
void ExportArrowSchema(const Schema& schema, ArrowSchema* out);
void ExportArrowBatch(const Batch& batch, ArrowArray* out);

// `next` gives batches of any size, and nothing at the end. What it throws is the stream's error.
void ExportArrowStream(Schema schema, std::function<std::optional<Batch>()> next,
                       ArrowArrayStream* out);

}  // namespace quern::internal
