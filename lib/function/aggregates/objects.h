// States that are one object for each group, with the members that sketch/sketch.h lists.
#pragma once

#include <deque>

#include "column/vector_builder.h"
#include "function/aggregates/registry.h"

namespace quern::internal {

// A subclass adds Update. A group has no object until it has a row.
template <typename Object>
class ObjectAccumulator : public Accumulator {
 public:
  ObjectAccumulator(Type stored, std::function<Object()> make)
      : stored_(stored), make_(std::move(make)) {}

  void Resize(size_t groups) final { of_group_.resize(groups); }

  void Merge(Groups groups, const Vector& states) override {
    MergeEach(groups, states, [](Object& object, std::string_view state) { object.Merge(state); });
  }

  Vector Store(size_t first, size_t count) final {
    VectorBuilder states(stored_);
    states.Reserve(count);
    ByteWriter out;
    for (size_t group = first; group < first + count; ++group) {
      if (of_group_[group] == nullptr || of_group_[group]->empty()) {
        states.AddNull();
        continue;
      }
      out.bytes().clear();
      Change(group, [&out](Object& object) { object.Write(out); });
      states.Add<std::string_view>(out.bytes());
    }
    return states.Finish();
  }

  size_t Bytes() const final { return of_group_.capacity() * sizeof(void*) + object_bytes_; }

 protected:
  // Null for a group that has had no row.
  std::span<Object* const> objects() const { return of_group_; }

  // Calls change(object), and keeps count of the memory that this takes or frees.
  template <typename Visit>
  void Change(size_t group, Visit change) {
    Object*& object = of_group_[group];
    if (object == nullptr) {
      object = &objects_.emplace_back(make_());
      object_bytes_ += sizeof(Object) + object->Bytes();
    }
    object_bytes_ -= object->Bytes();
    change(*object);
    object_bytes_ += object->Bytes();
  }

  // Calls merge(object, state) for each row.
  template <typename Visit>
  void MergeEach(Groups groups, const Vector& states, Visit merge) {
    const auto bytes_of = [&](size_t row, const Object*) -> const void* {
      return states.At<std::string_view>(row).data();
    };
    ForEachRow(groups, bytes_of, [&](size_t row, uint32_t group) {
      Change(group, [&](Object& object) { merge(object, states.At<std::string_view>(row)); });
    });
  }

  // Adds values[row] to the object of each row's group.
  template <typename Values>
  void AddEach(Groups groups, Values values) {
    Object* const* of_group = of_group_.data();
    const auto place_of = [=]([[maybe_unused]] size_t row, const Object* object) -> const void* {
      if constexpr (requires { object->PlaceOf(values[row]); }) {
        if (object != nullptr) return object->PlaceOf(values[row]);
      }
      return object;
    };
    const auto add = [&](size_t row, uint32_t group) __attribute__((always_inline)) {
      const auto value = values[row];
      if (of_group[group] == nullptr || !of_group[group]->AddInPlace(value)) [[unlikely]] {
        Change(group, [value](Object& object) { object.Add(value); });
      }
    };
    ForEachRow(groups, place_of, add);
  }

 private:
  // Calls visit(row, group), and prefetches the objects of later rows. Updates branch on what they
  // find, so otherwise their cache misses would not overlap. touched(row, object or null) gives the
  // memory that a row needs besides its object.
  template <typename Touched, typename Visit>
  [[gnu::always_inline]] void ForEachRow(Groups groups, Touched touched, Visit visit) const {
    constexpr size_t kAhead = 8;
    size_t row = 0;
    if (groups.ids != nullptr && of_group_.size() >= 256) {
      for (; row + 3 * kAhead < groups.rows; ++row) {
        __builtin_prefetch(&of_group_[groups.ids[row + 3 * kAhead]]);
        if (const Object* object = of_group_[groups.ids[row + 2 * kAhead]]) {
          __builtin_prefetch(object);
          __builtin_prefetch(reinterpret_cast<const char*>(object + 1) - 1);
        }
        __builtin_prefetch(touched(row + kAhead, of_group_[groups.ids[row + kAhead]]));
        visit(row, groups.ids[row]);
      }
    }
    for (; row < groups.rows; ++row) visit(row, groups[row]);
  }

  const Type stored_;
  const std::function<Object()> make_;
  std::vector<Object*> of_group_;
  std::deque<Object> objects_;
  size_t object_bytes_ = 0;
};

// Of one argument, whose physical type is T.
template <typename Object, typename T>
class ValueAccumulator : public ObjectAccumulator<Object> {
 public:
  using ObjectAccumulator<Object>::ObjectAccumulator;

  void Update(Groups groups, std::span<const Vector> args) override {
    const Vector flat = args[0].Flatten();
    const std::span<const T> values(flat.values<T>(), groups.rows);
    if constexpr (requires(Object object) { object.AddAll(values); }) {
      if (groups.ids == nullptr) {
        return this->Change(groups.only, [values](Object& object) { object.AddAll(values); });
      }
    }
    this->AddEach(groups, values.data());
  }
};

}  // namespace quern::internal
