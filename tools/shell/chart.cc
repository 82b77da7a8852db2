#include "chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <map>
#include <set>
#include <vector>

#include "print.h"
#include "terminal.h"

namespace quern::shell {
namespace {

using Series = std::vector<std::optional<double>>;
using Eighths = std::array<std::string_view, 9>;
constexpr Eighths kWidening = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
constexpr Eighths kRising = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

// A scale that spans the values and zero.
struct Axis {
  explicit Axis(const Series& series) {
    for (const auto& value : series) {
      low = std::min(low, value.value_or(0));
      high = std::max(high, value.value_or(0));
    }
  }

  // The part of the cell at `index`, of `cells`, that the bar from zero to `value` covers.
  std::string_view Cell(std::optional<double> value, size_t index, size_t cells,
                        const Eighths& glyphs) const {
    if (!value || low == high) return glyphs[0];
    // Halving keeps the differences finite.
    const auto place = [&](double x) { return (x / 2 - low / 2) / (high / 2 - low / 2) * cells; };
    const double zero = std::round(place(0));
    const double end = zero + place(*value) - place(0);
    if (index < std::round(std::min(zero, end))) return glyphs[0];
    return glyphs[std::lround(8 * std::fmin(1, std::fmax(0, std::max(zero, end) - index)))];
  }

