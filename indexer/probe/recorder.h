// The library's side of the talk with the recorder. It keeps no descriptor open, since the
// program may close or count them.
#pragma once

#include "indexer/probe/protocol.h"

extern uint32_t this_process; // the recorder's number for it; NONE until the first reply

// Maps the board and gives back this process's exec slot. False if the recording is over.
bool recorder_join(const char *directory);

// Waits for the reply, which may take as long as indexing the object does.
bool recorder_ask(const struct request *request, struct reply *reply);

// Maps an object's plan, near its image at `bias` if the sleds need that. NULL on failure.
struct plan *recorder_map_plan(uint32_t object, uintptr_t bias);
