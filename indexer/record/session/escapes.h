// How far the doubt reaches when a program runs unwatched.
#pragma once

#include "indexer/record/session/session.h"

#include <sys/types.h>

// False only if it needs no library but the C library, and takes from that no way to start a
// program or to load code.
bool program_may_run_others(const char *access);

// Notes that a process is about to run that file unwatched. `why` is a clause that follows its
// name.
void escape_of_program(struct session *session, pid_t process, const char *access, const char *why);
