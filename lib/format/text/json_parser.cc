#include "format/text/json_parser.h"

#include <simdjson.h>

#include "base/error.h"
#include "base/stack.h"

namespace quern::internal {
namespace {

namespace ondemand = simdjson::ondemand;

bool IsJsonLiteral(std::string_view text) {
  const auto take = [&](char c) { return text.starts_with(c) && (text.remove_prefix(1), true); };
  const auto take_digits = [&] {
    size_t count = 0;
    while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
    text.remove_prefix(count);
    return count > 0;
  };
  if (text == "null" || text == "true" || text == "false" || text == "NaN") return true;
  take('-');
  if (!take('0') && !take_digits()) return text == "Infinity";
  if (take('.') && !take_digits()) return false;
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    if (!take_digits()) return false;
  }
  return text.empty();
}

// simdjson's On Demand parser checks only what is asked for, so this asks for everything.
class JsonWalk {
 public:
  // Calls visit(key, value) for each member or element.
  template <typename Parent, typename Visit>
  static simdjson::error_code Children(Parent& parent, Visit visit) {
    for (auto child : parent) {
      std::string_view key;
      ondemand::value value;
      if constexpr (std::is_same_v<Parent, ondemand::object>) {
        SIMDJSON_TRY(child.unescaped_key().get(key));
        SIMDJSON_TRY(child.value().get(value));
      } else {
        SIMDJSON_TRY(child.get(value));
      }
      SIMDJSON_TRY(visit(key, value));
    }
    return simdjson::SUCCESS;
  }

  // Sets `text` to the value's, unless it is null.
  static simdjson::error_code Check(ondemand::value& value, int depth, std::string_view* text) {
    std::string_view token = value.raw_json_token();
    while (!token.empty() && IsJsonSpace(token.back())) token.remove_suffix(1);
    if (token.starts_with('{')) return CheckParent<ondemand::object>(value, depth, text);
    if (token.starts_with('[')) return CheckParent<ondemand::array>(value, depth, text);
    if (text != nullptr) *text = token;
    if (!token.starts_with('"')) {
      return IsJsonLiteral(token) ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
    }
    return value.get_string().error();
  }

 private:
  template <typename Parent>
  static simdjson::error_code CheckParent(ondemand::value& value, int depth,
                                          std::string_view* text) {
    CheckStack();
    if (depth >= kMaxJsonFileDepth) return simdjson::DEPTH_ERROR;
    Parent parent;
    SIMDJSON_TRY(value.get(parent));
    if (text != nullptr) {
      SIMDJSON_TRY(parent.raw_json().get(*text));
      *text = text->substr(0, text->find_last_of("]}") + 1);
      SIMDJSON_TRY(parent.reset().error());
    }
    return Children(parent, [&](std::string_view, ondemand::value& child) {
      return Check(child, depth + 1, nullptr);
    });
  }
};

}  // namespace

struct JsonParser::State {
  simdjson::error_code Start(std::string_view text) {
    padded.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    return parser.iterate(padded.data(), text.size(), padded.size()).get(document);
  }

  template <typename Parent>
  simdjson::error_code Split(std::string_view text, std::vector<JsonMember>& out) {
    SIMDJSON_TRY(Start(text));
    Parent parent;
    SIMDJSON_TRY(document.get(parent));
    SIMDJSON_TRY(JsonWalk::Children(parent, [&](std::string_view key, ondemand::value& value) {
      std::string_view part;
      SIMDJSON_TRY(JsonWalk::Check(value, 1, &part));
      out.push_back({key, text.substr(part.data() - padded.data(), part.size())});
      return simdjson::SUCCESS;
    }));
    const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  ondemand::parser parser;
  ondemand::document document;
  std::string padded;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

std::string JsonParser::Split(std::string_view text, std::vector<JsonMember>& out) {
  out.clear();
  const simdjson::error_code error = text.starts_with('[')
                                         ? state_->Split<ondemand::array>(text, out)
                                         : state_->Split<ondemand::object>(text, out);
  if (error == simdjson::SUCCESS) return {};
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::DEPTH_ERROR) {
    return Concat("the JSON nests deeper than the limit of ", kMaxJsonFileDepth);
  }
  return Concat(Quoted(text), " is not valid JSON: ", simdjson::error_message(error));
}

std::string_view JsonParser::Unescape(std::string_view string) {
  std::string_view text;
  QUERN_CHECK(state_->Start(string) == simdjson::SUCCESS &&
              state_->document.get_string().get(text) == simdjson::SUCCESS);
  return text;
}

void AppendJsonLine(std::string_view value, std::string& out) {
  if (value.find('\n') == std::string_view::npos && value.find('\r') == std::string_view::npos) {
    out += value;
    return;
  }
  const size_t start = out.size();
  size_t size = 0;
  out.resize(start + value.size() + simdjson::SIMDJSON_PADDING);
  QUERN_CHECK(simdjson::minify(value.data(), value.size(), &out[start], size) == simdjson::SUCCESS);
  out.resize(start + size);
}

bool IsUtf8Block(std::string_view text) {
  return simdjson::validate_utf8(text.data(), text.size());
}

}  // namespace quern::internal
