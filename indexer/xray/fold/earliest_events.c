#include "indexer/xray/fold/earliest_events.h"

#include "db/base/limits.h"

// How far behind other threads' events an entry may lie when its argument arrives.
enum { ARGUMENT_REACH = 1 << 16 };

void earliest_events_init(struct earliest_events *earliest, uint64_t limit)
{
	*earliest = (struct earliest_events){ .limit = LESSER(limit, (uint64_t)LIMIT_KEPT_EVENTS),
		                              .closed = !limit };
}

void earliest_events_free(struct earliest_events *earliest)
{
	vec_free(&earliest->events);
	vec_free(&earliest->payloads);
}

// The time of the event that is `rank` from the earliest, found a byte at a time. `*ties` is how
// many events of that time are among the first `rank` + 1.
static uint64_t ticks_of_rank(const struct earliest_events *earliest, size_t rank, size_t *ties)
{
	uint64_t differing = 0;
	VEC_EACH (event, &earliest->events)
		differing |= event->ticks ^ earliest->events.items[0].ticks;
	uint64_t found = 0, known = 0;
	for (int shift = 56; shift >= 0; shift -= 8) {
		uint64_t byte = earliest->events.items[0].ticks >> shift & 0xff;
		if (differing >> shift) {
			size_t counts[256] = { 0 };
			VEC_EACH (event, &earliest->events)
				counts[event->ticks >> shift & 0xff] +=
				        (event->ticks & known) == found;
			for (byte = 0; rank >= counts[byte]; byte++)
				rank -= counts[byte];
		}
		found |= byte << shift;
		known |= UINT64_C(0xff) << shift;
	}
	*ties = rank + 1;
	return found;
}

// Drops the payloads of events that are gone, and puts the rest in the order of their events.
static void repack_payloads(struct earliest_events *earliest)
{
	if (!earliest->payloads.count)
		return;
	vec_u8 packed = { 0 };
	VEC_EACH (event, &earliest->events) {
		uint32_t first = (uint32_t)packed.count;
		VEC_APPEND(&packed, earliest->payloads.items + event->payload.first,
		           event->payload.count);
		event->payload.first = first;
	}
	vec_free(&earliest->payloads);
	earliest->payloads = packed;
}

static bool is_in_order(const struct earliest_events *earliest)
{
	for (size_t i = 1; i < earliest->events.count; i++)
		if (earliest->events.items[i - 1].ticks > earliest->events.items[i].ticks)
			return false;
	return true;
}

static void drop_latest(struct earliest_events *earliest)
{
	size_t ties, kept = 0;
	earliest->cutoff = ticks_of_rank(earliest, earliest->limit - 1, &ties);
	VEC_EACH (event, &earliest->events) {
		bool tied = event->ticks == earliest->cutoff && ties;
		ties -= tied;
		if (tied || event->ticks < earliest->cutoff)
			earliest->events.items[kept++] = *event;
	}
	earliest->events.count = kept;
}

static void trim(struct earliest_events *earliest)
{
	if (earliest->events.count <= earliest->limit)
		return;
	earliest->closed = true;
	if (is_in_order(earliest)) {
		earliest->events.count = earliest->limit;
		earliest->cutoff = VEC_LAST(&earliest->events).ticks;
	} else {
		drop_latest(earliest);
	}
	repack_payloads(earliest);
}

// Lowers the limit until `size` more bytes of payload fit. False if the new event is now too late.
static bool make_room(struct earliest_events *earliest, uint64_t ticks, uint32_t size)
{
	while (earliest->payloads.count + size > LIMIT_KEPT_PAYLOAD_BYTES &&
	       earliest->events.count > 1) {
		earliest->limit = LESSER(earliest->limit, earliest->events.count / 2);
		trim(earliest);
	}
	return earliest_events_want(earliest, ticks);
}

void earliest_events_add(struct earliest_events *earliest, struct event event, const uint8_t *data,
                         uint32_t size)
{
	if (size && !make_room(earliest, event.ticks, size))
		return;
	event.payload = (struct span){ (uint32_t)earliest->payloads.count, size };
	VEC_APPEND(&earliest->payloads, data, size);
	VEC_PUSH(&earliest->events, event);
	// The slack pays for each trim, even if the stream runs backwards.
	if (earliest->events.count > earliest->limit + earliest->limit / 4)
		trim(earliest);
}

void earliest_events_add_argument(struct earliest_events *earliest, uint32_t thread, uint64_t ticks,
                                  uint64_t argument)
{
	if ((earliest->closed && ticks > earliest->cutoff) ||
	    earliest->payloads.count >= LIMIT_KEPT_PAYLOAD_BYTES)
		return;
	size_t count = earliest->events.count;
	for (size_t back = 1; back <= LESSER(count, (size_t)ARGUMENT_REACH); back++) {
		struct event *event = &earliest->events.items[count - back];
		if (event->thread != thread)
			continue;
		struct span *span = &event->payload;
		if (event->ticks != ticks || event->kind != EVENT_ENTER)
			return;
		if (span->first + span->count != earliest->payloads.count) {
			uint32_t moved = (uint32_t)earliest->payloads.count;
			VEC_RESERVE(&earliest->payloads, span->count);
			VEC_APPEND(&earliest->payloads, earliest->payloads.items + span->first,
			           span->count);
			span->first = moved;
		}
		VEC_APPEND(&earliest->payloads, (const uint8_t *)&argument, sizeof argument);
		span->count += sizeof argument;
		return;
	}
}

static int compare_ticks(const void *left, const void *right)
{
	return COMPARE(((const struct event *)left)->ticks, ((const struct event *)right)->ticks);
}

void earliest_events_finish(struct earliest_events *earliest, struct run_tables *tables)
{
	trim(earliest);
	sort_stably(earliest->events.items, earliest->events.count, sizeof(struct event),
	            compare_ticks);
	repack_payloads(earliest);
	memcpy(&tables->events, &earliest->events, sizeof tables->events);
	memcpy(&tables->payloads, &earliest->payloads, sizeof tables->payloads);
	*earliest = (struct earliest_events){ 0 };
}
