// Types, values and batches as bytes, for manifests, the log and spill files.
#pragma once

#include "base/bytes.h"
#include "column/batch.h"

namespace quern::internal {

void WriteType(Type type, ByteWriter& out);
Type ReadType(ByteReader& in);

// With its type.
void WriteDatum(const Datum& datum, ByteWriter& out);
Datum ReadDatum(ByteReader& in);

// With its types. It comes back flat, and owns its strings.
void WriteBatch(const Batch& batch, ByteWriter& out);
Batch ReadBatch(ByteReader& in);
// Reads one into the rows of `room` from `first` on, and returns how many it has. The columns are
// new, flat and of its types. Strings point into the input.
size_t ReadBatchInto(ByteReader& in, Batch& room, size_t first);

}  // namespace quern::internal
