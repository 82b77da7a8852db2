// The narrowest type that holds every value of a column unchanged, and how its values are spelled.
#pragma once

#include "format/text/column_reader.h"

namespace quern::internal {

class TypeGuess {
 public:
  void AddCsv(Cell cell);
  void AddJson(std::string_view value, JsonParser& json);

  // Whether it has seen anything but missing values.
  bool has_values() const { return kinds_ != 0 && (element_ == nullptr || element_->has_values()); }

  // What the values say, where they rule out one spelling and not the other.
  std::optional<char> decimal_mark() const;
  DateOrder date_order() const;

  // `mark` is the column's decimal mark, if it is known.
  Type Result(std::optional<char> mark) const;

 private:
  enum Kind : uint8_t {
    kBoolean = 1,
    kNumber = 2,
    kTime = 4,
    kText = 8,
    kList = 16,
    kObject = 32,
  };

  // The numbers, if they have one decimal mark.
  struct Numbers {
    void Add(const std::optional<std::string>& plain);
    void AddInteger(size_t digits) { whole_digits = std::max(whole_digits, digits); }
    Type Result() const;

    bool refuted = false;
    bool whole = true;
    bool beyond_bigint = false;
    bool beyond_double = false;
    bool beyond_decimal = false;
    size_t whole_digits = 0;
    size_t places = 0;
  };

  bool AddNumber(std::string_view text);
  bool AddTime(std::string_view text);
  bool AddBoolean(std::string_view text);
  void AddJson(std::string_view value, JsonParser& json, int depth);

  int kinds_ = 0;
  Numbers with_point_;
  Numbers with_comma_;
  bool has_code_ = false;
  bool has_clock_ = false;
  bool needs_day_first_ = false;
  bool needs_month_first_ = false;
  bool has_only_no_ = true;  // NO is also a country.
  std::unique_ptr<TypeGuess> element_;
};

}  // namespace quern::internal
