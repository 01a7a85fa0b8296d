#include "indexer/perf/decode/running_kernel.h"

#include "db/base/text.h"
#include "indexer/perf/fold/sample_files.h"
#include "indexer/perf/fold/sample_stubs.h"

#include <fcntl.h>
#include <link.h>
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

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;
	return a->address != b->address ? COMPARE(a->address, b->address)
	                                : COMPARE(a->name, b->name);
}

// The kernel's own lower-case digits, so they need no check.
static uint64_t printed_address(const char *digits)
{
	uint64_t address = 0;
	for (size_t i = 0; i < 2 * sizeof address; i++)
		address = address << 4 | (uint64_t)((digits[i] & 0xf) + 9 * (digits[i] >> 6 & 1));
	return address;
}

// "ffffffff81000000 T _text", perhaps with "\t[module]". False if addresses are hidden.
static bool add_symbol(struct kernel_symbols *symbols, const char *line, size_t length)
{
	enum { TYPE_AT = 17, NAME_AT = 19, LOWER_CASE = 0x20 };
	if (length <= NAME_AT || line[TYPE_AT - 1] != ' ' || line[TYPE_AT + 1] != ' ' ||
	    ((line[TYPE_AT] | LOWER_CASE) != 't' && (line[TYPE_AT] | LOWER_CASE) != 'w'))
		return true;
	uint64_t address = printed_address(line);
	if (!address)
		return false;
	const char *name = line + NAME_AT, *end = line + length;
	if (end[-1] == ']')
		end = memchr(name, '\t', length - NAME_AT) ?: end;
	VEC_PUSH(&symbols->list, (struct kernel_symbol){ address, symbols->names.count });
	VEC_APPEND(&symbols->names, name, (size_t)(end - name));
	VEC_PUSH(&symbols->names, 0);
	return true;
}

static struct error *read_symbol_lines(struct kernel_symbols *symbols)
{
	SCOPED(input_close) struct input input = { 0 };
	TRY(input_open("/proc/kallsyms", &input));
	input_forgo_thread(&input);
	const char *line;
	size_t length;
	do
		TRY(input_line(&input, LIMIT_NAME_BYTES, &line, &length));
	while (line && add_symbol(symbols, line, length));
	return NULL;
}

void kernel_symbols_read(struct kernel_symbols *symbols)
{
	if (symbols->were_read)
		return;
	symbols->were_read = true;
	error_free(read_symbol_lines(symbols));
	// Only those of modules come out of order.
	for (size_t i = 1; i < symbols->list.count; i++) {
		if (symbols->list.items[i].address < symbols->list.items[i - 1].address) {
			VEC_SORT(&symbols->list, compare_symbols);
			break;
		}
	}
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	vec_free(&symbols->list);
	vec_free(&symbols->names);
}

static const char *name_of(const struct kernel_symbols *symbols, const struct kernel_symbol *symbol)
{
	return (const char *)symbols->names.items + symbol->name;
}

// Of aliases perf keeps the last. NULL if no symbol precedes the address.
static const char *name_at(const struct kernel_symbols *symbols, uint64_t address)
{
	size_t after = rows_up_to(symbols->list.items, symbols->list.count,
	                          sizeof *symbols->list.items, address);
	return after ? name_of(symbols, &symbols->list.items[after - 1]) : NULL;
}

// The running kernel's addresses less the recorded ones.
static bool find_shift(const struct recorded_kernel *kernel, const struct kernel_symbols *symbols,
                       uint64_t *shift)
{
	VEC_EACH (symbol, &symbols->list) {
		if (!strcmp(name_of(symbols, symbol), kernel->anchor)) {
			*shift = symbol->address - kernel->anchor_address;
			return true;
		}
	}
	return false;
}

void kernel_name_frames(const struct recorded_kernel *kernel, struct kernel_symbols *symbols,
                        struct sample_stream *stream)
{
	uint64_t shift = 0;
	bool shift_known = false;
	VEC_EACH (frame, &stream->frames) {
		if (frame->object == NONE || !stream->objects.items[frame->object].is_kernel)
			continue;
		kernel_symbols_read(symbols);
		if (!shift_known &&
		    (!kernel->anchor_address || !find_shift(kernel, symbols, &shift)))
			return;
		shift_known = true;
		// After another boot, modules are anywhere. Callers are not taken less 1, as an
		// interrupted instruction is not marked among them.
		if (!shift || !strcmp(stream->objects.items[frame->object].path, KERNEL_OBJECT))
			frame->name = string_pool_add(&stream->names,
			                              name_at(symbols, frame->address + shift));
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

void vdso_name_frames(bool is_running, struct sample_stream *stream)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	SCOPED(text_free) struct text name = { 0 };
	if (is_running)
		vdso_open(&arena, &file);
	VEC_EACH (frame, &stream->frames) {
		if (frame->object == NONE ||
		    strcmp(stream->objects.items[frame->object].path, VDSO_OBJECT) != 0)
			continue;
		uint64_t address;
		text_truncate(&name, 0);
		if (elf_code_address(&file, frame->address, &address))
			elf_add_exported_name(&name, &file, address);
		frame->name = string_pool_add(&stream->names, text_string(&name));
		frame->flags |= name.length ? 0 : SAMPLE_UNNAMED;
	}
}
