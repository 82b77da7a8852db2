#include "format/parquet/value_decoder.h"

#include "format/parquet/errors.h"
#include "format/parquet/integer_encodings.h"

namespace quern::internal::parquet {
namespace {

template <typename Stored, typename T>
void Widen(const char* __restrict bytes, size_t count, T* __restrict out) {
  for (size_t i = 0; i < count; ++i) out[i] = LoadUnaligned<Stored>(bytes + i * sizeof(Stored));
}

Vector ReadPlainStrings(ByteReader& in, size_t count) {
  in.Expect(count <= in.remaining() / sizeof(uint32_t), "it ends early");
  Vector out = Vector::Flat(TypeId::kBlob, count);
  auto* values = out.mutable_values<std::string_view>();
  ByteReader rest = in;  // A local, which stays in registers.
  for (size_t i = 0; i < count; ++i) values[i] = rest.Raw(rest.Fixed<uint32_t>());
  in = rest;
  return out;
}

class PlainDecoder final : public ValueDecoder {
 public:
  PlainDecoder(const LeafType& leaf, std::string_view bytes) : leaf_(leaf), in_(bytes, "a page") {}

  Vector Read(size_t count) override { return ReadPlain(leaf_, in_, count); }

 private:
  const LeafType leaf_;
  ByteReader in_;
};

class PlainBooleanDecoder final : public ValueDecoder {
 public:
  explicit PlainBooleanDecoder(std::string_view bytes) : bytes_(bytes) {}

  Vector Read(size_t count) override {
    ExpectIn("a page", next_ + count <= 8 * bytes_.size(), "it ends early");
    Vector out = Vector::Flat(TypeId::kBigInt, count);
    auto* values = out.mutable_values<int64_t>();
    for (size_t i = 0; i < count; ++i, ++next_) values[i] = bytes_[next_ / 8] >> next_ % 8 & 1;
    return out;
  }

 private:
  const std::string_view bytes_;
  size_t next_ = 0;
};

class RleBooleanDecoder final : public ValueDecoder {
 public:
  explicit RleBooleanDecoder(ByteReader in) : runs_(in.Raw(in.Fixed<uint32_t>()), 1) {}

  Vector Read(size_t count) override {
    std::vector<uint8_t> bits(count);
    runs_.Read(count, bits.data());
    Vector out = Vector::Flat(TypeId::kBigInt, count);
    std::ranges::copy(bits, out.mutable_values<int64_t>());
    return out;
  }

 private:
  HybridDecoder runs_;
};

class DeltaIntegerDecoder final : public ValueDecoder {
 public:
  DeltaIntegerDecoder(const LeafType& leaf, std::string_view bytes)
      : is_narrow_(leaf.physical == PhysicalType::kInt32), numbers_(bytes) {}

  Vector Read(size_t count) override {
    Vector out = Vector::Flat(TypeId::kBigInt, count);
    auto* values = out.mutable_values<int64_t>();
    numbers_.Read(count, values);
    for (size_t i = 0; is_narrow_ && i < count; ++i) values[i] = static_cast<int32_t>(values[i]);
    return out;
  }

 private:
  const bool is_narrow_;
  DeltaDecoder numbers_;
};

// All the lengths, and then all the bytes.
class DeltaLengthDecoder final : public ValueDecoder {
 public:
  explicit DeltaLengthDecoder(std::string_view bytes)
      : lengths_(bytes), in_(lengths_.Rest(), "a page") {}

  Vector Read(size_t count) override {
    std::vector<int64_t> lengths(count);
    lengths_.Read(count, lengths.data());
    Vector out = Vector::Flat(TypeId::kBlob, count);
    std::ranges::transform(lengths, out.mutable_values<std::string_view>(),
                           [&](int64_t length) { return in_.Raw(static_cast<uint32_t>(length)); });
    return out;
  }

 private:
  DeltaDecoder lengths_;
  ByteReader in_;
};

// How many bytes each string shares with the one before it, and then the rest of each.
class PrefixDecoder final : public ValueDecoder {
 public:
  PrefixDecoder(const LeafType& leaf, std::string_view bytes, MemoryBudget* memory)
      : width_(leaf.width), prefixes_(bytes), suffixes_(prefixes_.Rest()), memory_(memory) {}

