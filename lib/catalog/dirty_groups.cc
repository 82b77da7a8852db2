#include "catalog/dirty_groups.h"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace quern::internal {
namespace {

using GroupList = std::vector<const DirtyGroup*>;

// That `key` has one of the values, among which NULL counts like any other.
ExprPtr IsOneOf(const ExprPtr& key, std::vector<Datum> values) {
  std::ranges::sort(values, [](const Datum& a, const Datum& b) { return a.CompareTo(b) < 0; });
  values.erase(std::unique(values.begin(), values.end()), values.end());
  ExprPtr is_null = MakeCall("is_null", {key});
  const bool has_null = values.back().is_null();
  if (has_null) values.pop_back();
  if (values.empty()) return is_null;
  std::vector<ExprPtr> args = {key};
  for (Datum& value : values) args.push_back(MakeConstant(std::move(value)));
  const ExprPtr is_listed = MakeCall(values.size() == 1 ? "=" : "in", std::move(args));
  return has_null ? MakeCall("or", {is_null, is_listed})
                  : MakeCall("and", {is_listed, MakeCall("not", {is_null})});
}

// For each key that all of the groups have a value for, that it has one of theirs.
std::vector<ExprPtr> TestsOfKeys(std::span<const ExprPtr> keys, const GroupList& groups) {
  std::vector<ExprPtr> tests;
  for (size_t k = 0; k < keys.size(); ++k) {
    std::vector<Datum> values;
    for (const DirtyGroup* group : groups) {
      if (group->keys[k]) values.push_back(*group->keys[k]);
    }
    if (values.size() == groups.size()) tests.push_back(IsOneOf(keys[k], std::move(values)));
  }
  return tests;
}

// The tests of single keys let a scan seek and skip, but they pass every combination of the values.
// For few groups, one more test leaves exactly those.
ExprPtr IsInGroups(std::span<const ExprPtr> keys, const GroupList& groups) {
  std::vector<ExprPtr> tests = TestsOfKeys(keys, groups);
  if (tests.size() > 1 && groups.size() > 1 && groups.size() <= kMostDirtyGroups) {
    std::vector<ExprPtr> each;
    for (const DirtyGroup* group : groups) {
      each.push_back(MakeConjunction(TestsOfKeys(keys, {group})));
    }
    tests.push_back(MakeCall("or", std::move(each)));
  }
  return MakeConjunction(std::move(tests));
}

}  // namespace

std::vector<DirtyRegion> DirtyRegions(const Rollup& rollup) {
  std::map<int64_t, GroupList> by_bucket;
  for (const auto& group : rollup.layout.dirty) by_bucket[group->bucket.from].push_back(&*group);
  std::vector<ExprPtr> as_stored;
  std::vector<ExprPtr> as_defined;
  for (const Rollup::Key& key : rollup.keys) {
    as_stored.push_back(MakeColumn(key.id, key.expr->type));
    as_defined.push_back(key.expr);
  }
  std::vector<DirtyRegion> regions;
  const auto add = [&](TimeSpans buckets, const GroupList& groups) {
    regions.push_back(
        {std::move(buckets), IsInGroups(as_stored, groups), IsInGroups(as_defined, groups)});
  };
  if (by_bucket.size() <= kMostDirtyGroups) {
    for (const auto& [start, groups] : by_bucket) add({groups.front()->bucket}, groups);
    return regions;
  }
  // A scan for each of so many buckets would go over the same segments again and again.
  GroupList all;
  for (const auto& group : rollup.layout.dirty) all.push_back(&*group);
  add(DirtyBuckets(rollup.layout), all);
  return regions;
}

TimeSpans DirtyBuckets(const Layout& layout) {
  std::vector<TimeSpan> buckets;
  for (const auto& group : layout.dirty) buckets.push_back(group->bucket);
  return SortedSpans(std::move(buckets));
}

bool HasDirtyGroups(const Table& table) {
  return std::ranges::any_of(table.rollups,
                             [](const Rollup& rollup) { return !rollup.layout.dirty.empty(); });
}

DirtyGroups GroupsApartFrom(const DirtyGroups& others, DirtyGroups groups) {
  // As a rule, one list starts with the other.
  const auto [other, first] = std::ranges::mismatch(others, groups);
  groups.erase(groups.begin(), first);
  if (groups.empty()) return groups;
  const std::unordered_set<DirtyGroups::value_type> known(other, others.end());
  std::erase_if(groups, [&](const auto& group) { return known.contains(group); });
  return groups;
}

}  // namespace quern::internal
