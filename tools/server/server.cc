#include "server.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <list>
#include <system_error>
#include <thread>

#include "errors.h"
#include "login.h"
#include "session.h"
#include "socket.h"
#include "text.h"

namespace quern::server {
namespace {

using Time = Watch::Clock::time_point;

constexpr std::chrono::milliseconds kTick(100);
// How long a client has, at a shutdown, to read why its connection ends.
constexpr std::chrono::seconds kFarewell(1);
// Of connections that have not logged in yet. One more takes the place of the oldest.
constexpr size_t kMaxLogins = 1000;

void Log(const std::string& line) { std::fprintf(stderr, "quern: %s\n", Printable(line).c_str()); }

Watch::Clock::duration DurationOf(double seconds) {
  return std::chrono::duration_cast<Watch::Clock::duration>(std::chrono::duration<double>(seconds));
}

struct Client {
  enum class State { kLoggingIn, kEvicted, kAdmitted, kDone };

  Client(Descriptor socket, const Address& peer, Watch::Clock::duration stall_timeout)
      : socket(std::move(socket)), peer(peer), watch(stall_timeout) {}

  // Wakes its thread from any read or write, and from any statement.
  void CutOff() {
    shutdown(socket.number(), SHUT_RDWR);
    watch.Cancel();
  }

  const Descriptor socket;  // Open until the thread is joined, so that its number is not reused.
  const Address peer;
  Watch watch;
  std::thread thread;
  bool has_timed_out = false;
  State state = State::kLoggingIn;  // This and the key are guarded by the server's mutex.
  CancelKey key;
};

class Server {
 public:
  Server(const Options& options, const LoginRules& rules, Database& database);
  // Ends every connection.
  ~Server();

  // Returns when `signals` can be read.
  void Run(const Listener& listener, const Descriptor& signals);

 private:
  // On the main thread. Accept is false if the system is short of what a client needs.
  bool Accept(const Listener& listener);
  void Tick();

  // On a client's thread.
  void ServeClient(Client& client);
  void Converse(Client& client, SocketTransport& transport, Channel& channel);
  CancelKey Admit(Client& client);
  void Cancel(CancelKey key);

  std::vector<std::string> OptionsOf(const std::string& name, std::vector<std::string> own) const;
  size_t Count(Client::State state) const {
    return std::ranges::count(clients_, state, &Client::state);
  }

