// The memory behind an ArrowSchema or an ArrowArray that Quern hands out.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/integer.h"
#include "format/arrow/owner.h"
#include "quern/arrow_abi.h"

namespace quern::internal {

// The private data of a schema or an array.
template <typename Struct>
struct ExportedNode {
  Struct* AddChild() { return child_pointers.emplace_back(children.emplace_back().get()); }

  // Zeroed, and aligned for any value.
  template <typename T>
  T* AddBuffer(size_t count) {
    void* bytes = memory.emplace_back(count * sizeof(T) / sizeof(Int128) + 1).data();
    buffers.push_back(bytes);
    return static_cast<T*>(bytes);
  }
  const char* Keep(std::string text) { return texts.emplace_back(std::move(text)).c_str(); }

  static void HandOver(std::unique_ptr<ExportedNode> node, Struct fields, Struct* out) {
    fields.n_children = static_cast<int64_t>(node->children.size());
    fields.children = node->child_pointers.data();
    fields.release = [](Struct* self) {
      delete static_cast<ExportedNode*>(self->private_data);
      self->release = nullptr;
    };
    fields.private_data = node.release();
    *out = fields;
  }

  std::deque<ArrowOwner<Struct>> children;
  std::vector<Struct*> child_pointers;
  std::deque<std::string> texts;
  std::vector<std::vector<Int128>> memory;
  std::vector<const void*> buffers;
};

using SchemaNode = ExportedNode<ArrowSchema>;
using ArrayNode = ExportedNode<ArrowArray>;

template <typename Test>
void AddBitmap(size_t rows, ArrayNode& node, Test test) {
  auto* bits = node.AddBuffer<uint8_t>(CeilDiv(rows, 8));
  for (size_t row = 0; row < rows; ++row) bits[row / 8] |= test(row) << (row % 8);
}

inline void HandOverArray(std::unique_ptr<ArrayNode> node, size_t rows, int64_t nulls,
                          ArrowArray* out) {
  const ArrowArray array{.length = static_cast<int64_t>(rows),
                         .null_count = nulls,
                         .n_buffers = static_cast<int64_t>(node->buffers.size()),
                         .buffers = node->buffers.data()};
  ArrayNode::HandOver(std::move(node), array, out);
}

}  // namespace quern::internal
