// Turns a function of one row into a kernel.
//
// Its parameters are physical types, after an optional Arena& for the bytes of its result. It
// returns a physical type, a bool or a std::string, or a std::optional of one to give NULL. A view
// that it returns may point into an argument. A row with a NULL argument is NULL, without a call.
#pragma once

#include <optional>
#include <utility>

#include "function/expr.h"

namespace quern::internal {

// Reads a flat or a constant vector without a branch.
template <typename T>
class Operand {
 public:
  explicit Operand(const Vector& vector)
      : values_(vector.values<T>()), mask_(vector.is_constant() ? 0 : ~size_t{0}) {}
  T operator[](size_t row) const { return values_[row & mask_]; }

 private:
  const T* values_;
  size_t mask_;
};

// What every such kernel starts with.
struct RowMapping {
  RowMapping(Type type, std::span<const Vector> given, size_t rows);
  RowMapping(const RowMapping&) = delete;
  ~RowMapping();

  void Set(size_t row, bool value) { result.mutable_values<int64_t>()[row] = value; }
  void Set(size_t row, int64_t value) { result.mutable_values<int64_t>()[row] = value; }
  void Set(size_t row, Int128 value) { result.mutable_values<Int128>()[row] = value; }
  void Set(size_t row, double value) { result.mutable_values<double>()[row] = value; }
  void Set(size_t row, std::string_view value) {
    result.mutable_values<std::string_view>()[row] = value;
  }
  void Set(size_t row, const std::string& value) { Set(row, result.arena().Copy(value)); }
  template <typename T>
  void Set(size_t row, const std::optional<T>& value) {
    value ? Set(row, *value) : result.SetNull(row);
  }

  template <typename F, typename... T>
  void Fill(const F& f, Operand<T>... operands) {
    const uint8_t* nulls = result.nulls();
    for (size_t r = 0, rows = result.size(); r < rows; ++r) {
      if (nulls != nullptr && nulls[r] != 0) continue;
      if constexpr (std::is_invocable_v<F, T...>) {
        Set(r, f(operands[r]...));
      } else {
        Set(r, f(result.arena(), operands[r]...));
      }
    }
  }

  std::vector<Vector> flattened;
  std::span<const Vector> args;  // Each flat or constant.
  Vector result;                 // Flat, and already NULL where an argument is.
};

template <typename Method>
struct RowSignature;

template <typename F, typename R, typename... T>
struct RowSignature<R (F::*)(T...) const> {
  using Indexes = std::index_sequence_for<T...>;
  template <typename G, size_t... I>
  static void Fill(const G& f, RowMapping& mapping, std::index_sequence<I...>) {
    mapping.Fill(f, Operand<T>(mapping.args[I])...);
  }
};

template <typename F, typename R, typename... T>
struct RowSignature<R (F::*)(Arena&, T...) const> : RowSignature<R (F::*)(T...) const> {};

template <typename F>
Vector MapRows(Type type, std::span<const Vector> args, size_t rows, const F& f) {
  using Signature = RowSignature<decltype(&F::operator())>;
  RowMapping mapping(type, args, rows);
  Signature::Fill(f, mapping, typename Signature::Indexes());
  return std::move(mapping.result);
}

template <typename F>
Kernel RowKernel(Type type, F f) {
  return [type, f = std::move(f)](std::span<const Vector> args, size_t rows, const Context&) {
    return MapRows(type, args, rows, f);
  };
}

}  // namespace quern::internal
