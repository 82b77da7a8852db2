#include "adbc/nested_column.h"

#include <algorithm>

#include "adbc/one_batch.h"
#include "base/error.h"
#include "format/arrow/node.h"

namespace quern::internal::adbc {

NestedColumn::NestedColumn(std::string name, std::string format, std::vector<NestedColumn> children)
    : name_(std::move(name)), format_(std::move(format)), children_(std::move(children)) {}

NestedColumn NestedColumn::Required(NestedColumn column) {
  column.is_nullable_ = false;
  return column;
}

NestedColumn& NestedColumn::operator[](std::string_view child) {
  const auto found = std::ranges::find(children_, child, &NestedColumn::name_);
  QUERN_CHECK(found != children_.end());
  return *found;
}

void NestedColumn::AddText(std::string_view text) {
  bytes_ += text;
  AddInteger(static_cast<int64_t>(bytes_.size()));
}

void NestedColumn::AddInteger(int64_t value) {
  valid_.push_back(true);
  numbers_.push_back(value);
}

void NestedColumn::AddNull() {
  AddInteger(numbers_.empty() ? 0 : numbers_.back());
  valid_.back() = false;
}

void NestedColumn::EndRow() {
  AddInteger(static_cast<int64_t>(item().rows()));
  if (format_ != "+s") return;
  for (NestedColumn& field : children_) {
    if (field.rows() < rows()) field.AddNull();
  }
}

NestedColumn& NestedColumn::Choose(std::string_view member) {
  NestedColumn& chosen = (*this)[member];
  bytes_ += static_cast<char>(&chosen - children_.data());
  AddInteger(static_cast<int64_t>(chosen.rows()));
  return chosen;
}

void NestedColumn::Export(ArrowArrayStream* out) const {
  ArrowOwner<ArrowArray> array;
  ExportArray(array.get());
  StreamOfOneBatch([self = *this](ArrowSchema* to) { self.ExportSchema(to); }, std::move(array),
                   out);
}

void NestedColumn::ExportSchema(ArrowSchema* out) const {
  auto node = std::make_unique<SchemaNode>();
  for (const NestedColumn& child : children_) child.ExportSchema(node->AddChild());
  const ArrowSchema schema = {.format = node->Keep(format_),
                              .name = node->Keep(name_),
                              .flags = is_nullable_ ? ARROW_FLAG_NULLABLE : 0};
  SchemaNode::HandOver(std::move(node), schema, out);
}

void NestedColumn::ExportArray(ArrowArray* out) const {
  auto node = std::make_unique<ArrayNode>();
  const auto add_numbers = [&]<typename T>(T /*type*/, size_t leading_zeros) {
    std::ranges::transform(numbers_, node->AddBuffer<T>(leading_zeros + rows()) + leading_zeros,
                           [](int64_t number) { return static_cast<T>(number); });
  };
  const auto add_bytes = [&] { std::ranges::copy(bytes_, node->AddBuffer<char>(bytes_.size())); };
  if (format_.starts_with("+ud")) {
    add_bytes();
    add_numbers(int32_t{}, 0);
  } else {
    AddBitmap(rows(), *node, [&](size_t row) -> bool { return valid_[row]; });
  }
  if (format_ == "b") AddBitmap(rows(), *node, [&](size_t row) { return numbers_[row] != 0; });
  if (format_ == "s") add_numbers(int16_t{}, 0);
  if (format_ == "i" || format_ == "I") add_numbers(int32_t{}, 0);
  if (format_ == "l") add_numbers(int64_t{}, 0);
  if (format_ == "u" || format_ == "+l" || format_ == "+m") add_numbers(int32_t{}, 1);
  if (format_ == "u") add_bytes();
  for (const NestedColumn& child : children_) child.ExportArray(node->AddChild());
  HandOverArray(std::move(node), rows(), std::count(valid_.begin(), valid_.end(), false), out);
}

}  // namespace quern::internal::adbc
