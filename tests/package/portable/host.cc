// A host with its own C++ runtime, operator new and Abseil, none of which are the library's.
#include <absl/time/time.h>

#include <cassert>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <quern/quern.hpp>
#include <stdexcept>

// Offset, so that freeing memory with the wrong operator delete crashes.
constexpr size_t kOffset = alignof(std::max_align_t);
void* operator new(size_t bytes) {
  return static_cast<char*>(std::calloc(bytes + kOffset, 1)) + kOffset;
}
void operator delete(void* memory) noexcept {
  if (memory != nullptr) std::free(static_cast<char*>(memory) - kOffset);
}

namespace {

struct CountsExceptions {
  ~CountsExceptions() { count = std::uncaught_exceptions(); }
  int& count;
};

void CatchesTheLibrarysException(quern::Connection& connection) {
  int while_unwinding = 0;
  try {
    const CountsExceptions counter{while_unwinding};
    connection.Query("SELEC 1");
  } catch (const quern::Error& error) {
    assert(error.code() == quern::ErrorCode::kSyntax);
  }
  assert(while_unwinding == 1 && std::uncaught_exceptions() == 0);
}

void ThrowsThroughTheLibrary(quern::Database& database, quern::Connection& connection) {
  database.Register(quern::ScalarFunction{
      .name = "refuse",
      .parameters = {quern::TypeId::kDouble},
      .result = quern::TypeId::kDouble,
      .compute = [](quern::Result, quern::Output&) { throw std::range_error("not today"); }});
  std::string message;
  try {
    connection.Query("SELECT refuse(1)");
  } catch (const std::exception& error) {
    message = error.what();
  }
  assert(message.find("not today") != std::string::npos && std::uncaught_exceptions() == 0);
}

void AgreesWithItsOwnAbseil(quern::Connection& connection) {
  absl::TimeZone zone;
  assert(absl::LoadTimeZone("Asia/Kolkata", &zone));
  const quern::Result result =
      connection.Query("SELECT TIMESTAMPTZ '1970-01-01 00:00:00+00' AT TIME ZONE 'Asia/Kolkata'");
  assert(result.ToString() == absl::FormatTime("%F %T\n", absl::UnixEpoch(), zone));
}

}  // namespace

// With an argument, the host is the first to throw, and otherwise the library is.
int main(int argc, char** /*argv*/) {
  quern::Database database(":memory:");
  quern::Connection connection = database.Connect();
  if (argc > 1) ThrowsThroughTheLibrary(database, connection);
  CatchesTheLibrarysException(connection);
  AgreesWithItsOwnAbseil(connection);
}
