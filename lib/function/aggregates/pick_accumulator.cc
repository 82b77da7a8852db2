// Encoding a pair means reading its value, which for a string is a cache miss or two. So batches
// are held for a while, each group only notes its best row among them, and those are encoded at the
// end.
#include "function/aggregates/pick_accumulator.h"

#include <cstring>

#include "column/list.h"
#include "function/aggregates/registry.h"

namespace quern::internal {
namespace {

template <typename Key, bool kGreatest>
class PickAccumulator final : public Accumulator {
 public:
  void Resize(size_t groups) override {
    pairs_.resize(groups);
    leaders_.resize(groups);
  }

  void Update(Groups groups, std::span<const Vector> args) override {
    const auto batch = static_cast<uint32_t>(held_.size());
    const Held& held = held_.emplace_back(args[0], args[1].Flatten());
    const Key* keys = held.keys.template values<Key>();
    for (uint32_t row = 0; row < groups.rows; ++row) {
      Leader& leader = leaders_[groups[row]];
      if (leader.batch == kNone) {
        led_groups_.push_back(groups[row]);
      } else {
        int order = Compare(keys[row], leader.key);
        if (order == 0)
          order = CompareRows(held.values, row, held_[leader.batch].values, leader.row);
        if (!Beats(order)) continue;
      }
      leader = {keys[row], batch, row};
    }
    held_bytes_ += held.values.Bytes() + held.keys.Bytes() + sizeof(Held);
    // One this small may have been made for the batch. A larger one is counted by its owner.
    if (held.values.is_dictionary() && held.values.dictionary()->size() <= groups.rows &&
        (batch == 0 || held_[batch - 1].values.dictionary() != held.values.dictionary())) {
      held_bytes_ += held.values.dictionary()->Bytes();
    }
    if (held_bytes_ > kMostHeldBytes) EncodeLeaders();
  }

  void Merge(Groups groups, const Vector& states) override {
    ForEachValue<std::string_view>(groups, states,
                                   [this](uint32_t g, std::string_view pair) { Offer(g, pair); });
  }

  Vector Store(size_t first, size_t count) override {
    EncodeLeaders();
    VectorBuilder states(TypeId::kBlob);
    states.Reserve(count);
    for (const Pair& pair : std::span(pairs_).subspan(first, count)) {
      pair.size == 0 ? states.AddNull() : states.Add(pair.bytes());
    }
    return states.Finish();
  }

  size_t Bytes() const override {
    return pairs_.capacity() * (sizeof(Pair) + sizeof(Leader)) + arena_.bytes() + held_bytes_;
  }

 private:
  static constexpr uint32_t kNone = 0xFFFF'FFFF;
  static constexpr size_t kMostHeldBytes = 2 << 20;

  struct Held {
    Held(Vector values, Vector keys) : values(std::move(values)), keys(std::move(keys)) {}

    Vector values;
    Vector keys;
  };

  // A group's best row among the held batches.
  struct Leader {
    Key key{};
    uint32_t batch = kNone;
    uint32_t row = 0;
  };

  // A group's best pair among all other rows.
  struct Pair {
    std::string_view bytes() const { return {data, size}; }

    char* data = nullptr;
    uint32_t size = 0;
    uint32_t capacity = 0;
  };

  static bool Beats(int order) { return kGreatest ? order > 0 : order < 0; }

  // Asks for a leader's string ahead of its use: first for its view, and then for its bytes.
  // Inlined, since the compiler drops a call whose only effect is a prefetch.
  [[gnu::always_inline]] void Prefetch(size_t ahead, bool bytes) const {
    if (ahead >= led_groups_.size()) return;
    const Leader& leader = leaders_[led_groups_[ahead]];
    const Vector& values = held_[leader.batch].values;
    const std::string_view* view = values.values<std::string_view>() + values.Index(leader.row);
    if (!bytes) return __builtin_prefetch(view);
    __builtin_prefetch(view->data());
    __builtin_prefetch(view->data() + view->size());
  }

  void EncodeLeaders() {
    if (held_.empty()) return;
    const bool has_strings = PhysicalOf(held_[0].values.type()) == Physical::kBytes;
    ListWriter pair;
    for (size_t i = 0; i < led_groups_.size(); ++i) {
      if (has_strings) {
        Prefetch(i + 24, /*bytes=*/false);
        Prefetch(i + 12, /*bytes=*/true);
      }
      Leader& leader = leaders_[led_groups_[i]];
      pair.Clear();
      pair.Add(leader.key);
      pair.AddRow(held_[std::exchange(leader.batch, kNone)].values, leader.row);
      Offer(led_groups_[i], pair.bytes());
    }
    led_groups_.clear();
    held_.clear();
    held_bytes_ = 0;
  }

  void Offer(uint32_t group, std::string_view offered) {
    Pair& pair = pairs_[group];
    if (pair.size > 0 && !Beats(offered.compare(pair.bytes()))) return;
    if (offered.size() > pair.capacity) {
      // Doubling bounds what a group leaves behind in the arena.
      pair.capacity =
          std::max<size_t>(offered.size(), std::min<size_t>(2UL * pair.capacity, UINT32_MAX));
      pair.data = arena_.Allocate(pair.capacity);
    }
    std::memcpy(pair.data, offered.data(), offered.size());
    pair.size = offered.size();
  }

  std::vector<Pair> pairs_;
  Arena arena_;

  std::vector<Held> held_;
  size_t held_bytes_ = 0;
  std::vector<Leader> leaders_;
  std::vector<uint32_t> led_groups_;  // Those that have a leader.
};

}  // namespace

std::unique_ptr<Accumulator> MakePickAccumulator(Type key, bool greatest) {
  return WithPhysical(key, [&]<typename Key>(Key) -> std::unique_ptr<Accumulator> {
    if (greatest) return std::make_unique<PickAccumulator<Key, true>>();
    return std::make_unique<PickAccumulator<Key, false>>();
  });
}

}  // namespace quern::internal
