#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Whether a process could notice the memory of machine/stubs.h, or be harmed by mapping it.
bool stubs_would_disturb(pid_t process);
