#include "settings.h"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <utility>

#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

constexpr size_t kMaxValueBytes = 1000;

struct PgSetting {
  enum class Rule {
    kFixed,   // SET is refused.
    kAny,     // It has no effect on what Quern does.
    kSameAs,  // SET must mean what the value already does: it has one of `spellings`.
  };

  std::string_view name;
  std::string_view value;
  bool is_reported;
  Rule rule;
  std::string_view spellings = {};  // In lower case, with a space on both sides of each.
};

using enum PgSetting::Rule;
constexpr PgSetting kPgSettings[] = {
    {"application_name", "", true, kAny},
    {"bytea_output", "hex", false, kSameAs, " hex "},
    // SQL_ASCII asks for no conversion.
    {"client_encoding", "UTF8", true, kSameAs, " utf8 utf-8 unicode sql_ascii "},
    {"client_min_messages", "notice", false, kAny},
    {"DateStyle", "ISO, MDY", true, kSameAs, " iso "},
    {"default_transaction_read_only", "off", true, kAny},
    {"extra_float_digits", "1", false, kAny},
    {"in_hot_standby", "off", true, kFixed},
    {"integer_datetimes", "on", true, kFixed},
    {"IntervalStyle", "postgres", true, kSameAs, " postgres "},
    {"is_superuser", "off", true, kFixed},
    {"max_identifier_length", "63", false, kFixed},
    {"search_path", "public", false, kSameAs, " public main pg_catalog "},
    {"server_encoding", "UTF8", true, kFixed},
    {"server_version", "15.0", true, kFixed},
    {"server_version_num", "150000", false, kFixed},
    {"standard_conforming_strings", "on", true, kSameAs, " on true "},
    {"statement_timeout", "0", false, kAny},
    {"TimeZone", "UTC", true, kSameAs, " utc etc/utc gmt etc/gmt z 0 +00:00 local "},
};

const PgSetting* FindPgSetting(std::string_view name) {
  const auto* found = std::ranges::find(
      kPgSettings, name, [](const PgSetting& each) { return AsciiLower(each.name); });
  return found == std::end(kPgSettings) ? nullptr : found;
}

// `value` may be a list, as in `ISO, DMY`.
bool HasSpelling(std::string_view spellings, std::string_view value) {
  std::string words = AsciiLower(value);
  std::ranges::replace_if(
      words, [](char c) { return c == ',' || c == '\'' || c == '"'; }, ' ');
  std::istringstream in(words);
  for (std::string word; in >> word;) {
    if (spellings.find(' ' + word + ' ') != std::string_view::npos) return true;
  }
  return false;
}

std::chrono::milliseconds ParseTimeout(std::string_view value) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"", 1}, {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}};
  int32_t count = -1;
  const char* const end = value.data() + value.size();
  std::string_view unit(std::from_chars(value.data(), end, count).ptr, end);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  for (const auto& [name, factor] : kUnits) {
    if (name == unit && count >= 0 && count * factor <= INT32_MAX) {
      return std::chrono::milliseconds(count * factor);
    }
  }
  Fail(kInvalidParameterValue,
       "statement_timeout must be a time such as 250, 5s or 2min, not " + Quoted(value));
}

// The parameter `options` holds more settings, as in "-c a=1 --b=2".
std::map<std::string, std::string> SettingsIn(const std::string& options) {
  std::map<std::string, std::string> settings;
  std::istringstream in(options);
  for (std::string word; in >> word;) {
    for (std::string more; word.ends_with('\\') && in >> more;) {
      word.replace(word.size() - 1, 1, ' ' + more);
    }
    if (word == "-c") continue;
    if (word.starts_with("-c") || word.starts_with("--")) word.erase(0, 2);
    const size_t equals = word.find('=');
    if (equals == std::string::npos) {
      Fail(kSyntaxError, "options holds settings such as -c name=value, not " + Quoted(word));
    }
    settings[AsciiLower(word.substr(0, equals))] = word.substr(equals + 1);
  }
  return settings;
}

std::string NameOfLevel(bool repeatable_read) {
  return repeatable_read ? "repeatable read" : "read committed";
}

}  // namespace

Settings::Settings(Connection& connection, Transaction& transaction,
                   std::vector<std::string> options)
    : connection_(connection), transaction_(transaction), options_(std::move(options)) {}

void Settings::Start(const std::map<std::string, std::string>& parameters) {
  for (const auto& [name, value] : parameters) {
    if (name == "options") {
      at_start_.merge(SettingsIn(value));
    } else if (name != "user" && name != "database") {
      at_start_[name] = value;
    }
  }
  // Drivers send their machine's zone unasked. They are told that it is UTC, and each timestamp
  // comes with its offset.
  at_start_.erase("timezone");
  for (const auto& [name, value] : at_start_) Assign(name, value);
}

