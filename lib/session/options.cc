#include "session/options.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "base/resource_limits.h"
#include "column/text.h"
#include "store/location.h"

namespace quern::internal {
namespace {

struct OptionText {
  static OptionText Split(std::string_view pair) {
    const size_t equals = pair.find('=');
    if (equals == std::string_view::npos) {
      // Show only the part that could be a key, since the rest could be a credential.
      const std::string_view key = pair.substr(0, pair.find_first_of(": "));
      Fail(ErrorCode::kInvalid, "the option ", Quoted(key), " must be written key=value");
    }
    return {pair.substr(0, equals), pair.substr(equals + 1)};
  }

  [[noreturn]] void Refuse(std::string_view wanted) const {
    Fail(ErrorCode::kInvalid, key, " must be ", wanted, ", not ", Quoted(value));
  }

  // The position of the value among `words`.
  size_t OneOf(std::initializer_list<std::string_view> words, std::string_view wanted) const {
    const auto* found =
        std::find_if(words.begin(), words.end(), [&](auto word) { return SameName(word, value); });
    if (found == words.end()) Refuse(wanted);
    return found - words.begin();
  }

  bool Flag() const { return OneOf({"false", "true", "off", "on", "0", "1"}, "true or false") % 2; }

  int Integer(int least, int most) const {
    int number = 0;
    const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
    if (error != std::errc() || end != value.end() || number < least || number > most) {
      Refuse(Concat("an integer from ", least, " to ", most));
    }
    return number;
  }

  // A number times the factor of the unit that follows it.
  uint64_t Quantity(std::initializer_list<std::pair<std::string_view, double>> units,
                    std::string_view wanted) const {
    constexpr double kLargest = 1e15;
    double number = -1;
    std::string_view unit(std::from_chars(value.begin(), value.end(), number).ptr, value.end());
    if (unit.starts_with(' ')) unit.remove_prefix(1);
    for (const auto& [name, factor] : units) {
      if (SameName(name, unit) && number >= 0 && number * factor <= kLargest) {
        return static_cast<uint64_t>(std::ceil(number * factor));
      }
    }
    Refuse(wanted);
  }

  size_t MemorySize() const {
    constexpr std::string_view kWanted = "a size of at least 1MB, such as 512MB or 4GiB";
    const uint64_t bytes = Quantity({{"", 1},
                                     {"KB", 1e3},
                                     {"MB", 1e6},
                                     {"GB", 1e9},
                                     {"TB", 1e12},
                                     {"KiB", 0x1p10},
                                     {"MiB", 0x1p20},
                                     {"GiB", 0x1p30},
                                     {"TiB", 0x1p40}},
                                    kWanted);
    if (bytes < 1'000'000) Refuse(kWanted);
    return bytes;
  }

  std::chrono::microseconds Duration() const {
    if (value == "0") return {};
    return std::chrono::microseconds(
        Quantity({{"ms", 1e3}, {"s", 1e6}, {"min", 60e6}, {"h", 3600e6}},
                 "a time such as 250ms, 5s, 2min or 1h, or 0 for none"));
  }

