// The sample records of perf.data: finds the frames of each, and adds it to the stream.
#pragma once

#include "indexer/perf/decode/records.h"

// False if the record is damaged. Its bytes and the processes must stay as they are until
// samples_settle().
bool samples_take(struct record_reader *reader, uint16_t misc, struct record_body body);

// Adds the samples that were taken to the stream.
void samples_settle(struct record_reader *reader);
