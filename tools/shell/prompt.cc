#include "prompt.h"

#include <editline/readline.h>
#include <strings.h>

#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "terminal.h"

namespace quern::shell {
namespace {

constexpr const char* kCompletions = R"(
  SELECT unnest(string_split(
    'ALTER BEGIN BETWEEN CHECKPOINT CLUSTER COMMIT COMPACT COPY CREATE DELETE DESCRIBE DISTINCT '
    || 'EXPLAIN FILTER FROM GROUP HAVING INSERT INTERVAL INTO JOIN LIMIT ORDER PARTITION QUALIFY '
    || 'PURGE ROLLBACK ROLLUP SELECT TABLE TIMESTAMP UNION UPDATE VALUES WHERE WITH', ' '))
  UNION SELECT table_name FROM information_schema.tables
  UNION SELECT column_name FROM information_schema.columns)";

// Neither a signal handler nor libedit's callback is given a pointer of its own.
Connection* prompt_connection = nullptr;

void CancelOnCtrlC() {
  struct sigaction action {};
  action.sa_handler = [](int) { prompt_connection->Cancel(); };
  sigaction(SIGINT, &action, nullptr);
}

std::vector<std::string> WordsStartingWith(const char* prefix) {
  std::vector<std::string> words;
  try {
    const Result known = prompt_connection->Query(kCompletions);
    for (const std::string_view word : known.Column<std::string_view>(0)) {
      std::string shown = Harmless(word);
      if (strncasecmp(shown.c_str(), prefix, std::strlen(prefix)) == 0) words.push_back(shown);
    }
  } catch (const Error&) {
    // A transaction that has failed answers nothing until it is rolled back.
  }
  return words;
}

char* NextCompletion(const char* prefix, int index) {
  static std::vector<std::string> words;
  if (index == 0) words = WordsStartingWith(prefix);
  return static_cast<size_t>(index) < words.size() ? strdup(words[index].c_str()) : nullptr;
}

std::string HistoryFile() {
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : std::string(home) + "/.quern_history";
}

}  // namespace

void RunPrompt(Shell& shell, Connection& connection) {
  constexpr int kHistoryLines = 1000;
  prompt_connection = &connection;
  CancelOnCtrlC();
  std::setlocale(LC_CTYPE, "");
  rl_completion_entry_function = NextCompletion;
  const std::string history = HistoryFile();
  using_history();
  stifle_history(kHistoryLines);
  read_history(history.c_str());

  Write("Quern " + std::string(Version()) + ". Enter .help for help.\n");
  while (!shell.has_quit()) {
    errno = 0;
    const std::unique_ptr<char, void (*)(void*)> line(
        readline(shell.is_mid_statement() ? "   ... " : "quern> "), std::free);
    if (line == nullptr) {
      const bool interrupted = errno == EINTR;
      Write("\n");
      if (!interrupted) break;
      shell.Abandon();
      continue;
    }
    if (*line != '\0') add_history(line.get());
    try {
      shell.Feed(line.get());
    } catch (const ScriptError& error) {
      ReportError(error.place(), error.what());
    } catch (const Error& error) {
      ReportError("", error.what());
    }
  }
  write_history(history.c_str());
  std::signal(SIGINT, SIG_DFL);
}

}  // namespace quern::shell
