// Feeds the server a login or a session: an edited sound one, or the input as it is. Only a crash,
// an internal error or a malformed answer is a failure.
#include <cstdlib>

#include "edits.h"
#include "server/conversation.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  namespace server = quern::server;
  static quern::Database database(":memory:", {"threads=1"});
  static const server::LoginRules rules = {.requires_tls = false};
  quern::fuzzing::Edits input(data, size);
  const size_t choice = input.Choice();
  const bool is_login = choice % 4 == 0;
  const std::string bytes = input.Apply(choice >= 192 ? ""
                                        : is_login    ? server::SampleLogin()
                                                      : server::SampleSession());
  if (!server::AreSound(is_login ? server::AnswersToLogin(bytes, rules)
                                 : server::AnswersToSession(bytes, database))) {
    std::abort();
  }
  return 0;
}
