// Guesses which functions are signal handlers, erring towards too many: those that are named, in
// code or in nearby data, by a function that installs handlers or by one of its callers.
#pragma once

#include "indexer/binary/code/function_reader.h"

// Flags them in the reader's map. Needs the finished call graph in `tables`.
void signal_handlers_flag(struct function_reader *reader, const struct index_tables *tables);
