// The narrowest type that holds every value of a column unchanged, and how its values are spelled.
#pragma once

#include <array>

#include "format/text/column_reader.h"

namespace quern::internal {

class TypeGuess {
 public:
  void AddCsv(Cell cell);
  void AddJson(std::string_view value);

  // Whether it has seen anything but missing values.
  bool has_values() const { return kinds_ != 0 && (element_ == nullptr || element_->has_values()); }

  // The decimal mark, if the values rule out the other one.
  std::optional<char> decimal_mark() const;
  // Whether a number has a comma. Without one, 1.234.567 may as well be a version or an address.
  bool has_comma() const { return has_comma_; }
  // Whether 1,000 is all that the numbers show, which may be a whole number with either mark.
  bool is_whole_with_decimal_comma() const { return !has_plain_integer_ && !has_fraction_; }
  // Whether the numbers are like 980 and 1.200: some have no point, and all others have one with
  // exactly three digits after it.
  bool points_may_part_thousands() const {
    return has_plain_integer_ && with_point_.places > 0 && !has_comma_ && !with_comma_.refuted;
  }

  // Fills in what the values show about dates, epoch numbers and BLOBs, where `spelling` is silent.
  void CompleteSpelling(Spelling& spelling) const;

  // Takes more note of numbers and text, for a column that is declared with this type.
  void set_declared_type(Type type) { declared_ = type; }

  Type Result(const Spelling& spelling) const;

 private:
  enum Kind : uint8_t {
    kBoolean = 1,
    kNumber = 2,
    kTime = 4,
    kText = 8,
    kList = 16,
    kObject = 32,
  };

  // What the numbers need, assuming one of the two decimal marks.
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
  void AddEpoch(std::string_view text);
  void AddShortYear(std::string_view text, const SpelledTime& time);
  bool AddTime(std::string_view text);
  bool AddBoolean(std::string_view text);
  void AddJson(std::string_view value, int depth);

  Type declared_ = TypeId::kNull;
  int kinds_ = 0;

  Numbers with_point_;
  Numbers with_comma_;
  bool has_code_ = false;
  bool has_comma_ = false;
  bool has_plain_integer_ = false;
  bool has_fraction_ = false;  // Other than zero, if the comma is the decimal mark.
  bool has_only_addresses_ = true;

  std::array<size_t, 4> epochs_by_unit_{};
  bool has_only_compact_hours_ = true;
  bool has_escaped_blob_ = false;

  bool has_clock_ = false;
  bool needs_order_ = false;
  bool needs_day_first_ = false;
  bool needs_month_first_ = false;
  bool has_short_year_ = false;
  bool has_unclear_century_ = false;
  bool cannot_start_with_year_ = false;

  bool has_only_no_ = true;  // NO is also a country.
  std::unique_ptr<TypeGuess> element_;
};

}  // namespace quern::internal
