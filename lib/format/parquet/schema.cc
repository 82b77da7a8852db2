#include "format/parquet/schema.h"

#include <algorithm>
#include <span>

#include "base/stack.h"
#include "column/text.h"
#include "format/parquet/arrow_schema.h"
#include "format/parquet/errors.h"

namespace quern::internal::parquet {
namespace {

using Elements = std::span<const SchemaElement>;

// Removes the first element and all that is below it, and returns them.
Elements TakeSubtree(Elements& elements) {
  size_t size = 0;
  for (size_t awaited = 1; awaited > 0; ++size) {
    ExpectIn("the footer",
             awaited <= elements.size() - size && elements[size].children < elements.size(),
             "its schema ends early");
    const SchemaElement& element = elements[size];
    ExpectIn("the footer", IsValidUtf8(element.name), "a column's name is not UTF-8");
    ExpectIn(
        "the footer",
        element.repetition >= Repetition::kRequired && element.repetition <= Repetition::kRepeated,
        "a column is neither required, optional nor repeated");
    awaited += element.children - 1;
  }
  return std::exchange(elements, elements.subspan(size)).first(size);
}

// The levels of the elements of a list.
NodeLevels Repeated(NodeLevels list) {
  const auto definition = static_cast<uint8_t>(list.definition + 1);
  return {static_cast<uint8_t>(list.slot_repetition + 1), definition, definition};
}

// Makes the nodes of one column from its elements, which are a whole subtree.
class NodeParser {
 public:
  // `from_arrow` is empty, or has an entry for each leaf.
  NodeParser(Elements elements, size_t first_leaf, std::span<const Annotation> from_arrow)
      : rest_(elements), next_leaf_(first_leaf), from_arrow_(from_arrow) {}

  Node ParseField(NodeLevels levels, int depth) {
    const SchemaElement& element = Take();
    if (element.repetition == Repetition::kRepeated) {
      return ListOf(element, levels, ParseValue(element, Repeated(levels), depth));
    }
    if (element.repetition == Repetition::kOptional) ++levels.definition;
    return ParseValue(element, levels, depth);
  }

 private:
  const SchemaElement& Take() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  static Node ListOf(const SchemaElement& list, NodeLevels levels, Node element) {
    Node node{Node::Kind::kList, list.name, Type::List(element.type), levels, element.first_leaf};
    node.children.push_back(std::move(element));
    return node;
  }

  // `levels` already count the element's own repetition.
  Node ParseValue(const SchemaElement& element, NodeLevels levels, int depth) {
    CheckStack();
    if (depth > kMaxSchemaDepth) {
      Fail(ErrorCode::kLimit, "its groups nest deeper than ", kMaxSchemaDepth);
    }
    if (element.is_leaf()) return ParseLeaf(element, levels);
    if (element.children == 0) {
      Fail(ErrorCode::kUnsupported, "it has a struct with no fields; leave the column out");
    }
    const LogicalType type = element.annotation.type;
    if (element.children == 1 && rest_[0].repetition == Repetition::kRepeated) {
      if (type == LogicalType::kMap && rest_[0].children == 2) {
        return ParseGroup(Node::Kind::kMap, element, Take().children, levels, depth + 1);
      }
      // A map without values is a list of its keys.
      if (type == LogicalType::kList || type == LogicalType::kMap) {
        return ParseList(element, levels, depth);
      }
    }
    return ParseGroup(type == LogicalType::kVariant ? Node::Kind::kVariant : Node::Kind::kStruct,
                      element, element.children, levels, depth);
  }

  Node ParseLeaf(SchemaElement element, NodeLevels levels) {
    if (!from_arrow_.empty()) {
      const Annotation& arrow = std::exchange(from_arrow_, from_arrow_.subspan(1)).front();
      if (Refines(arrow.type, element)) element.annotation = arrow;
    }
    const LeafType leaf = LeafTypeOf(element);
    return {Node::Kind::kLeaf, element.name, leaf.type, levels, next_leaf_++, leaf};
  }

  // Other programs may keep Arrow's schema while they change a column's type.
  static bool Refines(LogicalType arrow, const SchemaElement& element) {
    const LogicalType own = element.annotation.type;
    if (arrow == LogicalType::kJson) return own == LogicalType::kString;
    if (arrow == LogicalType::kUuid) {
      return own == LogicalType::kNone && element.physical == PhysicalType::kFixedBytes;
    }
    return arrow == LogicalType::kDuration && element.physical == PhysicalType::kInt64 &&
           (own == LogicalType::kNone || own == LogicalType::kInteger);
  }

  // Today the repeated field is a group around the element. In older files it is the element, and
  // the specification's rules for backward compatibility tell the two apart.
  Node ParseList(const SchemaElement& list, NodeLevels levels, int depth) {
    const SchemaElement& repeated = Take();
    const bool is_element = repeated.children != 1 ||
                            rest_[0].repetition == Repetition::kRepeated ||
                            repeated.name == "array" || repeated.name == list.name + "_tuple";
    return ListOf(list, levels,
                  is_element ? ParseValue(repeated, Repeated(levels), depth + 1)
                             : ParseField(Repeated(levels), depth + 2));
  }

  Node ParseGroup(Node::Kind kind, const SchemaElement& group, size_t fields, NodeLevels levels,
                  int depth) {
    Node node{kind, group.name, TypeId::kJson, levels, next_leaf_};
    const NodeLevels inner = kind == Node::Kind::kMap ? Repeated(levels) : levels;
    for (size_t i = 0; i < fields; ++i) node.children.push_back(ParseField(inner, depth + 1));
    return node;
  }

  Elements rest_;
  size_t next_leaf_;
  std::span<const Annotation> from_arrow_;
};

}  // namespace

std::vector<Column> ParseColumns(const Footer& footer) {
  const ArrowAnnotations from_arrow = ParseArrowAnnotations(footer.arrow_schema);
  Elements rest = Elements(footer.schema).subspan(1);
  std::vector<Column> columns;
  for (size_t first_leaf = 0; columns.size() < footer.schema[0].children;) {
    const Elements elements = TakeSubtree(rest);
    const std::string& name = elements[0].name;
    Column column;
    column.leaves = std::ranges::count_if(elements, &SchemaElement::is_leaf);
    std::span<const Annotation> annotations;
    if (const auto found = from_arrow.find(name);
        found != from_arrow.end() && found->second.size() == column.leaves) {
      annotations = found->second;
    }
    try {
      column.node = NodeParser(elements, first_leaf, annotations).ParseField({}, 0);
    } catch (const Error& error) {
      column.node = {.type = TypeId::kVarchar, .first_leaf = first_leaf};
      column.error = error;
    }
    column.node.name = name.empty() ? Concat("column", columns.size()) : name;
    first_leaf += column.leaves;
    columns.push_back(std::move(column));
  }
  ExpectIn("the footer", rest.empty(), "its schema has fields that belong to no column");
  return columns;
}

}  // namespace quern::internal::parquet
