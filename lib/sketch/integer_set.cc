#include "sketch/integer_set.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "sketch/sort.h"

namespace quern::internal {
namespace {

// Starts a 32-bit bitmap that has no run containers.
constexpr uint32_t kRoaringCookie = 12346;
// A container with more values is stored as bits, and otherwise as their low 16 bits.
constexpr size_t kRoaringMostListed = 4096;
constexpr size_t kRoaringBlockBytes = 8192;
// In memory, a bitmap block takes no more space than this many listed values.
constexpr size_t kCrowd = kRoaringBlockBytes / sizeof(uint64_t);

size_t ContainerBytes(size_t count) {
  return count > kRoaringMostListed ? kRoaringBlockBytes : count * sizeof(uint16_t);
}

// Calls visit(high 48 bits, count, bytes) for each container of a stored set.
template <typename Visit>
void ForEachContainer(std::string_view stored, Visit visit) {
  SketchReader in(stored, "a 64-bit Roaring bitmap");
  int64_t last_key = -1;
  for (auto buckets = in.Fixed<uint64_t>(); buckets > 0; --buckets) {
    const int64_t high = in.Fixed<uint32_t>();
    in.Expect(in.Fixed<uint32_t>() == kRoaringCookie, "it has runs, or does not start like one");
    const size_t containers = in.Fixed<uint32_t>();
    const auto keys_and_counts = in.Array<uint16_t>(2 * containers);
    in.Array<uint32_t>(containers);  // Their offsets.
    for (size_t i = 0; i < containers; ++i) {
      const int64_t key = high << 16 | keys_and_counts[2 * i];
      in.Expect(key > last_key, "its containers are out of order");
      last_key = key;
      const size_t count = keys_and_counts[2 * i + 1] + 1;
      visit(static_cast<uint64_t>(key), count, in.Raw(ContainerBytes(count)));
    }
  }
  in.ExpectEnd();
}

}  // namespace

struct IntegerSet::Container {
  uint64_t key;
  size_t count;
  const uint64_t* words;  // Its block's, or else its loose values.
  bool is_block;

