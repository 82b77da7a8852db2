// A Parquet schema as SQL columns. Lists stay lists; structs, maps and variants become JSON.
//
// Parquet stores only the leaves of the tree. With each value, or in its place, a leaf has two
// levels. The definition level counts the optional and repeated fields on its path that are there.
// The repetition level tells which of the lists on its path goes on, or is 0 where a row starts.
#pragma once

#include "format/parquet/leaf_type.h"
#include "quern/error.hpp"

namespace quern::internal::parquet {

inline constexpr int kMaxSchemaDepth = 128;

// A node has a *slot*, which holds a value or NULL, for each element of the nearest list or map
// around it. If there is none, it has a slot for each row.
struct NodeLevels {
  // A slot starts wherever a leaf below the node has at most this repetition level...
  uint8_t slot_repetition = 0;
  // ...and at least this definition level.
  uint8_t slot_definition = 0;
  // From this definition level on, the node is not NULL.
  uint8_t definition = 0;
};

struct Node {
  enum class Kind { kLeaf, kList, kStruct, kMap, kVariant };

  Kind kind = Kind::kLeaf;
  std::string name;
  Type type;
  NodeLevels levels;
  size_t first_leaf = 0;  // Among the file's leaves.
  LeafType leaf;
  std::vector<Node> children;  // A list's element, a map's key and value, or the fields.
};

struct Column {
  Node node;
  size_t leaves = 0;
  // Set if the column cannot be read. It is then listed as VARCHAR.
  std::optional<Error> error;
};

// Throws kCorrupt if the schema is not a tree.
std::vector<Column> ParseColumns(const Footer& footer);

}  // namespace quern::internal::parquet
