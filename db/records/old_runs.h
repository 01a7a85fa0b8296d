// What today's rules make of the runs that earlier releases stored.
#pragma once

#include "db/records/entries.h"

// Brings the entry of a run of analysis 0 in line. It can be repeated.
void run_entry_upgrade(struct run_entry *run);

// Takes back `complete`, with a caveat. Analysis 0 gave it to any run in which it noticed no loss.
void run_withdraw_completeness(struct run_entry *run);
