// A small Arrow array of the nested types that ADBC's catalog has and SQL does not.
#pragma once

#include <string>
#include <vector>

#include "quern/arrow_abi.h"

namespace quern::internal::adbc {

class NestedColumn {
 public:
  // `format` is Arrow's: u, b, s, i, I, l, +s, +l, +m, or +ud with type codes from 0.
  NestedColumn(std::string name, std::string format, std::vector<NestedColumn> children = {});
  static NestedColumn Required(NestedColumn column);

  NestedColumn& operator[](std::string_view child);
  // The child that holds a list's elements.
  NestedColumn& item() { return children_[0]; }

  void AddText(std::string_view text);
  void AddInteger(int64_t value);
  void AddNull();
  // Ends a list or a struct of what was added to its children. A struct's other fields are NULL.
  void EndRow();
  // Of a union: adds a row, and returns the member that its value must be added to.
  NestedColumn& Choose(std::string_view member);

  // Exports a struct column as a stream of one batch.
  void Export(ArrowArrayStream* out) const;

 private:
  size_t rows() const { return valid_.size(); }
  void ExportSchema(ArrowSchema* out) const;
  void ExportArray(ArrowArray* out) const;

  std::string name_;
  std::string format_;
  bool is_nullable_ = true;
  std::vector<NestedColumn> children_;
  std::vector<bool> valid_;
  // For each row, its value, where its text or list ends, or its place in its member of a union.
  std::vector<int64_t> numbers_;
  std::string bytes_;  // Text, or the type codes of a union.
};

}  // namespace quern::internal::adbc
