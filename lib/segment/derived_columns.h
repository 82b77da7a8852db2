// Columns that a segment stores of its own accord, because computing them from another column would
// mean reading all of that column's strings.
#pragma once

#include "segment/column_buffer.h"

namespace quern::internal {

struct DerivedColumn {
  std::string path;  // As JsonPath spells it, or kLengthPath.
  Type type;
  CodedColumn coded;
  std::unique_ptr<ColumnBuffer> buffer;  // Holds the dictionary's strings.
};

// Of a JSON column. For each path that many documents share: a VARCHAR column of what `->>` gives,
// and one of numbers too where all the texts are numbers. For a path to arrays that often repeat: a
// JSON column of what `->` gives.
std::vector<DerivedColumn> DeriveJsonPaths(const CodedColumn& documents, size_t rows,
                                           const Context& context);

// Of a VARCHAR column with a large dictionary: its strings' lengths in characters.
DerivedColumn DeriveLengths(const CodedColumn& strings, size_t rows, const Context& context);

// A column is derived for each entry of its source's dictionary, and then for one more entry that
// stands for NULL. This does so in batches, and then gives each row the code of its entry.
class EntryDeriver {
 public:
  EntryDeriver(const CodedColumn& source, size_t rows);

  size_t batches() const { return batches_.size(); }
  // The values that some entries stand for, given each entry's code into `values`.
  Vector Read(const Vector& values, const PackedNumbers* codes, size_t batch) const;
  Vector ReadSource(size_t batch) const { return Read(source_.dictionary, nullptr, batch); }

  // Once every batch is in the column's buffer. Afterwards it has a code for each entry.
  void FinishEntries(DerivedColumn& column) const;
  // After that, it has one for each row instead.
  void SpreadToRows(DerivedColumn& column) const;

 private:
  const CodedColumn& source_;
  const size_t rows_;
  const size_t entries_;
  std::vector<uint32_t> batches_;  // 0, 1, 2 and so on.
};

DerivedColumn StartDerivedColumn(std::string path, Type type, const Context& context);

}  // namespace quern::internal
