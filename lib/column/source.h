// A stream of batches that several threads can share. Files, scans and operators are all sources.
#pragma once

#include <memory>
#include <optional>

#include "base/context.h"
#include "column/batch.h"

namespace quern::internal {

// Reads a source, for one thread.
class Cursor {
 public:
  virtual ~Cursor() = default;
  // The next batch, which has at least one row; nothing at the end. Batch::piece never decreases
  // from one batch to the next.
  virtual std::optional<Batch> Next() = 0;
};

// Read once. Its cursors take pieces from it as they need them, so together they give each row
// once, and a lone cursor gives all rows in order.
class Source {
 public:
  virtual ~Source() = default;
  // Does what must come before the first row (a sort reads all of its input here), and returns how
  // many cursors are worth opening: at least one. `context` outlives the source and its cursors.
  virtual size_t Start(const Context& context) = 0;
  // Thread-safe. The source outlives its cursors.
  virtual std::unique_ptr<Cursor> Open() = 0;
  // An upper bound on this source's piece numbers, from which a union numbers those of its next
  // input.
  virtual uint64_t PieceLimit() const { return uint64_t{1} << 48; }
};

using SourcePtr = std::unique_ptr<Source>;

// Starts `source` and reads all of it in parallel. The lane, which is below context.threads(), is
// on one thread at a time.
void Drain(Source& source, const Context& context,
           absl::FunctionRef<void(size_t lane, Batch batch)> consume);

// The same, keeping the batches, in the source's order.
std::vector<Batch> Collect(Source& source, const Context& context);

// Gives each batch as a piece of its own.
SourcePtr MakeBatchSource(std::vector<Batch> batches);

}  // namespace quern::internal
