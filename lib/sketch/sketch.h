// What the families of sketches have in common. Each is a value with these members:
//
//   Add(value)          takes in one value
//   AddInPlace(value)   the same, or returns false and does nothing if that might allocate
//   AddAll(values)      optional: the same as Add for each, but faster
//   PlaceOf(value)      optional: the memory that adding it would touch, to be fetched ahead
//   Merge(stored)       takes in a stored sketch, straight from its bytes; an empty one changes
//                       nothing, not even the size
//   Write(out)          appends the stored form
//   empty(), Bytes()    whether it has seen no value, and the memory that it holds besides itself
//
// Stored bytes may come from anywhere. Wrong ones throw kData, and may leave a sketch half merged.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace quern::internal {

// The sizes that a family's sketches may have.
struct SketchSizes {
  std::string_view what;
  int least;
  int usual;
  int most;

  // Throws kInvalid unless `size` is one of them.
  int Check(int64_t size) const;
};

struct EstimateBounds {
  double low;
  double high;
};

// Throws kInvalid unless bounds can be given at so many standard deviations.
double CheckSigmas(int64_t sigmas);

// The third byte of a stored sketch. The small ones are Apache DataSketches' numbers.
enum class SketchFamily : uint8_t {
  kTheta = 3,
  kHll = 7,
  kFrequent = 10,
  kKll = 15,
  kBloom = 'F',
  kHistogram = 'H'
};

// Which family the bytes claim to be of. It may be none of those above.
inline SketchFamily FamilyOf(std::string_view stored) {
  return stored.size() > 2 ? static_cast<SketchFamily>(stored[2]) : SketchFamily{};
}

// Numbers as they lie in a stored sketch, at any alignment.
template <typename T>
class StoredArray {
 public:
  StoredArray() = default;
  explicit StoredArray(std::string_view bytes) : bytes_(bytes) {}

  size_t size() const { return bytes_.size() / sizeof(T); }
  T operator[](size_t i) const { return LoadUnaligned<T>(bytes_.data() + i * sizeof(T)); }

 private:
  std::string_view bytes_;
};

// Like ByteReader, but for a user's value rather than a file: it throws kData.
class SketchReader {
 public:
  // `what` is such as "a Theta sketch".
  SketchReader(std::string_view bytes, std::string_view what) : rest_(bytes), what_(what) {}
  // Also checks the family's byte.
  SketchReader(std::string_view bytes, SketchFamily family);

  template <typename T>
  T Fixed() {
    return LoadUnaligned<T>(Raw(sizeof(T)).data());
  }
  template <typename T>
  StoredArray<T> Array(size_t count) {
    Expect(count <= rest_.size() / sizeof(T), "it ends early");
    return StoredArray<T>(Raw(count * sizeof(T)));
  }
  // LEB128, as ByteWriter writes it.
  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    Refuse("a number in it is too long");
  }
  std::string_view Raw(size_t size) {
    Expect(size <= rest_.size(), "it ends early");
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }
  std::string_view rest() const { return rest_; }

  void Expect(bool holds, const char* otherwise) const {
    if (!holds) Refuse(otherwise);
  }
  void ExpectEnd() const { Expect(rest_.empty(), "it goes on past its end"); }
  [[noreturn]] void Refuse(std::string_view why) const;

 private:
  std::string_view rest_;
  std::string_view what_;
};

template <typename Sketch>
std::string StoredForm(Sketch&& sketch) {
  ByteWriter out;
  sketch.Write(out);
  return std::move(out.bytes());
}

// Adds `size` zeros to `out`, for the caller to fill, and returns where they start.
inline char* Extend(ByteWriter& out, size_t size) {
  out.bytes().append(size, '\0');
  return out.bytes().data() + out.size() - size;
}

template <typename T>
void WriteArray(const T* values, size_t count, ByteWriter& out) {
  out.Raw({reinterpret_cast<const char*>(values), count * sizeof(T)});
}

}  // namespace quern::internal