  double low = 0;
  double high = 0;
};

// What the columns after the first are for.
struct Roles {
  std::vector<size_t> keys;      // Their values tell series apart.
  std::vector<size_t> measures;  // Their values are drawn.
};

std::string Label(const Result& result, size_t row, std::span<const size_t> columns) {
  std::string label;
  for (const size_t& column : columns) {
    label += (&column == columns.data() ? "" : ", ") + Harmless(result.Text(row, column));
  }
  return label;
}

std::vector<size_t> FirstAnd(const std::vector<size_t>& keys) {
  std::vector<size_t> columns = {0};
  columns.insert(columns.end(), keys.begin(), keys.end());
  return columns;
}

size_t CountLabels(const Result& result, const std::vector<size_t>& keys) {
  const std::vector<size_t> columns = FirstAnd(keys);
  std::set<std::string> labels;
  for (size_t r = 0; r < result.row_count(); ++r) labels.insert(Label(result, r, columns));
  return labels.size();
}

// In `hour, status, count(*)`, the status is a number but also a key. That shows in rows which are
// alike without it.
Roles RolesOf(const Result& result) {
  Roles roles;
  for (size_t c = 1; c < result.column_count(); ++c) {
    (IsNumber(result.column_type(c)) ? roles.measures : roles.keys).push_back(c);
  }
  while (roles.measures.size() > 1 && CountLabels(result, roles.keys) < result.row_count()) {
    const Type type = result.column_type(roles.measures[0]);
    if (type.id() > TypeId::kUBigInt) break;
    roles.keys.push_back(roles.measures[0]);
    roles.measures.erase(roles.measures.begin());
  }
  std::ranges::sort(roles.keys);
  return roles;
}

std::optional<double> FiniteValue(const Result& result, size_t row, size_t column) {
  if (result.IsNull(row, column)) return std::nullopt;
  const auto value = result.Get<double>(row, column);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::string BarsOf(const Result& result, const Roles& roles, size_t measure, size_t width) {
  const std::vector<size_t> label_columns = FirstAnd(roles.keys);
  std::vector<std::string> labels;
  Series series;
  size_t label_width = 1;
  size_t value_width = 1;
  for (size_t r = 0; r < result.row_count(); ++r) {
    labels.push_back(Label(result, r, label_columns));
    series.push_back(FiniteValue(result, r, measure));
    label_width = std::min(width / 3, std::max(label_width, Width(labels.back())));
    value_width = std::min(width / 3, std::max(value_width, result.Text(r, measure).size()));
  }
  const size_t cells = width - label_width - value_width - 3;
  const Axis axis(series);
  std::string out;
  for (size_t r = 0; r < series.size(); ++r) {
    out += Fit(labels[r], label_width) + "  " +
           Fit(result.Text(r, measure), value_width, Align::kRight) + " ";
    for (size_t i = 0; i < cells; ++i) out += axis.Cell(series[r], i, cells, kWidening);
    out.erase(out.find_last_not_of(' ') + 1) += '\n';
  }
  return out;
}

std::string Bars(const Result& result, const Roles& roles, size_t width) {
  std::string out;
  for (const size_t measure : roles.measures) {
    if (roles.measures.size() > 1) {
      out += (out.empty() ? "" : "\n") + Harmless(result.column_name(measure)) + '\n';
    }
    out += BarsOf(result, roles, measure, width);
  }
  return out;
}

std::string Rounded(double value) {
  std::array<char, 16> text{};
  std::snprintf(text.data(), text.size(), "%.4g", value);
  return text.data();
}

constexpr size_t kMargin = 10;  // For the labels of the vertical axis.

std::string Columns(const Series& spots, size_t spot_width, size_t height) {
  const Axis axis(spots);
  std::string out;
  for (size_t y = height; y-- > 0;) {
    const std::string label = y == height - 1 ? Rounded(axis.high)
                              : y == 0        ? Rounded(axis.low)
                                              : "";
    out += Fit(label, kMargin, Align::kRight) + " │";
    for (const auto& spot : spots) out += Repeated(axis.Cell(spot, y, height, kRising), spot_width);
    out.erase(out.find_last_not_of(' ') + 1) += '\n';
  }
  return out + std::string(kMargin + 1, ' ') + "└" + Repeated("─", spot_width * spots.size()) +
         '\n';
}

// The series are drawn one above the other, each to its own scale, over the same times.
std::string TimeSeries(const Result& result, const Roles& roles, size_t width) {
  const std::span<const int64_t> times = result.Column<int64_t>(0);
  std::map<int64_t, size_t> row_of_time;
  std::map<std::string, std::vector<size_t>> rows_of_key;
  std::vector<std::string> keys;  // In the order of the result.
  size_t timeless = 0;
  for (size_t r = 0; r < times.size(); ++r) {
    if (result.IsNull(r, 0)) {
      ++timeless;
      continue;
    }
    row_of_time.emplace(times[r], r);
    const auto [entry, is_new] = rows_of_key.try_emplace(Label(result, r, roles.keys));
    if (is_new) keys.push_back(entry->first);
    entry->second.push_back(r);
  }
  if (row_of_time.size() < 2) return Bars(result, roles, width);

  const auto [first, first_row] = *row_of_time.begin();
  const auto [last, last_row] = *row_of_time.rbegin();
  const double span = std::max(1.0, static_cast<double>(last) - static_cast<double>(first));
  const size_t room = width - kMargin - 2;
  const size_t spot_count = std::min(room, row_of_time.size());
  const size_t spot_width = room / spot_count;
  const size_t series_count = keys.size() * roles.measures.size();
  const size_t height = std::clamp<size_t>(20 / series_count, 3, 10);
  std::string out;
  for (const std::string& key : keys) {
    for (const size_t measure : roles.measures) {
      // Where several rows fall on one spot, the farthest from zero is shown, so no spike is lost.
      Series spots(spot_count);
      for (const size_t r : rows_of_key[key]) {
        const double elapsed = static_cast<double>(times[r]) - static_cast<double>(first);
        auto& spot = spots[std::lround(elapsed / span * static_cast<double>(spot_count - 1))];
        const std::optional<double> value = FiniteValue(result, r, measure);
        if (value && (!spot || std::abs(*value) > std::abs(*spot))) spot = value;
      }
      if (series_count > 1) {
        out +=
            key + (roles.keys.empty() ? "" : ": ") + Harmless(result.column_name(measure)) + '\n';
      }
      out += Columns(spots, spot_width, height);
    }
  }
  const size_t drawn = spot_width * spot_count;
  out += std::string(kMargin + 2, ' ') + Fit(result.Text(first_row, 0), drawn / 2) +
         Fit(result.Text(last_row, 0), drawn - drawn / 2, Align::kRight) + '\n';
  if (timeless > 0)
    out += "Rows that have no time are not drawn: " + std::to_string(timeless) + ".\n";
  return out;
}

}  // namespace

std::string Chart(const Result& result, size_t width) {
  constexpr size_t kNarrowest = 40;
  const Roles roles = RolesOf(result);
  if (roles.measures.empty()) {
    throw Error(ErrorCode::kInvalid,
                ".chart needs a query with a label or a time in its first column, and numbers in "
                "another");
  }
  const Type first = result.column_type(0);
  const bool is_time =
      first == TypeId::kDate || first == TypeId::kTimestamp || first == TypeId::kTime;
  return (is_time ? TimeSeries : Bars)(result, roles, std::max(width, kNarrowest));
}

}  // namespace quern::shell
