#include "indexer/record/kernel/watch.h"

#include "db/base/note.h"
#include "db/records/ticks.h"
#include "db/system/clock.h"
#include "indexer/record/kernel/bpf.h"
#include "indexer/record/kernel/watch_paths.h"
#include "indexer/record/kernel/watched_file.h"
#include "indexer/record/session/session.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// How often the names are looked up, and how often directories and plans are read again.
#define TICK_NS INT64_C(250000000)
#define SEARCH_NS INT64_C(2000000000)

struct watcher {
	const struct watch_options *options;
	struct watch_paths paths;
	VEC(struct watched_file *) files;
	sigset_t signals;
};

static void watcher_free(struct watcher *watcher)
{
	VEC_EACH (file, &watcher->files) {
		watched_file_close(*file);
		free(*file);
	}
	vec_free(&watcher->files);
	watch_paths_free(&watcher->paths);
}

// The service matters more than the watch, and a full disk may be emptied, so we go on.
static void warn_of(struct error *err)
{
	if (err)
		warning("%s", err->text);
	if (err && err->hint)
		remark("%s", err->hint);
	error_free(err);
}

static struct watched_file *file_with_inode(const struct watcher *watcher,
                                            const struct file_stamp *stamp)
{
	VEC_EACH (file, &watcher->files)
		if ((*file)->stamp.device == stamp->device && (*file)->stamp.inode == stamp->inode)
			return *file;
	return NULL;
}

static struct error *add_file(struct watcher *watcher, int descriptor, const char *name,
                              enum obstacle *obstacle)
{
	*obstacle = OBSTACLE_LASTING;
	if (descriptor < 0)
		return error_errno(ERR_INPUT, "%s", name);
	struct file_stamp stamp;
	if (file_stamp_of(descriptor, &stamp) && file_with_inode(watcher, &stamp)) {
		close(descriptor);
		return NULL;
	}
	struct watched_file *file = xmalloc(sizeof *file);
	struct error *err = watched_file_open(watcher->options, descriptor, name, file, obstacle);
	if (err) {
		watched_file_close(file);
		free(file);
		return error_wrap(err, "cannot watch %s", name);
	}
	file->is_current = true;
	VEC_PUSH(&watcher->files, file);
	return NULL;
}

static void drop_file(struct watcher *watcher, size_t row)
{
	watched_file_close(watcher->files.items[row]);
	free(watcher->files.items[row]);
	watcher->files.items[row] = watcher->files.items[--watcher->files.count];
}

static struct error *arm_file(struct watched_file *file)
{
	return error_wrap(watched_file_arm(file), "cannot watch %s", file->name);
}

// The run is stored first, so that whoever waits for this line can query it.
static struct error *announce_file(const struct watcher *watcher, struct watched_file *file)
{
	TRY(watched_file_save(watcher->options, file, false));
	size_t running = file->window.early_count;
	remark("watching %s: %zu probes, %zu process%s already running", file->name,
	       file->plan.probes.count, running, running == 1 ? "" : "es");
	return NULL;
}

// Every file is examined before any gets a probe, so that a refusal has touched nothing.
static struct error *start(struct watcher *watcher)
{
	VEC_EACH (path, &watcher->paths.list) {
		enum obstacle obstacle;
		int descriptor = path->running >= 0 ? path->running : watch_path_open(path);
		path->running = -1;
		struct error *err = add_file(watcher, descriptor, path->shown, &obstacle);
		if (err && path->named)
			return err;
		if (err)
			watch_path_stamp(path, &path->refused);
		path->awaits_plan = err && obstacle == OBSTACLE_NO_PLAN;
		warn_of(err);
	}
	if (!watcher->files.count)
		return error_hint(error_new(ERR_INPUT, "there is nothing to watch"),
		                  "Name a program or a library, or a directory that has one.");
	VEC_EACH (file, &watcher->files) {
		TRY(arm_file(*file));
		TRY(announce_file(watcher, *file));
	}
	return NULL;
}

// A new release, as a rule. Its window begins only once its probes are in place.
static void meet_file(struct watcher *watcher, struct watch_path *path,
                      const struct file_stamp *stamp, bool searching)
{
	bool known = !memcmp(stamp, &path->refused, sizeof *stamp);
	if (known && !(path->awaits_plan && searching))
		return;
	enum obstacle obstacle;
	size_t row = watcher->files.count;
	struct error *err = add_file(watcher, watch_path_open(path), path->shown, &obstacle);
	if (!err && watcher->files.count > row) {
		err = arm_file(watcher->files.items[row]);
		if (err)
			drop_file(watcher, row);
		else
			warn_of(announce_file(watcher, watcher->files.items[row]));
	}
	if (err && obstacle != OBSTACLE_WRITER) {
		path->refused = *stamp;
		path->awaits_plan = obstacle == OBSTACLE_NO_PLAN;
	}
	(known || obstacle == OBSTACLE_WRITER ? error_free : warn_of)(err);
}