void Settings::Set(const command::Set& set) {
  if (set.name.empty()) return ResetAll();
  const std::string before = set.is_local ? Get(set.name) : "";
  const auto first = at_start_.find(set.name);
  Assign(set.name, set.value || first == at_start_.end() ? set.value : first->second);
  assigned_.insert(set.name);
  if (set.is_local) {
    before_local_.try_emplace(set.name, before);
  } else {
    before_local_.erase(set.name);
  }
}

void Settings::ResetAll() {
  for (const std::string& name : std::set(assigned_)) Set({.name = name});
  for (const auto& [name, value] : at_start_) Assign(name, value);
}

void Settings::EndTransaction() {
  for (const auto& [name, value] : std::exchange(before_local_, {})) Assign(name, value);
}

void Settings::Assign(const std::string& name, const std::optional<std::string>& value) {
  if (value && value->size() > kMaxValueBytes) {
    Fail(kLimitExceeded, "a setting's value has at most 1000 bytes");
  }
  may_have_changed_ = true;
  if (name.ends_with("transaction_isolation") || name.ends_with("transaction_read_only")) {
    TransactionModes modes;
    if (name.ends_with("isolation")) {
      modes.repeatable_read = value && IsRepeatableRead(AsciiLower(*value));
    } else {
      modes.read_only = value && ParseFlag(name, *value);
    }
    if (name.starts_with("transaction_")) return transaction_.SetModes(modes);
    if (name.starts_with("default_")) return transaction_.SetDefaults(modes);
  }
  const PgSetting* setting = FindPgSetting(name);
  if (setting == nullptr) return AssignInLibrary(name, value);
  const std::string text = value.value_or(std::string(setting->value));
  if (name == "statement_timeout") statement_timeout_ = ParseTimeout(text);
  if (setting->rule == kAny) {
    values_[name] = AsUtf8(text);
  } else if (value && !HasSpelling(setting->spellings, text)) {
    Fail(kFeatureNotSupported, std::string(setting->name) + " is always " + Quoted(setting->value) +
                                   ", so it cannot be " + Quoted(text));
  }
}

void Settings::AssignInLibrary(const std::string& name, const std::optional<std::string>& value) {
  if (HasOption(name + "=")) {
    Fail(kInsufficientPrivilege, Quoted(name) + " is fixed for this user");
  }
  const std::string quoted = Enclosed(name, '"');
  Run(value ? "SET " + quoted + " = " + Enclosed(*value, '\'') : "RESET " + quoted);
}

Result Settings::Run(const std::string& sql) {
  try {
    return connection_.Query(sql);
  } catch (Error& error) {
    error.set_offset(std::nullopt);  // That text is not the client's.
    throw;
  }
}

bool Settings::HasOption(const std::string& prefix) const {
  return std::ranges::any_of(
      options_, [&](const std::string& option) { return AsciiLower(option).starts_with(prefix); });
}

std::string Settings::Get(const std::string& name) {
  const auto flag = [&](bool read_only) {
    return read_only || HasOption("read_only=true") || HasOption("tenant=") ? "on" : "off";
  };
  const TransactionModes& defaults = transaction_.defaults();
  if (name == "transaction_isolation") return NameOfLevel(transaction_.is_repeatable_read());
  if (name == "default_transaction_isolation") return NameOfLevel(*defaults.repeatable_read);
  if (name == "transaction_read_only") return flag(transaction_.is_read_only());
  if (name == "default_transaction_read_only") return flag(*defaults.read_only);
  if (const auto set = values_.find(name); set != values_.end()) return set->second;
  if (const PgSetting* setting = FindPgSetting(name)) return std::string(setting->value);
  return std::string(Run("SHOW " + Enclosed(name, '"')).Text(0, 0));
}

void Settings::Report(Channel& channel) {
  const bool read_only = *transaction_.defaults().read_only;
  if (!std::exchange(may_have_changed_, false) && read_only == was_read_only_) return;
  was_read_only_ = read_only;
  for (const PgSetting& setting : kPgSettings) {
    if (!setting.is_reported) continue;
    const std::string value = Get(AsciiLower(setting.name));
    const auto [last, is_first] = reported_.try_emplace(std::string(setting.name));
    if (!is_first && last->second == value) continue;
    last->second = value;
    channel.Begin('S').String(setting.name).String(value).End();
  }
}

}  // namespace quern::server
