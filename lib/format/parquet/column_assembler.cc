#include "format/parquet/column_assembler.h"

#include <algorithm>
#include <map>

#include "base/stack.h"
#include "column/list.h"
#include "format/parquet/errors.h"
#include "format/parquet/variant.h"
#include "format/text/text_writer.h"
#include "function/scalars/json.h"

namespace quern::internal::parquet {
namespace {

// Each leaf of a group has its own copy of the group's levels.
void ExpectAgreement(size_t slots, size_t expected) {
  ExpectIn("a column", slots == expected, "the levels of its leaves contradict each other");
}

// A vector whose row r is `bytes` from offset_of(r) to offset_of(r + 1), or NULL.
template <typename OffsetOf>
Vector CutIntoRows(Type type, std::string_view bytes, const std::vector<uint8_t>& nulls,
                   OffsetOf offset_of) {
  Vector out = Vector::Flat(type, nulls.size());
  auto* values = out.mutable_values<std::string_view>();
  for (size_t row = 0; row < nulls.size(); ++row) {
    values[row] = {bytes.data() + offset_of(row), offset_of(row + 1) - offset_of(row)};
  }
  if (std::ranges::count(nulls, 1) > 0) std::ranges::copy(nulls, out.mutable_nulls());
  return out;
}

// Appends `open`, what append(index) adds for each index with commas between, and `close`.
void AppendJsonItems(char open, size_t begin, size_t end, char close, std::string& out,
                     absl::FunctionRef<void(size_t)> append) {
  out += open;
  for (size_t i = begin; i < end; ++i) {
    const size_t before = out.size();
    append(i);
    if (out.size() > before) out += ',';
  }
  if (out.back() == ',') out.pop_back();
  out += close;
}

void AppendJsonMember(std::string_view name, const Vector& values, size_t row, std::string& out) {
  AppendJsonString(name, out);
  AppendJsonValue(values, row, out += ':');
}

// A variant's fields are in the order of their names, however a writer has divided them.
void AppendMergedObjects(std::string_view first, std::string_view second, std::string& out) {
  std::map<std::string, std::string_view> members;
  std::string scratch;
  for (const std::string_view object : {first, second}) {
    for (JsonItems items(object); items.Next();) {
      members.emplace(JsonAsText(items.key(), scratch), items.value());
    }
  }
  auto next = members.begin();
  AppendJsonItems('{', 0, members.size(), '}', out, [&](size_t) {
    const auto& [name, value] = *next++;
    AppendJsonString(name, out);
    (out += ':') += value;
  });
}

const Node* ChildNamed(const Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.children, name, &Node::name);
  return found == node.children.end() ? nullptr : &*found;
}

void ExpectVariantShape(bool holds) {
  ExpectIn("a VARIANT", holds, "its fields are not those of the specification");
}

}  // namespace

ColumnAssembler::ColumnAssembler(const File& file, size_t group, size_t column,
                                 ReadContext& context)
    : root_(file.columns()[column].node), memory_(context.memory) {
  if (const std::optional<Error>& error = file.columns()[column].error) throw Error(*error);
  AddLeaves(file, file.groups()[group], root_, context);
}

void ColumnAssembler::AddLeaves(const File& file, const RowGroup& group, const Node& node,
                                ReadContext& context) {
  CheckStack();
  if (node.kind == Node::Kind::kLeaf) {
    leaves_.emplace_back(file, node, group.chunks[node.first_leaf], context);
  }
  for (const Node& child : node.children) AddLeaves(file, group, child, context);
}

size_t ColumnAssembler::MostRows() {
  size_t rows = SIZE_MAX;
  for (LeafReader& leaf : leaves_) rows = std::min(rows, leaf.MostRows());
  return rows;
}

Vector ColumnAssembler::Read(size_t rows) {
  for (LeafReader& leaf : leaves_) leaf_values_.push_back(leaf.Read(rows));
  bytes_ = 0;
  Vector out = Assemble(root_);
  leaf_values_.clear();
  ExpectAgreement(out.size(), rows);
  return out;
}

void ColumnAssembler::ExpectEnd() const {
  ExpectIn("a column chunk", std::ranges::all_of(leaves_, &LeafReader::at_end),
           "it has more rows than the footer says");
}

void ColumnAssembler::Reserve(size_t bytes) {
  bytes_ += bytes;
  if (bytes_ > memory_.bytes()) memory_.Resize(bytes_ + bytes_ / 4, "a nested value");
}

