#include "users.h"

#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

[[noreturn]] void RefuseUser(const std::string& origin, const std::string& reason) {
  throw Error(ErrorCode::kInvalid, origin + ": " + reason);
}

// As in a shell, quotes keep spaces within a word, and a # that starts a word starts a comment.
std::vector<std::string> SplitWords(std::string_view line, const std::string& origin) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (const char c : line) {
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\r')) {
      is_in_word = false;
      continue;
    }
    if (!is_in_word && c == '#') break;
    if (!is_in_word) words.emplace_back();
    is_in_word = true;
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) RefuseUser(origin, "a quote is never closed");
  return words;
}

}  // namespace

void Users::Add(const std::string& name, User user) {
  if (const auto taken = users_.find(name); taken != users_.end()) {
    RefuseUser(user.origin, "the user " + Quoted(name) + " is also in " + taken->second.origin);
  }
  users_.emplace(name, std::move(user));
}

void Users::Read(std::istream& file, const std::string& path) {
  std::string line;
  for (size_t number = 1; std::getline(file, line); ++number) {
    const std::string origin = path + " line " + std::to_string(number);
    if (number == 1 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    if (AsUtf8(line) != line) RefuseUser(origin, "the text is not UTF-8");
    if (line.find('\r') < line.size() - 1) RefuseUser(origin, "lines must end in LF or CR LF");
    const std::vector<std::string> words = SplitWords(line, origin);
    if (words.empty()) continue;
    // The word is not shown, since it may be a password.
    const std::optional<Verifier> verifier = Verifier::Parse(words.size() > 1 ? words[1] : "");
    if (!verifier) RefuseUser(origin, "after the name comes what `quern --verifier` prints");
    Add(words[0], {*verifier, {words.begin() + 2, words.end()}, origin});
  }
  if (!file.eof()) throw Error(ErrorCode::kIo, "cannot read " + path);
}

User Users::Find(const std::string& name) const {
  // It is made for every name, so that the time tells nothing either.
  User decoy = {Verifier::Decoy(decoy_seed_ + name)};
  const auto found = users_.find(name);
  return found == users_.end() ? decoy : found->second;
}

}  // namespace quern::server
