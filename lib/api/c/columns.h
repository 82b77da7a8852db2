// A C host's arrays, as the C++ API takes them.
#pragma once

#include <memory>
#include <vector>

#include "quern/quern.h"
#include "quern/value.hpp"

namespace quern::internal {

// Points to the arrays, or to copies of those whose elements are not of the C++ types.
class CColumns {
 public:
  CColumns(std::span<const quern_column> columns, size_t rows);

  const std::vector<ColumnView>& views() const { return views_; }

 private:
  ColumnView View(const quern_column& column);
  template <typename T>
  ColumnView Direct(const quern_column& column) const;
  template <typename T, typename Convert>
  ColumnView Copied(const quern_column& column, Convert convert);
  std::span<const uint8_t> Nulls(const quern_column& column) const;

  size_t rows_;
  std::vector<std::shared_ptr<void>> copies_;
  std::vector<ColumnView> views_;
};

}  // namespace quern::internal
