#include "indexer/record/kernel/uprobes.h"

#include "db/system/clock.h"
#include "indexer/record/kernel/held_link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	// Replacing a link of this size takes about a millisecond. Larger files get larger links,
	// as each has a thread.
	PROBES_PER_LINK = 256,
	MOST_LINKS = 512,
	// Beside running processes, arming rests so that they keep nine tenths of their time.
	// Placing a probe interrupts them for about as long as it takes, and a trap for up to 4
	// microseconds.
	REST_PER_PLACING = 3, // times as long as that took
	REST_PER_TRAP_US = 40,
	MOST_REST_US = 1000000, // after one link
};

// A guard traps for as long as its branch goes the other way. Those that are busy are given up when
// together they exceed this rate, which is some thousandths of a core, by this much.
enum {
	GUARD_TRAPS_A_SECOND = 1000,
	GUARD_TRAPS_IN_HAND = 200000,
};

enum placing { PLACING_OUT, PLACING_IN, PLACING_IMPOSSIBLE };

// Here guards count as probes, from `first_guard` on. The counter has a time for each other probe
// and flags for each guard, then a count for each link, then both for the start.
struct uprobes {
	int file;
	bool leased;
	const uint64_t *sites;
	const struct guard *guards;
	uint32_t first_guard, probe_count, link_count, link_size;
	uint64_t start_site;
	struct hit_counter counter;
	struct link_group group;
	int signals;
	pthread_t tender;
	bool has_tender, counts_starts;
	atomic_bool closing;
	_Atomic int64_t withdrawn_at;

	pthread_mutex_t lock; // over the rest
	struct held_link **links, *start_link;
	uint8_t *placings;         // enum placing, for each probe
	uint64_t earlier_traps;    // those that the counts no longer show
	int64_t guards_paid_until; // on the steady clock
};

static uint32_t count_word(const struct uprobes *uprobes, uint32_t link)
{
	return uprobes->probe_count + link;
}

static const struct guard *guard_of(const struct uprobes *uprobes, uint32_t probe)
{
	return probe < uprobes->first_guard ? NULL : &uprobes->guards[probe - uprobes->first_guard];
}

static bool shows_hit(const struct uprobes *uprobes, uint32_t probe, uint64_t word)
{
	const struct guard *guard = guard_of(uprobes, probe);
	return guard ? word & guard->conditions : word;
}

// NULL, with errno 0, for no probes.
static struct held_link *link_probes(struct uprobes *uprobes, uint32_t link, const uint32_t *probes,
                                     size_t count)
{
	SCOPED(free_pointer) uint64_t *offsets = xmalloc_array(2 * count, sizeof *offsets);
	uint64_t *cookies = offsets + count;
	for (size_t i = 0; i < count; i++) {
		offsets[i] = uprobes->sites[probes[i]];
		cookies[i] = (guard_of(uprobes, probes[i]) ? flags_cookie : hit_cookie)(
		        probes[i], count_word(uprobes, link));
	}
	errno = 0;
	return count ? held_link_open(&uprobes->group, offsets, cookies, (uint32_t)count) : NULL;
}

// The kernel refuses a whole link for one instruction, and does not say which.
static void sift(struct uprobes *uprobes, uint32_t link, const uint32_t *probes, size_t count)
{
	struct held_link *trial = link_probes(uprobes, link, probes, count);
	if (trial) {
		held_link_close(&trial);
	} else if (count == 1) {
		uprobes->placings[*probes] = PLACING_IMPOSSIBLE;
	} else {
		sift(uprobes, link, probes, count / 2);
		sift(uprobes, link, probes + count / 2, count - count / 2);
	}
}

static struct span probes_of(const struct uprobes *uprobes, uint32_t link)
{
	uint32_t first = link * uprobes->link_size;
	return (struct span){ first, LESSER(uprobes->link_size, uprobes->probe_count - first) };
}

static bool guards_are_overdrawn(const struct uprobes *uprobes)
{
	const int64_t in_hand_ns = (int64_t)GUARD_TRAPS_IN_HAND * 1000000000 / GUARD_TRAPS_A_SECOND;
	return uprobes->guards_paid_until > clock_steady() + in_hand_ns;
}

