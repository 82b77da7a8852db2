#include "chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

#include "print.h"
#include "terminal.h"

namespace quern::shell {
namespace {

using Series = std::vector<std::optional<double>>;
using Eighths = std::array<std::string_view, 9>;
constexpr Eighths kWidening = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
constexpr Eighths kRising = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

// Spans the values and zero.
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

Series LastColumn(const Result& result) {
  const size_t column = result.column_count() - 1;
  Series series(result.row_count());
  for (size_t r = 0; r < series.size(); ++r) {
    if (result.IsNull(r, column)) continue;
    if (const auto value = result.Get<double>(r, column); std::isfinite(value)) series[r] = value;
  }
  return series;
}

std::string Bars(const Result& result, size_t width) {
  const size_t last = result.column_count() - 1;
  size_t label_width = 1;
  size_t value_width = 1;
  for (size_t r = 0; r < result.row_count(); ++r) {
    label_width = std::min(width / 3, std::max(label_width, Width(Harmless(result.Text(r, 0)))));
    value_width = std::min(width / 3, std::max(value_width, result.Text(r, last).size()));
  }
  const size_t cells = width - label_width - value_width - 3;
  const Series series = LastColumn(result);
  const Axis axis(series);
  std::string out;
  for (size_t r = 0; r < series.size(); ++r) {
    out += Fit(Harmless(result.Text(r, 0)), label_width) + "  " +
           Fit(result.Text(r, last), value_width, Align::kRight) + " ";
    for (size_t i = 0; i < cells; ++i) out += axis.Cell(series[r], i, cells, kWidening);
    out.erase(out.find_last_not_of(' ') + 1) += '\n';
  }
  return out;
}

std::string Rounded(double value) {
  std::array<char, 16> text{};
  std::snprintf(text.data(), text.size(), "%.4g", value);
  return text.data();
}

std::string TimeSeries(const Result& result, size_t width) {
  constexpr size_t kHeight = 10;
  constexpr size_t kMargin = 10;
  const std::span<const int64_t> times = result.Column<int64_t>(0);
  std::vector<size_t> rows;
  for (size_t r = 0; r < times.size(); ++r) {
    if (!result.IsNull(r, 0)) rows.push_back(r);
  }
  if (rows.size() < 2) return Bars(result, width);
  std::sort(rows.begin(), rows.end(), [&](size_t a, size_t b) { return times[a] < times[b]; });

  // Where several rows fall on one spot, the one farthest from zero is shown, so no spike is lost.
  const size_t room = width - kMargin - 2;
  const Series values = LastColumn(result);
  const double first = times[rows.front()];
  const double span = std::max(1.0, times[rows.back()] - first);
  Series spots(std::min(room, rows.size()));
  for (const size_t r : rows) {
    auto& spot = spots[std::lround((times[r] - first) / span * (spots.size() - 1))];
    if (values[r] && (!spot || std::abs(*values[r]) > std::abs(*spot))) spot = values[r];
  }

  const size_t spot_width = room / spots.size();
  const Axis axis(spots);
  std::string out;
  for (size_t y = kHeight; y-- > 0;) {
    const std::string label = y == kHeight - 1 ? Rounded(axis.high)
                              : y == 0         ? Rounded(axis.low)
                                               : "";
    out += Fit(label, kMargin, Align::kRight) + " │";
    for (const auto& spot : spots)
      out += Repeated(axis.Cell(spot, y, kHeight, kRising), spot_width);
    out.erase(out.find_last_not_of(' ') + 1) += '\n';
  }
  const size_t drawn = spot_width * spots.size();
  const std::string indent(kMargin + 1, ' ');
  return out + indent + "└" + Repeated("─", drawn) + "\n" + indent + " " +
         Fit(result.Text(rows.front(), 0), drawn / 2) +
         Fit(result.Text(rows.back(), 0), drawn - drawn / 2, Align::kRight) + "\n";
}

}  // namespace

std::string Chart(const Result& result, size_t width) {
  constexpr size_t kNarrowest = 40;
  if (result.column_count() < 2 || !IsNumber(result.column_type(result.column_count() - 1))) {
    throw Error(ErrorCode::kInvalid,
                ".chart needs a query whose first column is a label or a time, and whose last is a "
                "number");
  }
  const Type first = result.column_type(0);
  const bool is_time = first == TypeId::kDate || first == TypeId::kTimestamp;
  return (is_time ? TimeSeries : Bars)(result, std::max(width, kNarrowest));
}

}  // namespace quern::shell
