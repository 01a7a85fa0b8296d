// What the C, C++ and OpenMP runtimes' functions are known to do.
#pragma once

// Bits of enum target_flag.
unsigned known_name_flags(const char *symbol);
