#include "query/output/text/units.h"

#include "db/io/path.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct figure figure_count(uint64_t count)
{
	char reversed[sizeof(struct figure)];
	size_t length = 0;
	do {
		if (length % 4 == 3)
			reversed[length++] = ',';
		reversed[length++] = (char)('0' + count % 10);
		count /= 10;
	} while (count);
	struct figure figure = { 0 };
	for (size_t i = 0; i < length; i++)
		figure.text[i] = reversed[length - 1 - i];
	return figure;
}

// Three significant digits in the largest of `units` that fits; the first unit is exact.
static struct figure scaled(uint64_t amount, double step, const char *const *units)
{
	struct figure figure;
	double value = (double)amount;
	size_t unit = 0;
	for (; value >= 999.5 && units[unit + 1]; unit++)
		value /= step;
	int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
	return figure;
}

struct figure figure_bytes(uint64_t bytes)
{
	return scaled(bytes, 1024, (const char *const[]){ "B", "KiB", "MiB", "GiB", "TiB", NULL });
}

struct figure figure_ns(uint64_t ns)
{
	return scaled(ns, 1000, (const char *const[]){ "ns", "µs", "ms", "s", NULL });
}

struct figure figure_date(int64_t seconds)
{
	struct figure figure = { 0 };
	struct tm parts;
	if (gmtime_r(&(time_t){ seconds }, &parts))
		strftime(figure.text, sizeof figure.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
	return figure;
}

static char working_directory[PATH_MAX], parent_directory[PATH_MAX];

static void find_working_directory(void)
{
	if (!getcwd(working_directory, sizeof working_directory) || !strcmp(working_directory, "/"))
		working_directory[0] = 0;
	// That two paths are both below /home or /usr does not make them neighbours.
	const char *last = strrchr(working_directory, '/');
	if (last && last > working_directory && strchr(working_directory + 1, '/') != last)
		memcpy(parent_directory, working_directory, (size_t)(last - working_directory));
}

// Where Cargo and Go keep a package says nothing that its own name does not.
static const char *from_package(const char *path)
{
	static const struct {
		const char *marker;
		bool before_hash; // one more directory follows, which holds a hash
	} stores[] = { { "/registry/src/", true },
		       { "/cargo/registry/", false },
		       { "/git/checkouts/", false },
		       { "/pkg/mod/", false } };
	const char *library = starts_with(path, "/rustc/") ? strstr(path, "/library/") : NULL;
	if (library)
		return library + 1;
	for (size_t i = 0; i < COUNT_OF(stores); i++) {
		const char *rest = strstr(path, stores[i].marker);
		if (!rest)
			continue;
		rest += strlen(stores[i].marker);
		return stores[i].before_hash && strchr(rest, '/') ? strchr(rest, '/') + 1 : rest;
	}
	return path;
}

const char *path_for_display(const char *path)
{
	static pthread_once_t found = PTHREAD_ONCE_INIT;
	pthread_once(&found, find_working_directory);
	const char *below = path_below(path, working_directory);
	if (below)
		return below;
	const char *brief = from_package(path), *beside = path_below(path, parent_directory);
	static _Thread_local char upward[PATH_MAX];
	if (brief == path && beside && snprintf(upward, sizeof upward, "../%s", beside) < PATH_MAX)
		return upward;
	return brief;
}
