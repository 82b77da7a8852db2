// Writes or reads stored records. A record lists its fields once, in an overload of Transfer, so
// the two directions cannot disagree. docs/format.md says how each kind of field is spelled.
#pragma once

#include <concepts>

#include "column/serialize.h"
#include "function/expr.h"
#include "log/format_version.h"

namespace quern::internal {

// An overload of Transfer may assign to a field only if the archive reads().
class Archive {
 public:
  explicit Archive(ByteReader& in, uint64_t format_version = kFormatVersion)
      : in_(&in), format_version_(format_version) {}

  static void Write(ByteWriter& out, const auto&... fields) {
    Archive archive(out);
    archive(const_cast<std::remove_cvref_t<decltype(fields)>&>(fields)...);
  }

  bool reads() const { return in_ != nullptr; }
  uint64_t format_version() const { return format_version_; }
  // Throws kCorrupt if it reads, and `holds` is false.
  void Expect(bool holds, std::string_view otherwise) const {
    if (reads()) in_->Expect(holds, otherwise);
  }

  void operator()(auto&... fields) { (Transfer(*this, fields), ...); }
  template <typename T>
  void Fixed(T& field) {
    reads() ? void(field = in_->Fixed<T>()) : out_->Fixed(field);
  }
  // Whether a pointer or an optional is set, and then what it holds.
  void Nullable(auto& field) {
    bool is_set = static_cast<bool>(field);
    (*this)(is_set);
    if (reads()) field = {};
    if (!is_set) return;
    if constexpr (requires { field.emplace(); }) {
      (*this)(reads() ? field.emplace() : *field);
    } else {
      (*this)(field);
    }
  }

  template <std::integral T>
  friend void Transfer(Archive& a, T& number) {
    if constexpr (std::is_signed_v<T>) {
      a.reads() ? void(number = static_cast<T>(a.in_->Signed())) : a.out_->Signed(number);
    } else {
      a.reads() ? void(number = static_cast<T>(a.in_->Varint())) : a.out_->Varint(number);
    }
  }
  friend void Transfer(Archive& a, std::string& text) {
    a.reads() ? void(text = a.in_->Text()) : a.out_->Text(text);
  }
  friend void Transfer(Archive& a, Type& type) { a.Use(type, ReadType, WriteType); }
  friend void Transfer(Archive& a, Datum& value) { a.Use(value, ReadDatum, WriteDatum); }
  friend void Transfer(Archive& a, Batch& rows) { a.Use(rows, ReadBatch, WriteBatch); }
  friend void Transfer(Archive& a, ExprPtr& expr) {
    a.reads() ? void(expr = ReadExpr(*a.in_)) : WriteExpr(*expr, *a.out_);
  }
  template <typename T>
  friend void Transfer(Archive& a, std::vector<T>& items) {
    a.reads() ? void(items = std::vector<T>(a.in_->Count())) : a.out_->Varint(items.size());
    for (T& item : items) a(item);
  }
  template <typename T>
  friend void Transfer(Archive& a, std::shared_ptr<const T>& shared) {
    if (a.reads()) shared = std::make_shared<T>();
    a(const_cast<T&>(*shared));
  }

 private:
  explicit Archive(ByteWriter& out) : out_(&out) {}

  void Use(auto& field, auto read, auto write) {
    reads() ? void(field = read(*in_)) : write(field, *out_);
  }

  ByteReader* in_ = nullptr;
  ByteWriter* out_ = nullptr;
  uint64_t format_version_ = kFormatVersion;
};

}  // namespace quern::internal
