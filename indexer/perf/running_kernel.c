#include "indexer/perf/running_kernel.h"

#include "db/base/text.h"
#include "indexer/run/sample_files.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct build_id running_build_id(void)
{
	struct build_id id = { 0 };
	uint8_t bytes[4096];
	SCOPED(close_descriptor) int descriptor = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	ssize_t size = descriptor < 0 ? 0 : read(descriptor, bytes, sizeof bytes);
	struct cursor notes = cursor_over(bytes, size < 0 ? 0 : (size_t)size);
	while (cursor_left(&notes) && !id.size) {
		uint64_t name_size = cursor_u32(&notes), value_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const uint8_t *name = cursor_bytes(&notes, (name_size + 3) / 4 * 4);
		const uint8_t *value = cursor_bytes(&notes, (value_size + 3) / 4 * 4);
		if (name && value && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
		    !memcmp(name, ELF_NOTE_GNU, name_size) && value_size <= sizeof id.bytes) {
			memcpy(id.bytes, value, value_size);
			id.size = (uint8_t)value_size;
		}
	}
	return id;
}

bool kernel_is_running(const struct recorded_kernel *kernel)
{
	struct build_id running = running_build_id();
	if (kernel->build_id.size && running.size)
		return build_id_was_recorded(&running, &kernel->build_id);
	struct utsname system;
	return kernel->release && !uname(&system) && !strcmp(system.release, kernel->release);
}

// A frame that needs a name, and the nearest symbol so far between the frame before it and itself.
struct wanted_name {
	uint64_t address;
	uint32_t frame;
	bool in_module;
	uint64_t symbol_address;
	size_t symbol; // in `kallsyms.symbols`
};

struct kallsyms {
	const struct recorded_kernel *kernel;
	VEC(struct wanted_name) wanted; // ascending
	bool anchored, wants_modules;
	uint64_t shift; // running less recorded addresses
	struct text symbols;
};

static void kallsyms_free(struct kallsyms *kallsyms)
{
	vec_free(&kallsyms->wanted);
	text_free(&kallsyms->symbols);
}

static int compare_wanted(const void *left, const void *right)
{
	const struct wanted_name *a = left, *b = right;
	return COMPARE(a->address, b->address);
}

// Of aliases perf keeps the last.
static void offer_symbol(struct kallsyms *kallsyms, uint64_t address, const char *name,
                         size_t length)
{
	size_t low = 0, high = kallsyms->wanted.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (kallsyms->wanted.items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == kallsyms->wanted.count || address < kallsyms->wanted.items[low].symbol_address)
		return;
	kallsyms->wanted.items[low].symbol_address = address;
	kallsyms->wanted.items[low].symbol = kallsyms->symbols.length;
	text_add_bytes(&kallsyms->symbols, name, length);
	text_add_char(&kallsyms->symbols, 0);
}

// "ffffffff81000000 T _text", or with "\t[module]". False when no later line can matter.
static bool read_symbol(struct kallsyms *kallsyms, const char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	if (strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
		return true;
	if (!address)
		return false; // kernel.kptr_restrict hides them
	const char *name = rest + 3, *anchor = kallsyms->kernel->anchor;
	size_t length = strcspn(name, "\t\n");
	if (!kallsyms->anchored && !strncmp(anchor, name, length) && !anchor[length]) {
		kallsyms->anchored = true;
		kallsyms->shift = address - kallsyms->kernel->anchor_address;
	}
	if (!kallsyms->anchored)
		return true;
	// After another boot, modules are anywhere.
	if (name[length] == '\t' && kallsyms->shift)
		return false;
	offer_symbol(kallsyms, address - kallsyms->shift, name, length);
	// The kernel's own symbols come first, in order, and it is slow to print them.
	return kallsyms->wants_modules ||
	       address - kallsyms->shift <= VEC_LAST(&kallsyms->wanted).address;
}

static void read_kallsyms(struct kallsyms *kallsyms)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	if (!file)
		return;
	char buffer[16 << 10];
	setvbuf(file, buffer, _IOFBF, sizeof buffer);
	SCOPED(free_string) char *line = NULL;
	size_t capacity = 0;
	while (getline(&line, &capacity, file) > 0 && read_symbol(kallsyms, line))
		continue;
	fclose(file);
}

void kernel_name_frames(const struct recorded_kernel *kernel, struct sample_stream *stream)
{
	SCOPED(kallsyms_free) struct kallsyms kallsyms = { kernel };
	for (uint32_t row = 0; row < stream->frames.count; row++) {
		const struct sample_frame *frame = &stream->frames.items[row];
		if (frame->object == NONE || !stream->objects.items[frame->object].is_kernel)
			continue;
		bool in_module =
		        strcmp(stream->objects.items[frame->object].path, KERNEL_OBJECT) != 0;
		kallsyms.wants_modules |= in_module;
		VEC_PUSH(&kallsyms.wanted,
		         (struct wanted_name){ frame->address - !!(frame->flags & SAMPLE_RETURN),
		                               row, in_module });
	}
	if (!kallsyms.wanted.count || !kernel->anchor_address)
		return;
	VEC_SORT(&kallsyms.wanted, compare_wanted);
	read_kallsyms(&kallsyms);
	uint32_t name = 0;
	VEC_EACH (wanted, &kallsyms.wanted) {
		if (wanted->symbol_address)
			name = string_pool_add(&stream->names,
			                       text_string(&kallsyms.symbols) + wanted->symbol);
		if (!wanted->in_module || !kallsyms.shift)
			stream->frames.items[wanted->frame].name = name;
	}
}

bool vdso_open(struct arena *arena, struct elf_file *file)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return false;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	void *copy = memcpy(arena_alloc(arena, size, 1), header, size);
	struct error *err = elf_file_open_memory(VDSO_OBJECT, copy, size, false, file);
	error_free(err);
	return !err;
}
