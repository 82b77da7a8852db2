// quern: SQL from the command line, a script, a terminal or the network.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "prompt.h"
#include "server/server.h"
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
  server::Options server;
  bool prints_verifier = false;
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

void DeclareServerFlags(CLI::App& app, Arguments& arguments) {
  server::Options& options = arguments.server;
  app.option_defaults()->group("Serving PostgreSQL's protocol");
  CLI::Option* listen = app.add_option("--listen", options.listen,
                                       "The user quern has the password in QUERN_PASSWORD")
                            ->option_text("HOST:PORT")
                            ->needs("DATABASE")
                            ->excludes("-c", "-f", "--format");
  app.add_flag("--writable", options.writable, "Let clients change the database")->needs(listen);
  const auto add_file = [&](const char* name, std::string& path, const char* help) {
    return app.add_option(name, path, help)
        ->check(CLI::ExistingFile)
        ->option_text("FILE")
        ->needs(listen);
  };
  add_file("--users", options.users_path, "More users: lines of a name, a verifier and options");
  CLI::Option* certificate =
      add_file("--tls-cert", options.certificate_path, "A certificate, in PEM");
  certificate->needs(add_file("--tls-key", options.key_path, "Its key")->needs(certificate));
  const auto add_limit = [&](const char* name, auto& limit, double least, const char* unit,
                             const char* help) {
    app.add_option(name, limit, help)
        ->check(CLI::Range(least, 1e6))
        ->option_text(unit)
        ->needs(listen);
  };
  add_limit("--max-connections", options.max_connections, 1, "N", "1000 by default");
  add_limit("--login-timeout", options.login_timeout, 0.1, "SECONDS", "10 by default");
  add_limit("--stall-timeout", options.stall_timeout, 0.1, "SECONDS", "300 by default");
  app.add_flag("--verifier", arguments.prints_verifier,
               "Read a password from standard input, and print its verifier for --users")
      ->excludes("DATABASE", "-c", "-f");
}

Database Open(const std::string& path, const std::vector<std::string>& options) {
  Database database(path, options);
  database.OnMaintenanceFailure(ReportMaintenanceFailure);
  return database;
}

void PrintVerifier() {
  std::string password;
  if (isatty(STDIN_FILENO) != 0) {
    const char* typed = getpass("Password: ");
    password = typed != nullptr ? typed : "";
  } else if (std::getline(std::cin, password) && password.ends_with('\r')) {
    password.pop_back();
  }
  if (password.empty()) throw Error(ErrorCode::kInvalid, "the password is empty");
  std::cout << server::VerifierOf(password) << '\n';
}

void RunServer(Arguments arguments) {
  if (const char* password = std::getenv("QUERN_PASSWORD")) arguments.server.password = password;
  if (!arguments.server.writable) arguments.options.emplace_back("read_only=true");
  server::Serve(arguments.server, [&] { return Open(arguments.database, arguments.options); });
}

void Run(const Arguments& arguments) {
  Database database = Open(arguments.database, arguments.options);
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
  quern::shell::DeclareServerFlags(app, arguments);
  CLI11_PARSE(app, argc, argv);
  if (arguments.prints_verifier) {
    quern::shell::PrintVerifier();
  } else if (app.count("--listen") > 0) {
    quern::shell::RunServer(std::move(arguments));
  } else {
    quern::shell::Run(arguments);
  }
  return 0;
} catch (const quern::shell::ScriptError& error) {
  quern::shell::ReportError(error.place(), error.what());
  return 1;
} catch (const std::exception& error) {
  quern::shell::ReportError("", error.what());
  return 1;
}
