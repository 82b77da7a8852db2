// Checking what a call throws.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

#include "quern/error.hpp"

namespace quern::testing {

inline ::testing::AssertionResult FailsWith(const std::function<void()>& call, ErrorCode code,
                                            std::string_view words) {
  try {
    call();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() == code && message.find(words) != std::string_view::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure()
           << "code " << static_cast<int>(error.code()) << ": " << message;
  }
  return ::testing::AssertionFailure() << "it did not fail";
}

}  // namespace quern::testing

// The statement must throw quern::Error with this code, and these words in its message.
#define EXPECT_FAILS(statement, code, words) \
  EXPECT_TRUE(::quern::testing::FailsWith([&] { statement; }, ::quern::ErrorCode::code, words))