  void Write(ByteWriter& out) const {
    if (count > kRoaringMostListed) return WriteArray(words, std::tuple_size_v<Block>, out);
    if (!is_block) {
      for (size_t i = 0; i < count; ++i) out.Fixed(static_cast<uint16_t>(words[i]));
      return;
    }
    for (size_t w = 0; w < std::tuple_size_v<Block>; ++w) {
      for (uint64_t bits = words[w]; bits != 0; bits &= bits - 1) {
        out.Fixed(static_cast<uint16_t>(64 * w + std::countr_zero(bits)));
      }
    }
  }
};

bool IntegerSet::AddToBlock(uint64_t value) {
  const auto found = blocks_->find(value >> 16);
  if (found == blocks_->end()) return false;
  found->second[(value & 0xFFFF) / 64] |= uint64_t{1} << value % 64;
  return true;
}

IntegerSet::Block& IntegerSet::BlockFor(uint64_t key) {
  if (blocks_ == nullptr) blocks_ = std::make_unique<std::unordered_map<uint64_t, Block>>();
  return (*blocks_)[key];
}

void IntegerSet::MakeRoom() {
  if (loose_.size() >= 64) Settle();
  loose_.reserve(std::max<size_t>(4, 2 * loose_.size()));
}

void IntegerSet::Settle() {
  const auto fresh = loose_.begin() + static_cast<ptrdiff_t>(settled_);
  SortNumbers<uint64_t>({fresh, loose_.end()});
  std::inplace_merge(loose_.begin(), fresh, loose_.end());
  loose_.erase(std::unique(loose_.begin(), loose_.end()), loose_.end());
  for (size_t i = 0; i + kCrowd <= loose_.size(); ++i) {
    if (loose_[i] >> 16 != loose_[i + kCrowd - 1] >> 16) continue;
    BlockFor(loose_[i] >> 16);
    i += kCrowd - 1;
  }
  if (blocks_ != nullptr) std::erase_if(loose_, [this](uint64_t v) { return AddToBlock(v); });
  settled_ = loose_.size();
}

void IntegerSet::Merge(std::string_view stored) {
  ForEachContainer(stored, [this](uint64_t key, size_t count, std::string_view bytes) {
    if (count > kRoaringMostListed) {
      const StoredArray<uint64_t> words(bytes);
      Block& block = BlockFor(key);
      for (size_t w = 0; w < block.size(); ++w) block[w] |= words[w];
      return;
    }
    const StoredArray<uint16_t> lows(bytes);
    for (size_t i = 0; i < count; ++i) Add(static_cast<int64_t>(key << 16 | lows[i]));
  });
}

int64_t IntegerSet::CountStored(std::string_view stored) {
  size_t total = 0;
  ForEachContainer(stored, [&total](uint64_t, size_t count, std::string_view) { total += count; });
  return static_cast<int64_t>(total);
}

IntegerSet IntegerSet::Union(std::string_view a, std::string_view b) {
  IntegerSet either;
  either.Merge(a);
  either.Merge(b);
  return either;
}

IntegerSet IntegerSet::Intersection(std::string_view a, std::string_view b) {
  return a.size() <= b.size() ? Select(a, b, true) : Select(b, a, true);
}

IntegerSet IntegerSet::Difference(std::string_view a, std::string_view b) {
  return Select(a, b, false);
}

IntegerSet IntegerSet::Select(std::string_view a, std::string_view b, bool in_b) {
  const StoredIntegerSet candidates(a);
  const StoredIntegerSet others(b);
  IntegerSet selected;
  for (const StoredIntegerSet::Container& own : candidates.containers_) {
    const StoredIntegerSet::Container other = others.Find(own.key);
    if (own.is_listed) {
      const StoredArray<uint16_t> lows(own.bytes);
      for (size_t i = 0; i < lows.size(); ++i) {
        if (other.Contains(lows[i]) != in_b) continue;
        selected.Add(static_cast<int64_t>(own.key << 16 | lows[i]));
      }
      continue;
    }
    Block& block = selected.BlockFor(own.key);
    if (other.is_listed) {
      const StoredArray<uint16_t> lows(other.bytes);
      for (size_t i = 0; i < lows.size(); ++i) block[lows[i] / 64] |= uint64_t{1} << lows[i] % 64;
    }
    for (size_t w = 0; w < block.size(); ++w) {
      const uint64_t of_other = other.is_listed ? block[w] : other.Word(w);
      block[w] = own.Word(w) & (in_b ? of_other : ~of_other);
    }
  }
  return selected;
}

std::vector<IntegerSet::Container> IntegerSet::Containers() const {
  std::vector<Container> containers;
  for (const uint64_t& value : loose_) {
    if (containers.empty() || containers.back().key != value >> 16) {
      containers.push_back({value >> 16, 0, &value, false});
    }
    ++containers.back().count;
  }
  if (blocks_ == nullptr) return containers;
  for (const auto& [key, block] : *blocks_) {
    size_t count = 0;
    for (const uint64_t word : block) count += std::popcount(word);
    if (count > 0) containers.push_back({key, count, block.data(), true});
  }
  std::sort(containers.begin(), containers.end(),
            [](const Container& a, const Container& b) { return a.key < b.key; });
  return containers;
}

void IntegerSet::Write(ByteWriter& out) {
  Settle();
  const std::vector<Container> containers = Containers();
  const size_t start = out.size();
  uint64_t buckets = 0;
  out.Fixed(buckets);
  for (std::span rest(containers); !rest.empty(); ++buckets) {
    const uint64_t high = rest[0].key >> 16;
    size_t size = 1;
    while (size < rest.size() && rest[size].key >> 16 == high) ++size;
    const std::span bucket = rest.first(size);
    rest = rest.subspan(size);

    out.Fixed(std::array{static_cast<uint32_t>(high), kRoaringCookie, static_cast<uint32_t>(size)});
    for (const Container& container : bucket) {
      out.Fixed(static_cast<uint16_t>(container.key));
      out.Fixed(static_cast<uint16_t>(container.count - 1));
    }
    size_t offset = 8 + 8 * size;
    for (const Container& container : bucket) {
      out.Fixed(static_cast<uint32_t>(offset));
      offset += ContainerBytes(container.count);
    }
    for (const Container& container : bucket) container.Write(out);
  }
  std::memcpy(out.bytes().data() + start, &buckets, sizeof(buckets));
}

StoredIntegerSet::StoredIntegerSet(std::string_view stored) {
  ForEachContainer(stored, [this](uint64_t key, size_t count, std::string_view bytes) {
    containers_.push_back({key, count <= kRoaringMostListed, bytes});
  });
}

bool StoredIntegerSet::Container::Contains(uint16_t low) const {
  if (!is_listed) return (Word(low / 64) >> low % 64 & 1) != 0;
  const StoredArray<uint16_t> lows(bytes);
  return std::ranges::binary_search(std::views::iota(0, static_cast<int>(lows.size())), low, {},
                                    [&](int i) { return lows[i]; });
}

StoredIntegerSet::Container StoredIntegerSet::Find(uint64_t key) const {
  const auto found = std::ranges::lower_bound(containers_, key, {}, &Container::key);
  return found != containers_.end() && found->key == key ? *found : Container();
}

bool StoredIntegerSet::Contains(int64_t value) const {
  return Find(static_cast<uint64_t>(value) >> 16).Contains(static_cast<uint16_t>(value));
}

std::vector<int64_t> StoredIntegerSet::SortedValues() const {
  std::vector<int64_t> values;
  for (const Container& container : containers_) {
    const auto add = [&](uint64_t low) {
      values.push_back(static_cast<int64_t>(container.key << 16 | low));
    };
    if (container.is_listed) {
      const StoredArray<uint16_t> lows(container.bytes);
      for (size_t i = 0; i < lows.size(); ++i) add(lows[i]);
      continue;
    }
    for (size_t w = 0; w < kRoaringBlockBytes / sizeof(uint64_t); ++w) {
      for (uint64_t bits = container.Word(w); bits != 0; bits &= bits - 1) {
        add(64 * w + std::countr_zero(bits));
      }
    }
  }
  // Roaring orders its values as unsigned, which puts the negative ones last.
  std::ranges::rotate(values,
                      std::ranges::partition_point(values, [](int64_t v) { return v >= 0; }));
  return values;
}

}  // namespace quern::internal
