// Plan files, as if their checksums held. What is accepted must make a recording that is sound.
#include "indexer/record/plan/plan_file.h"
#include "indexer/record/plan/wire.h"
#include "indexer/record/recording/recording.h"
#include "tests/fuzz/target.h"

static void require_sound_recording(const struct plan *plan)
{
	SCOPED(free_pointer) uint32_t *states = xcalloc(plan->probes.count + 1, sizeof *states);
	for (uint32_t row = 0; row < plan->probes.count; row += 3)
		states[row] = row + 1;
	SCOPED(recording_free) struct recording made = recording_begin(RUN_PROBE, "fuzz");
	SCOPED(recording_free) struct recording read = { 0 };
	SCOPED(text_free) struct text bytes = { 0 };
	recording_add_object(&made, plan, states, "/fuzz");
	recording_encode(&made, &bytes);
	if (recording_decode((const uint8_t *)bytes.data, bytes.length, &read))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(text_free) struct text sealed = { 0 };
	text_add_bytes(&sealed, data, size);
	wire_seal(&sealed);
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(plan_list_free) plan_list plans = { 0 };
	struct error *err = input_open_memory(sealed.data, sealed.length, &input);
	err = err ?: plan_file_read(&input, &plans);
	for (size_t i = 0; !err && i < plans.count; i++)
		require_sound_recording(&plans.items[i]);
	error_free(err);
	return 0;
}