  std::chrono::microseconds LongDuration() const {
    constexpr std::string_view kWanted = "a time from 1s to 10000h, such as 30s, 15min or 24h";
    const std::chrono::microseconds time(
        Quantity({{"s", 1e6}, {"min", 60e6}, {"h", 3600e6}}, kWanted));
    if (time < std::chrono::seconds(1) || time > std::chrono::hours(10'000)) Refuse(kWanted);
    return time;
  }

  std::string_view LocalPath() const {
    RequireLocal(value, key);
    return value;
  }

  InstructionSet SupportedInstructionSet() const {
    const auto set = static_cast<InstructionSet>(
        OneOf({"baseline", "avx2", "avx512"}, "avx512, avx2 or baseline"));
    if (set > BestInstructionSet()) {
      Fail(ErrorCode::kUnsupported, "this processor does not have ", value,
           "; leave out the option simd to get the best that it has");
    }
    return set;
  }

  std::string_view key;
  std::string_view value;
};

template <typename Target>
struct OptionRule {
  std::string_view key;
  void (*apply)(Target& target, const OptionText& text);
  std::string (*show)(const Target& target) = nullptr;
};

constexpr int kMostThreads = 1024;

template <std::string S3Options::*kField>
void SetS3Text(DatabaseOptions& to, const OptionText& text) {
  to.object_store.s3.*kField = text.value;
}

constexpr OptionRule<DatabaseOptions> kDatabaseRules[] = {
    {"threads", [](auto& to, auto& text) { to.threads = text.Integer(1, kMostThreads); }},
    {"memory_limit", [](auto& to, auto& text) { to.memory_limit = text.MemorySize(); }},
    {"auto_rollups", [](auto& to, auto& text) { to.auto_rollups = text.MemorySize(); }},
    {"result_cache", [](auto& to, auto& text) { to.result_cache = text.MemorySize(); }},
    {"read_only", [](auto& to, auto& text) { to.read_only = text.Flag(); }},
    {"sync",
     [](auto& to, auto& text) {
       to.sync = text.OneOf({"off", "full"}, "full or off");
     }},
    {"file_access", [](auto& to, auto& text) { to.file_access = text.Flag(); }},
    {"simd", [](auto& to, auto& text) { to.instruction_set = text.SupportedInstructionSet(); }},
    {"cache_folder", [](auto& to, auto& text) { to.object_store.cache_folder = text.LocalPath(); }},
    {"cache_size", [](auto& to, auto& text) { to.object_store.cache_size = text.MemorySize(); }},
    {"grace_period",
     [](auto& to, auto& text) { to.object_store.grace_period = text.LongDuration(); }},
    {"max_staleness",
     [](auto& to, auto& text) { to.object_store.max_staleness = text.Duration(); }},
    {"s3_endpoint", SetS3Text<&S3Options::endpoint>},
    {"s3_region", SetS3Text<&S3Options::region>},
    {"s3_access_key_id", SetS3Text<&S3Options::access_key_id>},
    {"s3_secret_access_key", SetS3Text<&S3Options::secret_access_key>},
    {"s3_session_token", SetS3Text<&S3Options::session_token>},
    {"s3_retries", [](auto& to, auto& text) { to.object_store.s3.retries = text.Integer(0, 100); }},
    {"s3_timeout", [](auto& to, auto& text) { to.object_store.s3.timeout = text.LongDuration(); }},
};

// An empty value, or a second one, is more likely a mistake of the host's than a tenant.
void SetTenant(ConnectionOptions& to, const OptionText& text) {
  if (text.value.empty() || !IsValidUtf8(text.value)) text.Refuse("text that is not empty");
  if (to.tenant) Fail(ErrorCode::kInvalid, "the option tenant is given twice");
  to.tenant = text.value;
}

constexpr OptionRule<ConnectionOptions> kConnectionRules[] = {
    {"read_only", [](auto& to, auto& text) { to.read_only = text.Flag(); }},
    {"file_access", [](auto& to, auto& text) { to.file_access = text.Flag(); }},
    {"memory_limit", [](auto& to, auto& text) { to.memory_limit = text.MemorySize(); }},
    {"pg_user", [](auto& to, auto& text) { to.pg_user = text.value; }},
    {"snapshot",
     [](auto& to, auto& text) {
       if (text.value.empty()) text.Refuse("the name of a snapshot");
       to.snapshot = text.value;
     }},
    {"priority", [](auto& to, auto& text) { to.priority = text.Integer(-100, 100); }},
    {"tenant", SetTenant},
};

template <bool PlanOptions::*kFlag>
constexpr OptionRule<Settings> PlanFlag(std::string_view key) {
  return {key, [](auto& to, auto& text) { to.plan.*kFlag = text.Flag(); },
          [](auto& of) { return std::string(of.plan.*kFlag ? "true" : "false"); }};
}

constexpr OptionRule<Settings> kSettingRules[] = {
    PlanFlag<&PlanOptions::integer_division>("integer_division"),
    PlanFlag<&PlanOptions::rollups_only>("rollups_only"),
    PlanFlag<&PlanOptions::use_rollups>("use_rollups"),
    PlanFlag<&PlanOptions::use_indexes>("use_indexes"),
    {"timeout", [](auto& to, auto& text) { to.timeout = text.Duration(); },
     [](auto& of) { return Concat(static_cast<double>(of.timeout.count()) / 1e3, "ms"); }},
};

// Returns false if no rule has the key.
bool ApplyRule(const auto& rules, const OptionText& text, auto& target) {
  for (const auto& rule : rules) {
    if (!SameName(rule.key, text.key)) continue;
    rule.apply(target, text);
    return true;
  }
  return false;
}

[[noreturn]] void FailUnknownKey(std::string_view key, std::string_view kind,
                                 const auto&... rule_sets) {
  std::vector<std::string> known;
  const auto add_keys = [&](const auto& rules) {
    for (const auto& rule : rules) known.emplace_back(rule.key);
  };
  (add_keys(rule_sets), ...);
  const std::string nearest = Suggestion(key, known);
  Fail(kUndefinedObject, "there is no ", kind, " ", Quoted(key),
       nearest.empty() ? "; there are " + Join(known, ", ") : nearest);
}

}  // namespace

DatabaseOptions DatabaseOptions::Parse(std::span<const std::string> pairs) {
  DatabaseOptions options = {.threads = 0, .memory_limit = 0};
  for (const std::string& pair : pairs) {
    const OptionText text = OptionText::Split(pair);
    if (!ApplyRule(kDatabaseRules, text, options)) {
      FailUnknownKey(text.key, "database option", kDatabaseRules);
    }
  }
  if (options.threads == 0 || options.memory_limit == 0) {
    const ResourceLimits usable = ResourceLimits::Within(CgroupLimits::Read());
    if (options.threads == 0) options.threads = std::min<size_t>(usable.cores, kMostThreads);
    if (options.memory_limit == 0) options.memory_limit = usable.memory_bytes / 5 * 4;
  }
  return options;
}

ConnectionOptions ConnectionOptions::Parse(std::span<const std::string> pairs) {
  ConnectionOptions options;
  for (const std::string& pair : pairs) {
    const OptionText text = OptionText::Split(pair);
    if (!ApplyRule(kConnectionRules, text, options) &&
        !ApplyRule(kSettingRules, text, options.settings)) {
      FailUnknownKey(text.key, "connection option", kConnectionRules, kSettingRules);
    }
  }
  return options;
}

void Settings::Set(std::string_view name, std::string_view value) {
  if (!ApplyRule(kSettingRules, {name, value}, *this)) {
    FailUnknownKey(name, "setting", kSettingRules);
  }
}

std::string Settings::Get(std::string_view name) const {
  for (const auto& rule : kSettingRules) {
    if (SameName(rule.key, name)) return rule.show(*this);
  }
  FailUnknownKey(name, "setting", kSettingRules);
}

}  // namespace quern::internal
