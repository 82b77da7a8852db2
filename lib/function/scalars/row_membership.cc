// $row_in(a, b, [1, 3], [2, 4]) is (a, b) IN ((1, 2), (3, 4)): the fields of a row, and then for
// each field a constant list of the candidates' values, of the field's type.
#include <algorithm>
#include <map>
#include <set>

#include "base/mutex.h"
#include "column/list.h"
#include "function/scalars/families.h"

namespace quern::internal {
namespace {

// Comparing two rows gives NULL if a field has a NULL and the other fields are equal. So the
// candidates are grouped by which of their fields are NULL, and searched by the other fields.
class CandidateRows {
 public:
  explicit CandidateRows(std::span<const ExprPtr> lists) {
    for (const ExprPtr& list : lists) {
      VectorBuilder values(list->type.element());
      AppendElements(list->constant.as<std::string_view>(), values);
      columns_.push_back(values.Finish());
    }
    for (uint32_t row = 0; row < columns_[0].size(); ++row) {
      groups_[NullsOf(columns_, row)].push_back(row);
    }
  }

  Vector Contains(std::span<const Vector> fields, size_t rows, const Context& context) {
    std::map<Nulls, std::vector<uint32_t>> asked;
    for (uint32_t row = 0; row < rows; ++row) asked[NullsOf(fields, row)].push_back(row);
    Vector out = Vector::Flat(TypeId::kBoolean, rows);
    std::fill_n(out.mutable_values<int64_t>(), rows, 0);
    ListWriter key;
    for (auto& [own_nulls, undecided] : asked) {
      // The group without NULLs comes first, so a row that is equal to one is found as such.
      for (const auto& [nulls, members] : groups_) {
        context.CheckCancelled();
        Nulls skipped = nulls;
        for (size_t i = 0; i < skipped.size(); ++i) skipped[i] = skipped[i] || own_nulls[i];
        const bool is_certain = std::ranges::count(skipped, true) == 0;
        const Keys& keys = KeysOf(nulls, skipped);
        std::erase_if(undecided, [&](uint32_t row) {
          if (!keys.contains(KeyOf(fields, row, skipped, key))) return false;
          out.mutable_values<int64_t>()[row] = 1;
          if (!is_certain) out.SetNull(row);
          return true;
        });
      }
    }
    return out;
  }

 private:
  using Nulls = std::vector<bool>;
  using Keys = std::set<std::string, std::less<>>;

  static Nulls NullsOf(std::span<const Vector> fields, size_t row) {
    Nulls nulls(fields.size());
    for (size_t i = 0; i < fields.size(); ++i) nulls[i] = fields[i].IsNull(row);
    return nulls;
  }

  static std::string_view KeyOf(std::span<const Vector> fields, size_t row, const Nulls& skipped,
                                ListWriter& key) {
    key.Clear();
    for (size_t i = 0; i < fields.size(); ++i) {
      if (!skipped[i]) key.AddRow(fields[i], row);
    }
    return key.bytes();
  }

  const Keys& KeysOf(const Nulls& group, const Nulls& skipped) {
    const MutexLock lock(mutex_);
    const std::pair name(group, skipped);
    if (const auto known = keys_.find(name); known != keys_.end()) return known->second;
    Keys keys;
    ListWriter key;
    for (const uint32_t row : groups_.at(group)) keys.emplace(KeyOf(columns_, row, skipped, key));
    return keys_.emplace(name, std::move(keys)).first->second;
  }

  std::vector<Vector> columns_;
  std::map<Nulls, std::vector<uint32_t>> groups_;
  Mutex mutex_;
  std::map<std::pair<Nulls, Nulls>, Keys> keys_ ABSL_GUARDED_BY(mutex_);  // Made when first needed.
};

ExprPtr FitRowIn(ScalarCall& call) {
  const size_t width = call.args.size() / 2;
  std::optional<size_t> candidates;
  for (size_t i = 0; i < width; ++i) {
    const Datum& list = call.Constant(width + i, "a list of candidates");
    const bool fits = call.args.size() % 2 == 0 && !list.is_null() &&
                      list.type().id() == TypeId::kList &&
                      PhysicalOf(list.type().element()) == PhysicalOf(call.type(i));
    const size_t size = fits ? ListSize(list.as<std::string_view>(), list.type().element()) : 0;
    if (!fits || size != candidates.value_or(size)) {
      Fail(ErrorCode::kInvalid, "IN takes rows with the same fields");
    }
    candidates = size;
  }
  const auto set = std::make_shared<CandidateRows>(std::span(call.args).subspan(width));
  return call.Total(TypeId::kBoolean, [set, width](std::span<const Vector> args, size_t rows,
                                                   const Context& context) {
    return set->Contains(args.first(width), rows, context);
  });
}

}  // namespace

Scalars RowMembershipScalars() {
  using namespace sql_types;
  return {Scalar("$row_in", {kAny, kAny, kAny}, FitRowIn).Variadic()};
}

}  // namespace quern::internal