// Lists the link's probes that should be in place. Returns whether those are the ones that are.
static bool list_silent(const struct uprobes *uprobes, uint32_t link, bool adding, vec_u32 *silent)
{
	struct span span = probes_of(uprobes, link);
	bool same = true;
	bool thrifty = guards_are_overdrawn(uprobes);
	silent->count = 0;
	for (uint32_t probe = span.first; probe < span.first + span.count; probe++) {
		bool placed = uprobes->placings[probe] == PLACING_IN;
		bool may_be = placed || (adding && uprobes->placings[probe] == PLACING_OUT);
		uint64_t word = uprobes->counter.words[probe];
		bool too_busy =
		        thrifty && guard_of(uprobes, probe) && word >> 32 >= TRAPS_PER_ALARM;
		bool wanted = may_be && !too_busy && !shows_hit(uprobes, probe, word);
		if (wanted)
			VEC_PUSH(silent, probe);
		same &= wanted == placed;
	}
	return same;
}

// Returns 0 or an errno. The old link goes even then, as it may be slowing a process down.
static int replace_link(struct uprobes *uprobes, uint32_t link, bool adding)
{
	SCOPED(vec_free) vec_u32 silent = { 0 };
	struct span span = probes_of(uprobes, link);
	uint64_t traps = atomic_exchange(&uprobes->counter.words[count_word(uprobes, link)], 0);
	uprobes->earlier_traps += traps;
	if (span.first + span.count > uprobes->first_guard && !guards_are_overdrawn(uprobes))
		uprobes->guards_paid_until = GREATER(uprobes->guards_paid_until, clock_steady()) +
		                             (int64_t)traps * (1000000000 / GUARD_TRAPS_A_SECOND);
	if (list_silent(uprobes, link, adding, &silent))
		return 0;
	struct held_link *fresh = link_probes(uprobes, link, silent.items, silent.count);
	if (!fresh && link_refused_instruction(errno)) {
		sift(uprobes, link, silent.items, silent.count);
		list_silent(uprobes, link, adding, &silent);
		fresh = link_probes(uprobes, link, silent.items, silent.count);
	}
	int cause = fresh ? 0 : errno;
	held_link_close(&uprobes->links[link]);
	uprobes->links[link] = fresh;

	for (uint32_t probe = span.first; probe < span.first + span.count; probe++)
		if (uprobes->placings[probe] == PLACING_IN)
			uprobes->placings[probe] = PLACING_OUT;
	VEC_EACH (probe, &silent)
		uprobes->placings[*probe] = cause ? PLACING_IMPOSSIBLE : PLACING_IN;
	return cause;
}

static bool replace_busiest_link(struct uprobes *uprobes)
{
	uint32_t busiest = NONE;
	uint64_t most = TRAPS_PER_ALARM - 1;
	for (uint32_t link = 0; link < uprobes->link_count; link++) {
		uint64_t traps = uprobes->counter.words[count_word(uprobes, link)];
		if (traps > most) {
			most = traps;
			busiest = link;
		}
	}
	if (busiest != NONE)
		replace_link(uprobes, busiest, false);
	return busiest != NONE;
}

static void close_links(struct uprobes *uprobes)
{
	for (uint32_t link = 0; link < uprobes->link_count; link++)
		held_link_close(&uprobes->links[link]);
	held_link_close(&uprobes->start_link);
	link_group_wait(&uprobes->group);
}

static void withdraw(struct uprobes *uprobes)
{
	pthread_mutex_lock(&uprobes->lock);
	int64_t now = clock_now();
	close_links(uprobes);
	uprobes->withdrawn_at = now;
	pthread_mutex_unlock(&uprobes->lock);
	fcntl(uprobes->file, F_SETLEASE, F_UNLCK);
}

static void *tend(void *context)
{
	struct uprobes *uprobes = context;
	fcntl(uprobes->file, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, gettid() });
	while (!uprobes->closing &&
	       (!uprobes->leased || fcntl(uprobes->file, F_GETLEASE) == F_RDLCK)) {
		hit_counter_clear_alarms(&uprobes->counter);
		pthread_mutex_lock(&uprobes->lock);
		bool busy = replace_busiest_link(uprobes);
		pthread_mutex_unlock(&uprobes->lock);
		if (busy)
			continue;
		struct pollfd events[] = { { uprobes->signals, POLLIN },
			                   { uprobes->counter.alarms, POLLIN } };
		poll(events, COUNT_OF(events), -1);
		struct signalfd_siginfo signal;
		while (read(uprobes->signals, &signal, sizeof signal) > 0)
			continue;
	}
	withdraw(uprobes);
	return NULL;
}

bool lease_take(int file)
{
	return !fcntl(file, F_SETLEASE, F_RDLCK);
}

