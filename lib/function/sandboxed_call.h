// Calling functions for a statement that runs in a Sandbox.
#pragma once

#include "function/expr.h"

namespace quern::internal {

// Scans and dictionaries compute an expression once for each distinct value, including values of
// rows that a policy hides, and ignore its failures there. In a sandbox they do so only if it is
// leakproof: nothing but its result, and so neither the host nor much time or memory, depends on
// the value that it is given.
bool IsLeakproof(const Expr& expr);
// The same for one call, whatever its arguments are computed from.
bool IsLeakproofCall(const Expr& call);

// Calls the kernel on few enough bytes at a time to keep the statement's deadline, and counts a
// result of long values against its sandbox.
Vector CallInSandbox(const Expr& call, std::span<const Vector> args, size_t rows,
                     const Context& context);

// Throws kLimit if the values would not fit in memory with a copy for each row that shares one, as
// whoever takes them may make.
void CheckCopyFits(const Vector& values, const Context& context);

// Counts a long constant that has been computed, which the plan will hold, against the sandbox.
void CountConstant(const Datum& value, Sandbox& sandbox);

// The bytes of the strings of all rows. A value that many rows share counts for each.
size_t StringBytes(const Vector& values);
size_t StringBytes(const Batch& batch);

}  // namespace quern::internal
