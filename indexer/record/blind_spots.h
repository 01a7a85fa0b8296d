// What a finished session may have missed, as caveats. Their strings live in the session.
#pragma once

#include "indexer/record/recording.h"
#include "indexer/record/session.h"

// Processes that could have run any object unseen. Programs that escaped join the targets.
void blind_spots_of_processes(struct session *session, caveat_list *caveats);

// Appends those of one target, and gives whether it has none.
bool blind_spots_of_target(struct session *session, const struct target *target,
                           caveat_list *caveats);