  const Options& options_;
  const LoginRules& rules_;
  Database& database_;
  std::mutex mutex_;
  std::list<Client> clients_;  // The oldest first. Only the main thread adds and removes.
  uint32_t admissions_ = 0;
};

Server::Server(const Options& options, const LoginRules& rules, Database& database)
    : options_(options), rules_(rules), database_(database) {
  for (const auto& [name, user] : rules.users.all()) {
    try {
      database.Connect(OptionsOf(name, user.options));
    } catch (const Error& error) {
      throw Error(error.code(), user.origin + ": " + error.what());
    }
  }
}

Server::~Server() {
  const Time deadline = Watch::Clock::now() + kFarewell;
  for (Client& client : clients_) {
    client.watch.Stop();
    client.watch.Cancel();
    shutdown(client.socket.number(), SHUT_RD);
  }
  for (Tick(); !clients_.empty(); Tick()) {
    for (Client& client : clients_) client.watch.set_deadline(deadline);
    std::this_thread::sleep_for(kTick / 10);
  }
}

void Server::Run(const Listener& listener, const Descriptor& signals) {
  std::array<pollfd, 2> events = {
      {{signals.number(), POLLIN, 0}, {listener.descriptor(), POLLIN, 0}}};
  for (Time last_tick; events[0].revents == 0;) {
    poll(events.data(), events.size(), clients_.empty() ? -1 : static_cast<int>(kTick.count()));
    if (events[1].revents != 0 && !Accept(listener)) std::this_thread::sleep_for(kTick);
    if (const Time now = Watch::Clock::now(); now - last_tick >= kTick / 2) {
      Tick();
      last_tick = now;
    }
  }
}

bool Server::Accept(const Listener& listener) {
  Address peer;
  std::optional<Descriptor> socket = listener.Accept(peer);
  const bool is_short = !socket && (errno == EMFILE || errno == ENFILE || errno == ENOMEM);
  const std::lock_guard lock(mutex_);
  if (is_short || Count(Client::State::kLoggingIn) >= kMaxLogins) {
    const auto oldest = std::ranges::find(clients_, Client::State::kLoggingIn, &Client::state);
    if (oldest != clients_.end()) {
      oldest->state = Client::State::kEvicted;
      oldest->CutOff();
    }
  }
  if (!socket) return !is_short;
  Client& client =
      clients_.emplace_back(*std::move(socket), peer, DurationOf(options_.stall_timeout));
  client.watch.set_deadline(Watch::Clock::now() + DurationOf(options_.login_timeout));
  try {
    client.thread = std::thread([this, &client] { ServeClient(client); });
    return true;
  } catch (const std::system_error& error) {
    Log(peer.ToString() + ": cannot start a thread: " + error.what());
    clients_.pop_back();
    return false;
  }
}

void Server::Tick() {
  std::list<Client> done;
  {
    const std::lock_guard lock(mutex_);
    for (auto next = clients_.begin(); next != clients_.end();) {
      const auto client = next++;
      if (client->state == Client::State::kDone) done.splice(done.end(), clients_, client);
    }
  }
  for (Client& client : done) client.thread.join();

  std::vector<pollfd> hangups;
  for (const Client& client : clients_) hangups.push_back({client.socket.number(), POLLRDHUP, 0});
  poll(hangups.data(), hangups.size(), 0);
  const Time now = Watch::Clock::now();
  auto hangup = hangups.begin();
  for (Client& client : clients_) {
    if (client.watch.IsOverdue(now) && !std::exchange(client.has_timed_out, true)) {
      Log(client.peer.ToString() + ": timed out");
      client.CutOff();
    }
    if ((hangup++)->revents != 0) client.watch.Cancel();
    client.watch.Tick(now);
  }
}

void Server::ServeClient(Client& client) {
  try {
    SocketTransport transport(client.socket.number());
    Channel channel(transport, client.watch);
    try {
      Converse(client, transport, channel);
    } catch (const Disconnected&) {
      // At a shutdown only reading has ended, so it can still be told why.
    } catch (const Error& error) {
      Log(client.peer.ToString() + ": " + error.what());
      channel.Report("FATAL", error);
    }
    if (client.watch.is_stopping()) {
      channel.Report("FATAL", FatalError(kAdminShutdown, "the server is shutting down"));
    }
    channel.Flush();
    // The goodbye of TLS is a write too.
    client.watch.set_deadline(Watch::Clock::now() + kFarewell);
  } catch (const Disconnected&) {
    // It did not wait for its last message.
  } catch (const std::exception& error) {
    Log(client.peer.ToString() + ": " + error.what());
  }
  const std::lock_guard lock(mutex_);
  client.state = Client::State::kDone;
  shutdown(client.socket.number(), SHUT_WR);
}

void Server::Converse(Client& client, SocketTransport& transport, Channel& channel) {
  std::variant<LoggedIn, CancelKey> outcome = LogIn(rules_, transport, channel);
  if (const auto* key = std::get_if<CancelKey>(&outcome)) return Cancel(*key);
  auto& user = std::get<LoggedIn>(outcome);
  const CancelKey key = Admit(client);
  const std::vector<std::string> options = OptionsOf(user.name, std::move(user.options));
  Session session(database_.Connect(options), options, user.parameters, channel, client.watch);
  channel.Begin('K').Integer(key.process).Integer(key.secret).End();
  session.Serve();
}

CancelKey Server::Admit(Client& client) {
  const std::string secret = RandomBytes(sizeof(CancelKey::secret));
  const std::lock_guard lock(mutex_);
  if (Count(Client::State::kAdmitted) >= options_.max_connections) {
    throw FatalError(
        kTooManyConnections,
        "the server has its limit of " + std::to_string(options_.max_connections) + " connections");
  }
  client.state = Client::State::kAdmitted;
  client.watch.set_deadline(Watch::kNever);
  client.key = {admissions_++ % INT32_MAX + 1,
                FieldReader(secret, FieldReader::Kind::kValue).Integer<uint32_t>()};
  return client.key;
}

void Server::Cancel(CancelKey key) {
  const std::lock_guard lock(mutex_);
  for (Client& client : clients_) {
    if (client.key == key) client.watch.Cancel();
  }
}

// The server's own come last, so that a users file cannot undo them.
std::vector<std::string> Server::OptionsOf(const std::string& name,
                                           std::vector<std::string> own) const {
  own.insert(own.end(), {"pg_user=" + name, "file_access=false"});
  if (!options_.writable) own.emplace_back("read_only=true");
  return own;
}

LoginRules RulesOf(const Options& options, const Address& address) {
  LoginRules rules = {.requires_tls = !address.is_loopback()};
  if (!options.password.empty()) {
    rules.users.Add("quern", {Verifier::OfPassword(options.password), {}, "QUERN_PASSWORD"});
  }
  if (!options.users_path.empty()) {
    std::ifstream file(options.users_path);
    rules.users.Read(file, options.users_path);
  }
  if (rules.users.all().empty()) {
    throw Error(ErrorCode::kInvalid,
                "nobody could log in; set QUERN_PASSWORD, or give --users a file with a user");
  }
  if (!options.certificate_path.empty()) {
    rules.tls.emplace(options.certificate_path, options.key_path);
  } else if (rules.requires_tls) {
    throw Error(ErrorCode::kInvalid, address.ToString() +
                                         " is not a loopback address, so it needs TLS; give "
                                         "--tls-cert and --tls-key");
  }
  return rules;
}

// From now on, they reach the process only through the descriptor.
Descriptor CatchStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  Descriptor descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
  if (descriptor.number() < 0) throw std::system_error(errno, std::generic_category(), "signalfd");
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return descriptor;
}

// The usual soft limit of 1,024 is for programs that use select().
void RaiseLimitOfDescriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void Serve(const Options& options, const std::function<Database()>& open) {
  const Address address = Address::Resolve(options.listen);
  const LoginRules rules = RulesOf(options, address);
  RaiseLimitOfDescriptors();
  std::signal(SIGPIPE, SIG_IGN);
  const Descriptor signals = CatchStopSignals();
  Database database = open();
  {
    Server server(options, rules, database);
    const Listener listener(address);
    Log("listening on " + listener.address().ToString() + (options.writable ? "" : ", read-only"));
    server.Run(listener, signals);
  }
  database.Close();
}

std::string VerifierOf(std::string_view password) {
  return Verifier::OfPassword(password).ToString();
}

}  // namespace quern::server