ColumnAssembler::Slots ColumnAssembler::SlotsOf(const Node& node) const {
  const LeafReader& leaf = leaves_[node.first_leaf - root_.first_leaf];
  const std::span repetitions = leaf.repetitions();
  const std::span definitions = leaf.definitions();
  const NodeLevels levels = node.levels;
  Slots slots{std::vector<uint8_t>(definitions.size() + 1),
              std::vector<uint32_t>(definitions.size() + 1)};
  uint8_t* const nulls = slots.nulls.data();
  uint32_t* const starts = slots.starts.data();
  size_t size = 0;
  uint32_t elements = 0;
  // Without branches: every entry writes a slot, which is kept only if the entry starts one.
  for (size_t i = 0; i < definitions.size(); ++i) {
    const int repetition = repetitions[i];
    const int definition = definitions[i];
    nulls[size] = definition < levels.definition;
    starts[size] = elements;
    size += (repetition <= levels.slot_repetition) & (definition >= levels.slot_definition);
    elements += (repetition <= levels.slot_repetition + 1) & (definition > levels.definition);
  }
  starts[size] = elements;
  slots.nulls.resize(size);
  slots.starts.resize(size + 1);
  return slots;
}

Vector ColumnAssembler::Assemble(const Node& node) {
  CheckStack();
  switch (node.kind) {
    case Node::Kind::kList:
      return AssembleList(node);
    case Node::Kind::kStruct:
      return AssembleStruct(node);
    case Node::Kind::kMap:
      return AssembleMap(node);
    case Node::Kind::kVariant:
      return AssembleVariant(node);
    default:
      return leaf_values_[node.first_leaf - root_.first_leaf];
  }
}

// All the elements are written as one list, and each row is a part of that.
Vector ColumnAssembler::AssembleList(const Node& node) {
  const Slots slots = SlotsOf(node);
  const Vector elements = Assemble(node.children[0]).Flatten();
  ExpectAgreement(elements.size(), slots.starts.back());
  Reserve(elements.Bytes());
  const auto all = std::make_shared<ListWriter>();
  std::vector<size_t> offsets(elements.size() + 1);
  WithPhysical(elements.type(), [&]<typename T>(T) {
    const T* const values = elements.values<T>();
    const uint8_t* const nulls = elements.nulls();
    for (size_t i = 0; i < elements.size(); ++i) {
      nulls != nullptr&& nulls[i] != 0 ? all->AddNull() : all->Add(values[i]);
      offsets[i + 1] = all->bytes().size();
    }
  });
  Vector out = CutIntoRows(node.type, all->bytes(), slots.nulls,
                           [&](size_t slot) { return offsets[slots.starts[slot]]; });
  out.arena().Retain(all);
  return out;
}

Vector ColumnAssembler::MakeJson(const std::vector<uint8_t>& nulls,
                                 absl::FunctionRef<void(size_t, std::string&)> append) {
  const auto text = std::make_shared<std::string>();
  std::vector<size_t> offsets(nulls.size() + 1);
  for (size_t slot = 0; slot < nulls.size(); ++slot) {
    if (nulls[slot] == 0) append(slot, *text);
    offsets[slot + 1] = text->size();
    Reserve(offsets[slot + 1] - offsets[slot]);
  }
  Vector out = CutIntoRows(TypeId::kJson, *text, nulls, [&](size_t slot) { return offsets[slot]; });
  out.arena().Retain(text);
  return out;
}

Vector ColumnAssembler::AssembleStruct(const Node& node) {
  const Slots slots = SlotsOf(node);
  std::vector<Vector> fields;
  for (const Node& child : node.children) {
    ExpectAgreement(fields.emplace_back(Assemble(child)).size(), slots.size());
  }
  return MakeJson(slots.nulls, [&](size_t slot, std::string& json) {
    AppendJsonItems('{', 0, fields.size(), '}', json, [&](size_t i) {
      AppendJsonMember(node.children[i].name, fields[i], slot, json);
    });
  });
}