static void follow_names(struct watcher *watcher, bool searching)
{
	if (searching)
		watch_paths_refresh(&watcher->paths);
	VEC_EACH (file, &watcher->files)
		(*file)->is_current = false;
	VEC_EACH (path, &watcher->paths.list) {
		struct file_stamp stamp;
		if (!watch_path_stamp(path, &stamp))
			continue;
		struct watched_file *file = file_with_inode(watcher, &stamp);
		if (file)
			file->is_current = true;
		else
			meet_file(watcher, path, &stamp, searching);
	}
}

static void tend_files(struct watcher *watcher, bool saving)
{
	const struct watch_options *options = watcher->options;
	for (size_t row = watcher->files.count; row--;) {
		struct watched_file *file = watcher->files.items[row];
		if (!watched_file_update(file)) {
			warn_of(watched_file_save(options, file, true));
			drop_file(watcher, row);
		} else if (clock_steady() - file->renewed_at >= options->renew) {
			file->renewed_at = clock_steady();
			warn_of(watched_file_renew(options, file));
		} else if (saving) {
			warn_of(watched_file_save(options, file, false));
		}
	}
}

// They are all that a watched program pays for.
static void report_traps(const struct watcher *watcher)
{
	VEC_EACH (file, &watcher->files)
		remark("traps in this run of %s: %" PRIu64, (*file)->name,
		       uprobes_traps((*file)->uprobes));
}

// Returns the signal that came first, or 0.
static int sleep_until(const struct watcher *watcher, int64_t deadline)
{
	int64_t now = clock_steady(), left = GREATER(deadline - now, 0);
	struct timespec timeout = { left / (int64_t)NS_PER_SECOND, left % (int64_t)NS_PER_SECOND };
	int signal = sigtimedwait(&watcher->signals, NULL, &timeout);
	return signal < 0 ? 0 : signal;
}

static void keep_watch(struct watcher *watcher)
{
	const struct watch_options *options = watcher->options;
	int64_t now = clock_steady(), next_save = now + options->every, next_search = now;
	int64_t end = options->duration ? now + options->duration : INT64_MAX;
	for (;;) {
		int signal = sleep_until(watcher, LESSER(LESSER(next_save, end), now + TICK_NS));
		now = clock_steady();
		if (now >= end || (signal && signal != SIGUSR1))
			return;
		bool searching = signal || now >= next_search, saving = signal || now >= next_save;
		if (searching)
			next_search = now + SEARCH_NS;
		if (saving)
			next_save = now + options->every;
		follow_names(watcher, searching);
		tend_files(watcher, saving);
		if (signal)
			report_traps(watcher);
	}
}

static struct error *finish(struct watcher *watcher)
{
	struct error *first = NULL;
	VEC_EACH (file, &watcher->files) {
		struct error *err = watched_file_save(watcher->options, *file, true);
		if (first)
			warn_of(err);
		else
			first = err;
	}
	return first;
}

static void block_signals(sigset_t *awaited)
{
	sigemptyset(awaited);
	sigaddset(awaited, SIGINT);
	sigaddset(awaited, SIGTERM);
	sigaddset(awaited, SIGUSR1);
	struct sigaction hangup;
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(awaited, SIGHUP);
	sigset_t blocked = *awaited;
	sigaddset(&blocked, SIGIO);
	// A stopped watcher would leave in the probes that slow the service down.
	sigaddset(&blocked, SIGTSTP);
	sigaddset(&blocked, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

// For a unit of Type=notify, as sd_notify(3) describes it. A name with an "@" is an abstract one.
static void tell_systemd_ready(void)
{
	const char *name = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { AF_UNIX };
	size_t length = name ? strlen(name) : 0;
	if (!length || length > sizeof address.sun_path)
		return;
	memcpy(address.sun_path, name, length);
	if (*name == '@')
		address.sun_path[0] = 0;
	SCOPED(close_descriptor) int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (sender >= 0)
		sendto(sender, "READY=1", strlen("READY=1"), 0, (struct sockaddr *)&address,
		       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
}

struct error *watch_run(const struct watch_options *options)
{
	SCOPED(watcher_free) struct watcher watcher = { options };
	TRY(bpf_check_support());
	TRY(watch_paths_find(options, &watcher.paths));
	if (options->keep)
		TRY(keep_directory_make(options->keep));
	block_signals(&watcher.signals);
	TRY(start(&watcher));
	remark("process %d stores the run%s now on SIGUSR1, and ends on SIGTERM", getpid(),
	       plural(watcher.files.count));
	tell_systemd_ready();
	keep_watch(&watcher);
	return finish(&watcher);
}