struct error *uprobes_open(int file, bool leased, const struct sites *sites, uint64_t start_site,
                           struct uprobes **opened)
{
	struct uprobes *uprobes = *opened = xmalloc(sizeof *uprobes);
	uint32_t count = (uint32_t)sites->offsets.count;
	uint32_t link_size = GREATER((uint32_t)PROBES_PER_LINK, count / MOST_LINKS + 1);
	*uprobes = (struct uprobes){ .file = file,
		                     .leased = leased,
		                     .sites = sites->offsets.items,
		                     .guards = sites->guards.items,
		                     .first_guard = count - (uint32_t)sites->guards.count,
		                     .probe_count = count,
		                     .link_count = (count + link_size - 1) / link_size,
		                     .link_size = link_size,
		                     .start_site = start_site,
		                     .group = { &uprobes->counter, file, PTHREAD_MUTEX_INITIALIZER,
		                                PTHREAD_COND_INITIALIZER },
		                     .signals = -1,
		                     .lock = PTHREAD_MUTEX_INITIALIZER,
		                     .placings = xcalloc(count, 1) };
	uprobes->links = xcalloc(uprobes->link_count, sizeof(struct held_link *));
	for (uint32_t probe = 0; probe < count; probe++)
		if (!site_is_placed(uprobes->sites[probe]))
			uprobes->placings[probe] = PLACING_IMPOSSIBLE;
	TRY(hit_counter_open(count_word(uprobes, uprobes->link_count) + 2, &uprobes->counter));

	sigset_t wakers;
	sigemptyset(&wakers);
	sigaddset(&wakers, SIGIO);
	uprobes->signals = signalfd(-1, &wakers, SFD_NONBLOCK | SFD_CLOEXEC);
	if (uprobes->signals >= 0)
		errno = pthread_create(&uprobes->tender, NULL, tend, uprobes);
	uprobes->has_tender = uprobes->signals >= 0 && !errno;
	return uprobes->has_tender ? NULL : error_errno(ERR_SYSTEM, "cannot start a thread");
}

void uprobes_close(struct uprobes **closed)
{
	struct uprobes *uprobes = *closed;
	if (!uprobes)
		return;
	if (uprobes->has_tender) {
		uprobes->closing = true;
		pthread_kill(uprobes->tender, SIGIO);
		pthread_join(uprobes->tender, NULL);
	}
	close_descriptor(&uprobes->signals);
	hit_counter_close(&uprobes->counter);
	free(uprobes->links);
	free(uprobes->placings);
	free(uprobes);
	*closed = NULL;
}

static void link_start(struct uprobes *uprobes)
{
	uint32_t word = count_word(uprobes, uprobes->link_count);
	uint64_t cookie = hit_cookie(word + 1, word);
	pthread_mutex_lock(&uprobes->lock);
	if (!uprobes->start_link && site_is_placed(uprobes->start_site) && !uprobes->withdrawn_at)
		uprobes->start_link =
		        held_link_open(&uprobes->group, &uprobes->start_site, &cookie, 1);
	uprobes->counts_starts |= uprobes->start_link != NULL;
	pthread_mutex_unlock(&uprobes->lock);
}

uint64_t uprobes_traps(struct uprobes *uprobes)
{
	pthread_mutex_lock(&uprobes->lock);
	uint64_t traps = uprobes->earlier_traps;
	for (uint32_t link = 0; link < uprobes->link_count; link++)
		traps += uprobes->counter.words[count_word(uprobes, link)];
	pthread_mutex_unlock(&uprobes->lock);
	return traps;
}

// Rests for the placing of a link, and then for each trap that `*traps` does not count yet.
static void rest(struct uprobes *uprobes, int64_t placing_ns, uint64_t *traps)
{
	uint64_t owed_us = (uint64_t)placing_ns / 1000 * REST_PER_PLACING, left_us = MOST_REST_US;
	do {
		owed_us = LESSER(owed_us, left_us);
		usleep((useconds_t)owed_us);
		left_us -= owed_us;
		uint64_t before = *traps;
		*traps = uprobes_traps(uprobes);
		owed_us = (*traps - before) * REST_PER_TRAP_US;
	} while (left_us && owed_us >= TRAPS_PER_ALARM * REST_PER_TRAP_US);
}

