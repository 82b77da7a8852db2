// quern: SQL from the command line, a script or a terminal.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "prompt.h"
#include "shell.h"

namespace quern::shell {
namespace {

struct Script {
  std::string name;  // Empty for -c.
  std::unique_ptr<std::istream> text;
};

struct Arguments {
  std::string database = ":memory:";
  std::vector<std::string> options;
  std::vector<Script> scripts;
  Format format = Format::kTable;
};

void DeclareFlags(CLI::App& app, Arguments& arguments) {
  static const std::map<std::string, Format> kFormats = {{"table", Format::kTable},
                                                         {"csv", Format::kCsv},
                                                         {"json", Format::kJson},
                                                         {"markdown", Format::kMarkdown}};
  const auto add_sql = [&](const std::string& sql) {
    arguments.scripts.push_back({"", std::make_unique<std::istringstream>(sql)});
  };
  const auto add_file = [&](const std::string& path) {
    arguments.scripts.push_back({path, std::make_unique<std::ifstream>(path)});
  };
  const auto set_format = [&](const std::string& name) { arguments.format = kFormats.at(name); };

  app.set_version_flag("--version", std::string(Version()));
  app.add_option("DATABASE", arguments.database, "A folder; without one, nothing is kept");
  app.add_option_function<std::string>("-c", add_sql, "Run these statements")
      ->option_text("SQL")
      ->trigger_on_parse();
  app.add_option_function<std::string>("-f", add_file, "Run the statements in this file")
      ->option_text("FILE")
      ->check(CLI::ExistingFile)
      ->trigger_on_parse();
  app.add_option_function<std::string>("--format", set_format, "table, csv, json or markdown")
      ->option_text("FORMAT")
      ->check(CLI::IsMember(kFormats));
  app.add_option("--set", arguments.options, "An option of the database, such as threads=1")
      ->option_text("KEY=VALUE")
      ->allow_extra_args(false);
}

void Run(const Arguments& arguments) {
  Database database(arguments.database, arguments.options);
  database.OnMaintenanceFailure(ReportMaintenanceFailure);
  Connection connection = database.Connect();
  Shell shell(connection, arguments.format);
  for (const Script& script : arguments.scripts) shell.RunScript(script.name, *script.text);
  if (arguments.scripts.empty()) {
    isatty(STDIN_FILENO) != 0 ? RunPrompt(shell, connection) : shell.RunScript("stdin", std::cin);
  }
  if (connection.in_transaction()) {
    throw Error(ErrorCode::kInvalid,
                "the input ended without COMMIT, so the transaction is undone");
  }
  database.Close();
}

}  // namespace
}  // namespace quern::shell

int main(int argc, char** argv) try {
  CLI::App app("Runs SQL on a Quern database. Without -c or -f it reads standard input.", "quern");
  quern::shell::Arguments arguments;
  quern::shell::DeclareFlags(app, arguments);
  CLI11_PARSE(app, argc, argv);
  quern::shell::Run(arguments);
  return 0;
} catch (const quern::shell::ScriptError& error) {
  quern::shell::ReportError(error.place(), error.what());
  return 1;
} catch (const std::exception& error) {
  quern::shell::ReportError("", error.what());
  return 1;
}
