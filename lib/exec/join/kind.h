// What a join gives.
#pragma once

namespace quern::internal {

enum class JoinKind {
  kInner,
  kLeft,
  kRight,
  kFull,
  kSemi,    // Left rows that have a match.
  kAnti,    // Left rows that have none.
  kSingle,  // Like kLeft, but a second match is an error: a scalar subquery.
  kMark,    // Left rows, and the BOOLEAN column `mark`: whether there is a match.
};

constexpr bool KeepsUnmatchedLeft(JoinKind kind) {
  return kind != JoinKind::kInner && kind != JoinKind::kRight && kind != JoinKind::kSemi;
}
constexpr bool KeepsAllLeft(JoinKind kind) {
  return KeepsUnmatchedLeft(kind) && kind != JoinKind::kAnti;
}
constexpr bool KeepsUnmatchedRight(JoinKind kind) {
  return kind == JoinKind::kRight || kind == JoinKind::kFull;
}
constexpr bool GivesRightColumns(JoinKind kind) {
  return kind != JoinKind::kSemi && kind != JoinKind::kAnti && kind != JoinKind::kMark;
}

}  // namespace quern::internal