static bool is_asked_to_stop(void)
{
	sigset_t pending;
	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

struct error *uprobes_arm(struct uprobes *uprobes, bool in_use)
{
	// The kernel examines an instruction only when some process maps it. Were none to, it would
	// accept a probe that it cannot place, and that probe would be silent for ever.
	struct stat status;
	void *mapping = fstat(uprobes->file, &status)
	                        ? MAP_FAILED
	                        : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE,
	                               uprobes->file, 0);
	if (mapping == MAP_FAILED)
		return error_errno(ERR_SYSTEM, "cannot map it");
	link_start(uprobes);
	int cause = 0;
	uint64_t traps = 0;
	uint32_t link = 0;
	for (; link < uprobes->link_count && !cause && !is_asked_to_stop(); link++) {
		int64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
		pthread_mutex_lock(&uprobes->lock);
		cause = uprobes->withdrawn_at ? 0 : replace_link(uprobes, link, true);
		pthread_mutex_unlock(&uprobes->lock);
		if (in_use || uprobes_traps(uprobes))
			rest(uprobes, clock_read(CLOCK_PROCESS_CPUTIME_ID) - began, &traps);
	}
	munmap(mapping, (size_t)status.st_size);
	errno = cause;
	if (cause)
		return error_errno(ERR_SYSTEM, "the kernel cannot probe it");
	if (link < uprobes->link_count)
		return error_new(ERR_SYSTEM, "stopped before all its probes were in place");
	return NULL;
}

void uprobes_forget_hits(struct uprobes *uprobes, uint32_t *states)
{
	pthread_mutex_lock(&uprobes->lock);
	for (uint32_t probe = 0; probe < uprobes->probe_count; probe++) {
		const struct guard *guard = guard_of(uprobes, probe);
		uint32_t *state = &states[guard ? guard->probe : probe];
		uint64_t word = atomic_exchange(&uprobes->counter.words[probe], 0);
		if (shows_hit(uprobes, probe, word) && !probe_was_hit(*state))
			*state = PROBE_UNRANKED;
	}
	for (uint32_t link = 0; link <= uprobes->link_count; link++)
		uprobes->counter.words[count_word(uprobes, link)] = 0;
	uprobes->earlier_traps = 0;
	pthread_mutex_unlock(&uprobes->lock);
}

struct timed_hit {
	uint64_t time;
	uint32_t probe;
};

// What its guards say of a probe: lost if it has none. Probes come in descending order, and `*end`
// is where the guards of the last began.
static uint32_t guarded_state(const struct uprobes *uprobes, uint32_t probe, uint32_t *end)
{
	bool any = false, hit = false, placed = true;
	while (*end > uprobes->first_guard && guard_of(uprobes, *end - 1)->probe == probe) {
		uint32_t guard = --*end;
		any = true;
		hit |= shows_hit(uprobes, guard, uprobes->counter.words[guard]);
		placed &= uprobes->placings[guard] == PLACING_IN;
	}
	return hit ? PROBE_UNRANKED : any && placed ? PROBE_SILENT : PROBE_LOST;
}

void uprobes_read(struct uprobes *uprobes, uint32_t *states)
{
	SCOPED(vec_free) VEC(struct timed_hit) hits = { 0 };
	pthread_mutex_lock(&uprobes->lock);
	for (uint32_t probe = uprobes->first_guard, guards_end = uprobes->probe_count; probe--;) {
		uint64_t time = uprobes->counter.words[probe];
		bool silent = uprobes->sites[probe] == SITE_BEFORE_NEXT
		                      ? states[probe + 1] == PROBE_SILENT
		                      : uprobes->placings[probe] == PLACING_IN;
		states[probe] = time ? PROBE_UNRANKED : silent ? PROBE_SILENT : PROBE_LOST;
		uint32_t guarded = guarded_state(uprobes, probe, &guards_end);
		if (guarded != PROBE_LOST)
			states[probe] = guarded;
		if (time)
			VEC_PUSH(&hits, (struct timed_hit){ time, probe });
	}
	pthread_mutex_unlock(&uprobes->lock);
	VEC_SORT(&hits, compare_u64); // by its first field
	for (uint32_t rank = 0; rank < hits.count; rank++)
		states[hits.items[rank].probe] = rank + 1;
}

struct activity uprobes_activity(struct uprobes *uprobes)
{
	bool has_hit = uprobes_traps(uprobes) != 0;
	uint64_t starts = uprobes->counter.words[count_word(uprobes, uprobes->link_count)];
	return (struct activity){ uprobes->counts_starts ? starts : has_hit, has_hit };
}

int64_t uprobes_withdrawn_at(const struct uprobes *uprobes)
{
	return uprobes->withdrawn_at;
}