Vector ColumnAssembler::AssembleMap(const Node& node) {
  const Slots slots = SlotsOf(node);
  const Vector keys = Assemble(node.children[0]).Flatten();
  const Vector values = Assemble(node.children[1]).Flatten();
  ExpectAgreement(keys.size(), slots.starts.back());
  ExpectAgreement(values.size(), slots.starts.back());
  // One row may repeat a long string of a dictionary any number of times, so this comes first.
  Reserve(keys.Bytes() + values.Bytes());
  return MakeJson(slots.nulls, [&](size_t slot, std::string& json) {
    AppendJsonItems('{', slots.starts[slot], slots.starts[slot + 1], '}', json,
                    [&](size_t i) { AppendJsonMember(keys.Get(i).ToString(), values, i, json); });
  });
}

Vector ColumnAssembler::AssembleVariant(const Node& node) {
  const Node* const metadata = ChildNamed(node, "metadata");
  ExpectVariantShape(metadata != nullptr && metadata->type == TypeId::kBlob);
  const Slots slots = SlotsOf(node);
  const Vector values = AssembleShredded(node, Assemble(*metadata));
  return MakeJson(slots.nulls,
                  [&](size_t slot, std::string& json) { AppendJsonValue(values, slot, json); });
}

// A writer may *shred* a variant: store what fits a schema in the ordinary column "typed_value",
// and only the rest as a binary "value". An object may be in both. If it is in neither, the value
// is missing, which is NULL here.
Vector ColumnAssembler::AssembleShredded(const Node& node, const Vector& metadata) {
  CheckStack();
  const size_t size = metadata.size();
  const Node* const binary_node = ChildNamed(node, "value");
  const Node* const typed_node = ChildNamed(node, "typed_value");
  ExpectVariantShape(binary_node != nullptr ? binary_node->type == TypeId::kBlob
                                            : typed_node != nullptr);
  const Vector none = Vector::Constant(Datum(), size);
  const Vector binary = binary_node != nullptr ? Assemble(*binary_node) : none;
  const Vector typed = typed_node != nullptr ? AssembleTypedValue(*typed_node, metadata) : none;
  ExpectAgreement(binary.size(), size);
  ExpectAgreement(typed.size(), size);
  std::vector<uint8_t> missing(size);
  for (size_t slot = 0; slot < size; ++slot)
    missing[slot] = binary.IsNull(slot) && typed.IsNull(slot);

  return MakeJson(missing, [&](size_t slot, std::string& json) {
    if (binary.IsNull(slot)) return AppendJsonValue(typed, slot, json);
    const size_t start = json.size();
    AppendVariantAsJson(metadata.At<std::string_view>(slot), binary.At<std::string_view>(slot),
                        json);
    if (typed.IsNull(slot)) return;
    ExpectIn("a VARIANT", json[start] == '{' && typed_node->kind == Node::Kind::kStruct,
             "a value is stored twice");
    const std::string rest = json.substr(start);
    json.resize(start);
    AppendMergedObjects(typed.At<std::string_view>(slot), rest, json);
  });
}

Vector ColumnAssembler::AssembleTypedValue(const Node& node, const Vector& metadata) {
  if (node.kind == Node::Kind::kLeaf) return Assemble(node);
  const Slots slots = SlotsOf(node);
  ExpectAgreement(slots.size(), metadata.size());
  if (node.kind == Node::Kind::kList) {
    std::vector<uint32_t> owners;
    for (uint32_t slot = 0; slot < slots.size(); ++slot)
      owners.resize(slots.starts[slot + 1], slot);
    const Vector elements = AssembleShredded(node.children[0], metadata.Take(owners));
    return MakeJson(slots.nulls, [&](size_t slot, std::string& json) {
      AppendJsonItems('[', slots.starts[slot], slots.starts[slot + 1], ']', json,
                      [&](size_t i) { AppendJsonValue(elements, i, json); });
    });
  }
  ExpectVariantShape(node.kind == Node::Kind::kStruct);
  std::vector<std::pair<std::string_view, Vector>> fields;
  for (const Node& child : node.children) {
    fields.emplace_back(child.name, AssembleShredded(child, metadata));
  }
  std::ranges::sort(fields, {}, [](const auto& field) { return field.first; });
  return MakeJson(slots.nulls, [&](size_t slot, std::string& json) {
    AppendJsonItems('{', 0, fields.size(), '}', json, [&](size_t i) {
      const auto& [name, values] = fields[i];
      if (!values.IsNull(slot)) AppendJsonMember(name, values, slot, json);
    });
  });
}

}  // namespace quern::internal::parquet