  Vector Read(size_t count) override {
    std::vector<int64_t> prefixes(count);
    prefixes_.Read(count, prefixes.data());
    Vector out = suffixes_.Read(count);
    auto* values = out.mutable_values<std::string_view>();

    size_t total = 0;
    for (size_t i = 0, size = last_.size(); i < count; ++i) {
      prefixes[i] = static_cast<uint32_t>(prefixes[i]);
      ExpectIn("a page", static_cast<size_t>(prefixes[i]) <= size, "a prefix is too long");
      size = prefixes[i] + values[i].size();
      ExpectIn("a page", width_ == 0 || size == width_, "a value has the wrong length");
      total += size;
    }
    memory_.Resize(total, "a page of strings");

    char* next = out.arena().Allocate(total + 1);
    std::string_view last = last_;
    for (size_t i = 0; i < count; ++i) {
      CopyBytes(last.substr(0, prefixes[i]), next);
      CopyBytes(values[i], next + prefixes[i]);
      last = values[i] = {next, prefixes[i] + values[i].size()};
      next += last.size();
    }
    last_ = std::string(last);
    return out;
  }

 private:
  const size_t width_;
  DeltaDecoder prefixes_;
  DeltaLengthDecoder suffixes_;
  std::string last_;
  Reservation memory_;
};

// The first bytes of all values, then their second bytes, and so on.
class ByteStreamDecoder final : public ValueDecoder {
 public:
  ByteStreamDecoder(const LeafType& leaf, std::string_view bytes)
      : leaf_(leaf), bytes_(bytes), size_(bytes.size() / leaf.width) {
    ExpectIn("a page", bytes.size() % leaf.width == 0, "its byte streams differ in length");
  }

  Vector Read(size_t count) override {
    ExpectIn("a page", count <= size_ - next_, "it ends early");
    const size_t width = leaf_.width;
    const auto joined = std::make_shared_for_overwrite<char[]>(count * width);
    char* const to = joined.get();
    for (size_t byte = 0; byte < width; ++byte) {
      const char* const stream = bytes_.data() + byte * size_ + next_;
      for (size_t i = 0; i < count; ++i) to[i * width + byte] = stream[i];
    }
    next_ += count;
    ByteReader in({to, count * width}, "a page");
    Vector out = ReadPlain(leaf_, in, count);
    if (out.type() == TypeId::kBlob) out.arena().Retain(joined);
    return out;
  }

 private:
  const LeafType leaf_;
  const std::string_view bytes_;
  const size_t size_;
  size_t next_ = 0;
};

}  // namespace

Vector ReadPlain(const LeafType& leaf, ByteReader& in, size_t count) {
  if (leaf.physical == PhysicalType::kBytes) return ReadPlainStrings(in, count);
  const char* const bytes = in.Raw(count * leaf.width).data();
  Vector out = Vector::Flat(leaf.stored_type(), count);
  switch (leaf.physical) {
    case PhysicalType::kInt32:
      Widen<int32_t>(bytes, count, out.mutable_values<int64_t>());
      break;
    case PhysicalType::kInt64:
      Widen<int64_t>(bytes, count, out.mutable_values<int64_t>());
      break;
    case PhysicalType::kFloat:
      Widen<float>(bytes, count, out.mutable_values<double>());
      break;
    case PhysicalType::kDouble:
      Widen<double>(bytes, count, out.mutable_values<double>());
      break;
    default:
      for (size_t i = 0; i < count; ++i) {
        out.mutable_values<std::string_view>()[i] = {bytes + i * leaf.width, leaf.width};
      }
  }
  return out;
}

std::unique_ptr<ValueDecoder> MakeValueDecoder(const LeafType& leaf, Encoding encoding,
                                               std::string_view bytes, MemoryBudget* memory) {
  using enum PhysicalType;
  const auto expect = [](bool suits) {
    ExpectIn("a page", suits, "its encoding does not go with the column's type");
  };
  switch (encoding) {
    case Encoding::kPlain:
      if (leaf.physical == kBoolean) return std::make_unique<PlainBooleanDecoder>(bytes);
      return std::make_unique<PlainDecoder>(leaf, bytes);
    case Encoding::kRle:
      expect(leaf.physical == kBoolean);
      return std::make_unique<RleBooleanDecoder>(ByteReader(bytes, "a page"));
    case Encoding::kDeltaBinaryPacked:
      expect(leaf.physical == kInt32 || leaf.physical == kInt64);
      return std::make_unique<DeltaIntegerDecoder>(leaf, bytes);
    case Encoding::kDeltaLengthBytes:
      expect(leaf.physical == kBytes);
      return std::make_unique<DeltaLengthDecoder>(bytes);
    case Encoding::kDeltaBytes:
      expect(leaf.physical == kBytes || leaf.physical == kFixedBytes);
      return std::make_unique<PrefixDecoder>(leaf, bytes, memory);
    case Encoding::kByteStreamSplit:
      expect(leaf.width > 0);
      return std::make_unique<ByteStreamDecoder>(leaf, bytes);
    default:
      Fail(ErrorCode::kUnsupported, "a page has Parquet's encoding ", static_cast<int>(encoding),
           ", which Quern does not read; write the file with another");
  }
}

}  // namespace quern::internal::parquet
