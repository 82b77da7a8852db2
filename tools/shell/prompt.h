// The shell at a terminal: line editing, history, completion and Ctrl-C.
#pragma once

#include "shell.h"

namespace quern::shell {

// Returns when the user leaves. Errors are reported, and do not end it.
void RunPrompt(Shell& shell, Connection& connection);

}  // namespace quern::shell
