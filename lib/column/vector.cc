#include "column/vector.h"

#include <algorithm>
#include <cstring>

#include "base/huge_pages.h"

namespace quern::internal {
namespace {

// Aligned for any physical type, and padded so that a kernel may finish its last register.
std::shared_ptr<void> AllocateValues(size_t bytes) {
  constexpr size_t kRegister = 64;
  const auto allocate = [](size_t size) {
    return std::make_shared_for_overwrite<Int128[]>(CeilDiv(size + kRegister, sizeof(Int128)));
  };
  if (bytes < 16 * kRegister) return allocate(bytes);
  // A register that straddles two cache lines takes twice as long to store.
  std::shared_ptr<Int128[]> memory = allocate(bytes + kRegister);
  char* start = reinterpret_cast<char*>(memory.get());
  AdviseHugePages(start, bytes);
  return {std::move(memory), start + -reinterpret_cast<uintptr_t>(start) % kRegister};
}

template <typename T>
void GatherValues(const T* __restrict from, Rows rows, T* __restrict to) {
  for (size_t i = 0; i < rows.size(); ++i) to[i] = from[rows[i]];
}

}  // namespace

Vector Vector::Flat(Type type, size_t size) {
  return Adopt(type, size, AllocateValues(size * WidthOf(type)), nullptr, nullptr);
}

Vector Vector::Constant(const Datum& value, size_t size) {
  Vector out = Flat(value.type(), 1);
  if (value.is_null()) {
    out.SetNull(0);
  } else {
    WithPhysical(value.type(), [&]<typename T>(T) {
      T held = value.as<T>();
      if constexpr (std::is_same_v<T, std::string_view>) held = out.arena().Copy(held);
      out.mutable_values<T>()[0] = held;
    });
  }
  out.form_ = Form::kConstant;
  out.size_ = size;
  return out;
}

Vector Vector::Dictionary(std::shared_ptr<const Vector> dictionary, size_t size) {
  Vector out;
  out.type_ = dictionary->type();
  out.form_ = Form::kDictionary;
  out.size_ = size;
  out.data_ = AllocateValues(size * sizeof(uint32_t));
  out.dictionary_ = std::move(dictionary);
  return out;
}

Vector Vector::Adopt(Type type, size_t size, std::shared_ptr<void> values,
                     std::shared_ptr<uint8_t[]> nulls, std::shared_ptr<Arena> arena) {
  Vector out;
  out.type_ = type;
  out.size_ = size;
  out.data_ = std::move(values);
  out.nulls_ = std::move(nulls);
  out.arena_ = std::move(arena);
  return out;
}

Datum Vector::Get(size_t row) const {
  if (IsNull(row)) return Datum::Null(type_);
  return WithPhysical(type_, [&]<typename T>(T) { return Datum::Of(type_, At<T>(row)); });
}

uint8_t* Vector::mutable_nulls() {
  if (nulls_ == nullptr) {
    nulls_ = std::make_shared_for_overwrite<uint8_t[]>(size_);
    std::memset(nulls_.get(), 0, size_);
  }
  return nulls_.get();
}

void Vector::SetNull(size_t row) {
  mutable_nulls()[row] = 1;
  WithPhysical(type_, [&]<typename T>(T zero) { mutable_values<T>()[row] = zero; });
}

void Vector::Retain(const Vector& other) {
  if (other.is_dictionary()) {
    arena().Retain(other.dictionary_);
  } else if (other.arena_ != arena_) {
    arena().Retain(other.arena_);
  }
}

Vector Vector::Flatten() const {
  if (is_flat()) return *this;
  if (is_dictionary()) {
    Vector out = dictionary_->Take({codes(), size_});
    // The dictionary's owner may account for its memory, so hold that rather than the arena.
    if (out.arena_ != nullptr) out.arena_ = {dictionary_, out.arena_.get()};
    return out;
  }
  Vector out = Flat(type_, size_);
  WithPhysical(type_,
               [&]<typename T>(T) { std::fill_n(out.mutable_values<T>(), size_, At<T>(0)); });
  if (IsNull(0)) std::memset(out.mutable_nulls(), 1, size_);
  out.arena_ = arena_;
  return out;
}

Vector Vector::Take(Rows rows) const {
  if (is_constant()) return Slice(0, rows.size());
  if (is_dictionary()) {
    Vector out = Dictionary(dictionary_, rows.size());
    GatherValues(codes(), rows, out.mutable_codes());
    return out;
  }
  Vector out = Flat(type_, rows.size());
  WithPhysical(type_,
               [&]<typename T>(T) { GatherValues(values<T>(), rows, out.mutable_values<T>()); });
  if (nulls_ != nullptr) GatherValues(nulls(), rows, out.mutable_nulls());
  out.arena_ = arena_;
  return out;
}

Vector Vector::Slice(size_t first, size_t count) const {
  if (is_constant()) first = 0;
  const size_t width = is_dictionary() ? sizeof(uint32_t) : WidthOf(type_);
  Vector out;
  out.type_ = type_;
  out.form_ = form_;
  out.size_ = count;
  out.data_ = {data_, static_cast<char*>(data_.get()) + first * width};
  if (nulls_ != nullptr) out.nulls_ = {nulls_, nulls_.get() + first};
  out.arena_ = arena_;
  out.dictionary_ = dictionary_;
  return out;
}

void Vector::Lend(size_t first, size_t count, Vector& view) const {
  const std::shared_ptr<void> nobody;
  view.type_ = type_;
  view.size_ = count;
  view.data_ = {nobody, static_cast<char*>(data_.get()) + first * WidthOf(type_)};
  view.nulls_ = {nobody, nulls_ != nullptr ? nulls_.get() + first : nullptr};
}

Vector Vector::Repeat(size_t row, size_t size) const {
  Vector out = holder().Slice(Index(row), size);
  out.form_ = Form::kConstant;
  if (!out.IsNull(0)) out.nulls_ = nullptr;
  return out;
}

Vector Vector::As(Type type) const {
  Vector out = *this;
  out.type_ = type;
  if (is_dictionary() && type != type_) {
    out.dictionary_ = std::make_shared<const Vector>(dictionary_->As(type));
  }
  return out;
}

size_t Vector::Bytes() const {
  if (is_dictionary()) return size_ * sizeof(uint32_t);
  const size_t count = is_constant() ? 1 : size_;
  size_t bytes = count * (WidthOf(type_) + (nulls_ != nullptr));
  if (PhysicalOf(type_) == Physical::kBytes) {
    for (size_t i = 0; i < count; ++i) bytes += values<std::string_view>()[i].size();
  }
  return bytes;
}

void HashRows(const Vector& vector, bool combine, uint64_t* hashes) {
  constexpr uint64_t kNullHash = 0x6a09e667f3bcc909;
  const size_t size = vector.size();
  const uint8_t* nulls = vector.nulls();
  WithPhysical(vector.type(), [&]<typename T>(T) {
    const T* values = vector.values<T>();
    const auto store = [&](auto hash_of) {
      if (combine) {
        for (size_t r = 0; r < size; ++r) hashes[r] = CombineHashes(hashes[r], hash_of(r));
      } else {
        for (size_t r = 0; r < size; ++r) hashes[r] = hash_of(r);
      }
    };
    if (vector.is_constant()) {
      store([hash = vector.IsNull(0) ? kNullHash : Hash(values[0])](size_t) { return hash; });
    } else if (vector.is_flat() && nulls == nullptr) {
      store([&](size_t r) { return Hash(values[r]); });
    } else if (vector.is_dictionary() && vector.dictionary()->size() <= size / 4) {
      std::vector<uint64_t> of_entries(vector.dictionary()->size());
      HashRows(*vector.dictionary(), /*combine=*/false, of_entries.data());
      store([hash_of = of_entries.data(), codes = vector.codes()](size_t r) {
        return hash_of[codes[r]];
      });
    } else {
      store([&](size_t r) {
        const size_t i = vector.Index(r);
        return nulls != nullptr && nulls[i] != 0 ? kNullHash : Hash(values[i]);
      });
    }
  });
}

int CompareRows(const Vector& a, size_t row_a, const Vector& b, size_t row_b) {
  if (a.IsNull(row_a) || b.IsNull(row_b)) return a.IsNull(row_a) - b.IsNull(row_b);
  return WithPhysical(a.type(),
                      [&]<typename T>(T) { return Compare(a.At<T>(row_a), b.At<T>(row_b)); });
}

}  // namespace quern::internal
