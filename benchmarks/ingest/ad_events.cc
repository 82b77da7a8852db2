#include "ad_events.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string_view>
#include <utility>

namespace quern::benchmarks {
namespace {

constexpr size_t kSites = 20'000;
constexpr size_t kTextRoom = 24;
constexpr size_t kPageDigits = 9;
constexpr std::array<std::string_view, 3> kKinds = {"impression", "click", "conversion"};
constexpr std::array<std::string_view, 20> kCountries = {"US", "IN", "BR", "JP", "GB", "DE", "FR",
                                                         "MX", "ID", "CA", "ES", "IT", "TR", "AU",
                                                         "KR", "NL", "PL", "AR", "SE", "NG"};
constexpr std::array<std::string_view, 4> kDevices = {"android", "ios", "desktop", "tv"};

struct Section {
  std::array<char, 12> padded;
  size_t size;
};
constexpr std::array<Section, 6> kSections = {{{{"/news/"}, 6},
                                               {{"/sport/"}, 7},
                                               {{"/video/"}, 7},
                                               {{"/shop/"}, 6},
                                               {{"/travel/"}, 8},
                                               {{"/search/"}, 8}}};

// SplitMix64's finalizer.
uint64_t Mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

float Unit(uint64_t id, uint64_t salt) {
  return static_cast<int32_t>(Mix(id * 64 + salt) >> 40) * 0x1p-24F;
}

// Below `count`, and about as likely as 1 / (value + 1): floats are spaced that way, so it is any
// one of those in the range.
inline int32_t Skewed(uint64_t id, uint64_t salt, int32_t count) {
  const auto first = std::bit_cast<uint32_t>(1.0F);
  const uint64_t floats = std::bit_cast<uint32_t>(count + 1.0F) - first;
  const uint32_t drawn = first + (floats * (Mix(id * 64 + salt) >> 32) >> 32);
  return std::min<int32_t>(std::bit_cast<float>(drawn), count) - 1;
}

// Within 6%, by the same spacing.
float RoughExp(float x) {
  return std::bit_cast<float>(static_cast<int32_t>((x * 1.4427F + 127) * 0x1p23F));
}

// The low 32 bits as eight hexadecimal digits, in no particular order.
uint64_t HexDigits(uint64_t bits) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  const uint64_t nibbles = ((bits & 0xFFFF'FFFF) | bits >> 4 << 32) & 15 * kOnes;
  return nibbles + '0' * kOnes + ((nibbles + 6 * kOnes) >> 4 & kOnes) * ('a' - '0' - 10);
}

// A loop that the compiler can vectorize, so that making events costs little beside loading them.
template <typename T, typename ValueAt>
void Fill(std::vector<T>& column, size_t count, ValueAt value_at) {
  column.resize(count);
  T* const __restrict values = column.data();
  for (size_t row = 0; row < count; ++row) values[row] = value_at(row);
}

}  // namespace

const char* const kAdsSchema = R"(
  CREATE TABLE ads (
    ts TIMESTAMP NOT NULL, tenant INTEGER, campaign INTEGER, kind VARCHAR, country VARCHAR,
    device VARCHAR, site VARCHAR, page VARCHAR, user_id BIGINT, spend_micros BIGINT,
    latency_ms DOUBLE
  ) PARTITION BY week(ts) CLUSTER BY (tenant);
  CREATE ROLLUP ads_hourly AS
    SELECT date_trunc('hour', ts) AS hour, tenant, campaign, kind, count(*) AS events,
           sum(spend_micros) AS spend
    FROM ads GROUP BY ALL;
  CREATE ROLLUP ads_daily AS
    SELECT date_trunc('day', ts) AS day, tenant, country, device, count(*) AS events,
           sum(spend_micros) AS spend
    FROM ads GROUP BY ALL)";

AdEvents::AdEvents(uint64_t total) : total_(total), site_bytes_(kSites * kTextRoom, '\0') {
  for (size_t i = 0; i < kSites; ++i) {
    const std::string name = "site" + std::to_string(i) + ".example";
    site_names_.emplace_back(&site_bytes_[i * kTextRoom],
                             name.copy(&site_bytes_[i * kTextRoom], kTextRoom));
  }
}

void AdEvents::Generate(size_t count) {
  using namespace std::chrono_literals;
  const uint64_t first = std::exchange(next_, next_ + count);
  const auto fill = [=](auto& column, auto value_of_event) {
    Fill(column, count, [=](size_t row) { return value_of_event(first + row, row); });
  };
  const auto choose = [&](auto& column, const auto& texts, auto choice_of_event) {
    fill(choices_, choice_of_event);
    Fill(column, count, [texts = texts.data(), choices = choices_.data()](size_t row) {
      return texts[choices[row]];
    });
  };
  const double spacing = std::chrono::milliseconds(31 * 24h).count() / static_cast<double>(total_);
  fill(ts_, [=](int64_t i, size_t) {
    return Timestamp(Date(2026y / 1 / 1)) + 1ms * static_cast<int64_t>(spacing * i);
  });
  fill(tenant_, [](uint64_t i, size_t) { return Skewed(i, 1, 2000) * 7919 % 2000; });
  fill(campaign_, [tenant = tenant_.data()](uint64_t i, size_t row) {
    return tenant[row] * 10 + Skewed(i, 5, 6);
  });
  choose(site_, site_names_, [](uint64_t i, size_t) { return Skewed(i, 2, kSites); });

  choose(kind_, kKinds,
         [](uint64_t i, size_t) { return (Unit(i, 4) >= 0.93F) + (Unit(i, 4) >= 0.99F); });
  fill(spend_micros_, [kind = choices_.data()](uint64_t i, size_t row) {
    return (kind[row] == 0 ? 200 : 20'000) + Skewed(i, 10, kind[row] == 0 ? 9000 : 900'000);
  });
  fill(no_latency_, [](uint64_t i, size_t) { return Unit(i, 11) <= 0.03F; });
  fill(latency_ms_, [](uint64_t i, size_t) {
    return static_cast<int32_t>(100 *
                                RoughExp(2 + 1.5F * (Unit(i, 12) + Unit(i, 13) + Unit(i, 14)))) /
           100.0;
  });

  fill(user_id_, [people = total_ / 4.0F](uint64_t i, size_t) {
    return static_cast<int32_t>(Unit(i, 3) * Unit(i, 3) * people);
  });
  const int64_t* person = user_id_.data();
  choose(country_, kCountries,
         [=](uint64_t, size_t row) { return Skewed(person[row], 6, kCountries.size()); });
  choose(device_, kDevices,
         [=](uint64_t, size_t row) { return Skewed(person[row], 7, kDevices.size()); });
  for (int64_t& user : user_id_) user = Mix(user) >> 1;

  fill(choices_, [](uint64_t i, size_t) { return Skewed(i, 8, kSections.size()); });
  fill(page_ids_,
       [pages = total_ / 10 + 1](uint64_t i, size_t) { return Mix(Skewed(i, 9, pages)); });
  page_bytes_.resize(count * kTextRoom);
  fill(page_, [sections = choices_.data(), ids = page_ids_.data(), bytes = page_bytes_.data()](
                  uint64_t, size_t row) {
    const Section& section = kSections[sections[row]];
    const std::array digits = {HexDigits(ids[row]), HexDigits(ids[row] >> 32)};
    char* const page = bytes + row * kTextRoom;
    std::memcpy(page, section.padded.data(), 8);
    std::memcpy(page + section.size, digits.data(), kPageDigits);
    return std::string_view(page, section.size + kPageDigits);
  });
}

void AdEvents::AppendColumns(Appender& appender) const {
  appender.AppendColumns({ts_, tenant_, campaign_, kind_, country_, device_, site_, page_, user_id_,
                          spend_micros_, ColumnView(latency_ms_, no_latency_)});
}

void AdEvents::AppendRow(size_t row, Appender& appender) const {
  appender.AppendRow({ts_[row], tenant_[row], campaign_[row], kind_[row], country_[row],
                      device_[row], site_[row], page_[row], user_id_[row], spend_micros_[row],
                      no_latency_[row] != 0 ? Value() : latency_ms_[row]});
}

}  // namespace quern::benchmarks
