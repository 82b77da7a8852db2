#include "exec/scan/list_filter.h"

#include <algorithm>

#include "base/stack.h"
#include "column/list.h"
#include "segment/element_index.h"

namespace quern::internal {
namespace {

// Adds the elements that a call of the bare column looks for. False if they are not constant.
bool AddSoughtElements(const Expr& call, std::vector<std::string>& elements) {
  if (!call.args[0]->is_column() || !call.args[1]->is_constant()) return false;
  const Datum& sought = call.args[1]->constant;
  if (sought.is_null()) return true;
  ListWriter list;
  if (call.Calls("list_contains")) {
    list.AddDatum(sought);
  } else {
    list.AddEncoded(sought.as<std::string_view>());
  }
  for (ListReader reader(list.bytes(), call.args[0]->type.element()); reader.Next();) {
    if (!reader.is_null()) elements.emplace_back(reader.encoded());
  }
  return true;
}

// Whether the condition is true of just the lists that have one of some elements, which it adds.
bool AddAlternatives(const Expr& condition, std::vector<std::string>& elements) {
  CheckStack();
  if (condition.Calls("or")) {
    return std::all_of(condition.args.begin(), condition.args.end(),
                       [&](const ExprPtr& arg) { return AddAlternatives(*arg, elements); });
  }
  return (condition.Calls("list_contains") || condition.Calls("list_has_any")) &&
         AddSoughtElements(condition, elements);
}

}  // namespace

std::optional<ListFilter> ListFilter::Of(const Expr& condition, const SegmentColumn& column,
                                         size_t rows) {
  // With fewer distinct lists it is as quick to test each, and then look up the rows' codes.
  constexpr size_t kMostRowsForEachList = 256;
  if (column.type().id() != TypeId::kList || column.code_count() * kMostRowsForEachList < rows) {
    return std::nullopt;
  }
  Elements elements;
  std::vector<Elements> wanted;
  if (condition.Calls("list_has_all") && AddSoughtElements(condition, elements)) {
    for (const std::string& element : elements) wanted.push_back({element});
  } else if (AddAlternatives(condition, elements)) {
    wanted.push_back(std::move(elements));
  }
  if (wanted.empty() || !column.WantElementIndexes()) return std::nullopt;
  return ListFilter(column, std::move(wanted));
}

void ListFilter::Narrow(size_t block, BlockReader& blocks, uint64_t* mask) const {
  const std::shared_ptr<const ElementIndex> index = column_->ReadElementIndex(block, blocks);
  for (const Elements& alternatives : wanted_) {
    uint64_t found[kBlockRows / 64] = {};
    for (const std::string& element : alternatives) index->Mark(element, found);
    for (size_t word = 0; word < kBlockRows / 64; ++word) mask[word] &= found[word];
  }
}

}  // namespace quern::internal
