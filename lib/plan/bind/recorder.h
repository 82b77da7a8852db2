// The environment in which a query or a policy is bound for a cache.
#pragma once

#include <algorithm>

#include "plan/bind/late_conditions.h"

namespace quern::internal::bind {

// What binding saw of a table or view.
struct SeenRelation {
  bool Matches(const NamedRelation& now) const {
    if (now.table == nullptr) return view.has_value() && now.view == view;
    const auto same = [](const TableColumn& a, const TableColumn& b) {
      return a.stored.id == b.stored.id && a.stored.type == b.stored.type && a.name == b.name;
    };
    return !view && now.rollup == nullptr && std::ranges::equal(columns, now.table->columns, same);
  }

  std::string name;
  std::optional<std::string> view;
  std::vector<TableColumn> columns;
  std::string snapshot;  // In which it was looked up. Empty for the present.
};

// Empty for the present.
inline std::string SnapshotReadBy(Environment& environment) {
  std::string snapshot = environment.ReadAt("");
  environment.ReadAt(snapshot);
  return snapshot;
}

// Notes all that the binder asks for, and refuses what a later run could not check.
class Recorder final : public Environment {
 public:
  Recorder(Environment& real, LateConditions& tests)
      : real_(real), tests_(tests), snapshot_(SnapshotReadBy(real)) {}

  std::optional<NamedRelation> FindRelation(std::string_view name) override {
    std::optional<NamedRelation> found = real_.FindRelation(name);
    if (!found || found->source || found->rollup != nullptr) throw NotCacheable();
    relations.push_back({std::string(name), found->view});
    relations.back().snapshot = snapshot_;
    if (found->table != nullptr) relations.back().columns = found->table->columns;
    // A node is traced to its relation by the address of its table, which a snapshot may share with
    // the present or with another snapshot until one of them changes.
    if (found->table != nullptr && !snapshot_.empty()) {
      found->table = std::make_shared<const Table>(*found->table);
    }
    tables.push_back(found->table);
    return found;
  }
  std::optional<NamedRelation> FindTemporary(std::string_view name) override {
    if (real_.FindTemporary(name)) throw NotCacheable();
    return std::nullopt;
  }
  std::optional<std::string> FindMacro(std::string_view name, bool or_temporary) override {
    if (real_.FindMacro(name, or_temporary)) throw NotCacheable();
    return std::nullopt;
  }
  std::string ReadAt(std::string snapshot) override {
    snapshot_ = snapshot;
    return real_.ReadAt(std::move(snapshot));
  }
  Datum Parameter(size_t index) override {
    tests_.built_in().push_back(index);
    return real_.Parameter(index);
  }
  int64_t Now() override {
    tests_.built_in().push_back(LateConditions::kVarying);
    return real_.Now();
  }
  Datum Tenant() override {
    tests_.built_in().push_back(LateConditions::kVarying);
    return real_.Tenant();
  }
  const PlanOptions& options() override { return real_.options(); }
  std::vector<std::string> RelationNames() override { return real_.RelationNames(); }

  TableSource CallTableFunction(std::string_view /*name*/, std::vector<Datum> /*args*/,
                                std::vector<NamedValue> /*options*/) override {
    throw NotCacheable();
  }
  TableSource ReadFile(std::string_view /*path*/) override { throw NotCacheable(); }
  ExprPtr CallHostFunction(std::string_view /*name*/, std::span<const ExprPtr> /*args*/) override {
    throw NotCacheable();
  }
  std::vector<Batch> Run(Query /*query*/) override { throw NotCacheable(); }

  std::vector<SeenRelation> relations;
  std::vector<std::shared_ptr<const Table>> tables;  // Of each relation.

 private:
  Environment& real_;
  LateConditions& tests_;
  std::string snapshot_;
};

}  // namespace quern::internal::bind
