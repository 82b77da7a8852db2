// One column of one row group as vectors, put together from its leaves.
#pragma once

#include <absl/functional/function_ref.h>

#include <deque>

#include "format/parquet/leaf_reader.h"

namespace quern::internal::parquet {

class ColumnAssembler {
 public:
  // The arguments outlive it. Throws the column's error, if it has one.
  ColumnAssembler(const File& file, size_t group, size_t column, ReadContext& context);

  // As LeafReader::MostRows.
  size_t MostRows();
  // The next rows.
  Vector Read(size_t rows);
  // Throws if the leaves have more rows.
  void ExpectEnd() const;

 private:
  // The slots of a node (schema.h) in the current rows.
  struct Slots {
    size_t size() const { return nulls.size(); }

    std::vector<uint8_t> nulls;
    // For a list or a map: each slot's first element, and at the end the number of elements.
    std::vector<uint32_t> starts;
  };

  void AddLeaves(const File& file, const RowGroup& group, const Node& node, ReadContext& context);
  Slots SlotsOf(const Node& node) const;

  // Each of these gives a value for each of the node's slots.
  Vector Assemble(const Node& node);
  Vector AssembleList(const Node& node);
  Vector AssembleStruct(const Node& node);
  Vector AssembleMap(const Node& node);
  Vector AssembleVariant(const Node& node);
  // For a group within a variant. `metadata` is the variant's, for each of the group's slots.
  Vector AssembleShredded(const Node& node, const Vector& metadata);
  Vector AssembleTypedValue(const Node& node, const Vector& metadata);

  // Calls append(slot, text) for each slot that is not NULL.
  Vector MakeJson(const std::vector<uint8_t>& nulls,
                  absl::FunctionRef<void(size_t, std::string&)> append);
  void Reserve(size_t bytes);

  const Node& root_;
  std::deque<LeafReader> leaves_;
  std::vector<Vector> leaf_values_;  // Of the current rows.
  size_t bytes_ = 0;                 // Of the lists and JSON that were made for them.
  Reservation memory_;
};

}  // namespace quern::internal::parquet
