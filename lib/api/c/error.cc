#include "api/c/error.h"

#include <memory>
#include <new>
#include <string>

struct quern_error {
  quern_code code;
  const char* message;
  const char* sqlstate;
  int64_t offset = -1;
  const std::string* owned_message = nullptr;
};

namespace quern::internal {
namespace {

static_assert(static_cast<int>(ErrorCode::kInternal) == QUERN_INTERNAL);

// Reporting that memory ran out must not need any.
constexpr quern_error kOutOfMemory = {QUERN_LIMIT, "the process is out of memory", "53200"};

quern_error* NewError(const Error& error) {
  auto message = std::make_unique<std::string>(error.what());
  const int64_t offset = error.offset() ? static_cast<int64_t>(*error.offset()) : -1;
  return new quern_error{static_cast<quern_code>(error.code()), message->c_str(), error.sqlstate(),
                         offset, message.release()};
}

quern_error* TranslateCurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return NewError(error);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return NewError(Error(ErrorCode::kInternal, error.what()));
  }
}

}  // namespace

void ThrowIfError(quern_error* error) {
  if (error == nullptr) return;
  const std::unique_ptr<quern_error, void (*)(quern_error*)> owner(error, quern_error_free);
  throw Error(static_cast<ErrorCode>(quern_error_code(error)), quern_error_message(error));
}

quern_error* CurrentError() noexcept {
  try {
    return TranslateCurrentError();
  } catch (const std::bad_alloc&) {
    return const_cast<quern_error*>(&kOutOfMemory);
  }
}

}  // namespace quern::internal

quern_code quern_error_code(const quern_error* error) { return error->code; }

const char* quern_error_message(const quern_error* error) { return error->message; }

const char* quern_error_sqlstate(const quern_error* error) { return error->sqlstate; }

int64_t quern_error_offset(const quern_error* error) { return error->offset; }

quern_error* quern_error_new(quern_code code, const char* message) {
  return quern::internal::Catching([&] {
    const bool is_code = code >= QUERN_SYNTAX && code <= QUERN_INTERNAL;
    throw quern::Error(static_cast<quern::ErrorCode>(is_code ? code : QUERN_INVALID),
                       quern::internal::Given(message, "message"));
  });
}

void quern_error_free(quern_error* error) {
  if (error == nullptr || error->owned_message == nullptr) return;
  delete error->owned_message;
  delete error;
}
