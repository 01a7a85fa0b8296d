// usage: move_window RECORDING FROM TO DIRECTORY
// Saves a copy of the recording whose window lasts from FROM to TO, in seconds since 1970.
#include "db/base/limits.h"
#include "db/records/ticks.h"
#include "indexer/record/plan/wire.h"
#include "indexer/record/recording/recording.h"

static struct error *move_window(char **words)
{
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(recording_free) struct recording recording = { 0 };
	SCOPED(free_string) char *path = NULL;
	TRY(input_open(words[1], &input));
	TRY(wire_read_whole(&input, "recording", LIMIT_RECORDING_BYTES));
	TRY(recording_decode(input.data, input.available, &recording));
	recording.started_ns = strtoll(words[2], NULL, 10) * (int64_t)NS_PER_SECOND;
	recording.ended_ns = strtoll(words[3], NULL, 10) * (int64_t)NS_PER_SECOND;
	return recording_save(&recording, words[4], &path);
}

int main(int count, char **words)
{
	return count == 5 ? error_report(move_window(words)) : ERR_USAGE;
}
