#include "indexer/binary/elf/symbols.h"

#include "db/base/limits.h"
#include "db/io/path.h"

static struct symbol_table find_table(const struct elf_file *file, uint32_t type)
{
	if (file)
		VEC_EACH (section, &file->sections)
			if (section->header.sh_type == type &&
			    section->header.sh_link < file->sections.count)
				return (struct symbol_table){ file, section };
	return (struct symbol_table){ 0 };
}

static uint64_t table_size(struct symbol_table table)
{
	return table.section ? table.section->header.sh_size : 0;
}

struct symbol_table symbol_table_full(const struct elf_file *code, const struct elf_file *debug)
{
	struct symbol_table own = find_table(code, SHT_SYMTAB);
	struct symbol_table separate = find_table(debug, SHT_SYMTAB);
	return table_size(separate) > table_size(own) ? separate : own;
}

struct symbol_table symbol_table_dynamic(const struct elf_file *code)
{
	return find_table(code, SHT_DYNSYM);
}

// Untyped symbols are assembly's functions, but also its labels, ARM's and RISC-V's mapping
// symbols ($x, $d) and the linker's markers.
static bool label_may_name_code(const char *name)
{
	return name[0] != '$' && name[0] != '.' && !starts_with(name, "__start_") &&
	       !starts_with(name, "__stop_") && !ends_with(name, "etext") &&
	       strcmp(name, "_ftext") != 0 && strcmp(name, "__executable_start") != 0;
}

static uint32_t flags_of(const GElf_Sym *entry)
{
	unsigned type = GELF_ST_TYPE(entry->st_info), binding = GELF_ST_BIND(entry->st_info);
	return (binding == STB_LOCAL ? SYMBOL_LOCAL : 0U) |
	       (binding == STB_WEAK ? SYMBOL_WEAK : 0U) |
	       (GELF_ST_VISIBILITY(entry->st_other) != STV_DEFAULT ? SYMBOL_HIDDEN : 0U) |
	       (type == STT_NOTYPE ? SYMBOL_LABEL : 0U) |
	       (type == STT_GNU_IFUNC ? SYMBOL_RESOLVER : 0U);
}

static struct error *read_table(struct symbol_table table, const struct elf_file *code,
                                const struct layout *layout, struct symbols *symbols)
{
	Elf_Data *data = table.section ? elf_getdata(table.section->handle, NULL) : NULL;
	if (!data)
		return NULL;
	const struct elf_section *names =
	        &table.file->sections.items[table.section->header.sh_link];
	bool dynamic = table.section->header.sh_type == SHT_DYNSYM;
	GElf_Sym entry;
	uint64_t name_bytes = 0;
	for (int number = 0; gelf_getsym(data, number, &entry); number++) {
		unsigned type = GELF_ST_TYPE(entry.st_info);
		if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE &&
		    type != STT_FILE)
			continue;
		struct cursor text =
		        cursor_over(names->bytes, names->bytes ? names->header.sh_size : 0);
		cursor_skip(&text, entry.st_name);
		size_t start = text.position;
		const char *name = cursor_string(&text);
		name_bytes += text.position - start;
		// Names may share their endings, but not so much that reading them takes for ever.
		if (text.position - start > LIMIT_NAME_BYTES + 1 ||
		    name_bytes / LIMIT_DEBUG_EXPANSION > table.file->size)
			return error_name_too_long();
		if (type == STT_FILE) {
			VEC_PUSH(&symbols->sources, path_name(name));
			continue;
		}
		if (!strcmp(name, "__xray_init") || !strcmp(name, "__xray_register_dso"))
			symbols->names_xray_runtime = true;
		uint64_t address = layout_code_address(code, entry.st_value);
		const struct address_range *extent = address_range_find(&layout->code, address);
		if (!*name || !extent || entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS ||
		    (type == STT_NOTYPE && !label_may_name_code(name)))
			continue;
		uint32_t flags = flags_of(&entry) | (dynamic ? SYMBOL_EXPORTED : 0U);
		bool has_source = (flags & SYMBOL_LOCAL) && !dynamic && symbols->sources.count;
		VEC_PUSH(&symbols->code,
		         (struct symbol){
		                 .address = address,
		                 .name = linkage_of(name),
		                 .size = (uint32_t)LESSER(entry.st_size, extent->end - address),
		                 .source = has_source ? (uint32_t)symbols->sources.count - 1 : NONE,
		                 .function = NONE,
		                 .flags = flags,
		         });
	}
	elf_file_release(table.file, table.section->bytes, table.section->header.sh_size);
	return NULL;
}

// Lower is better: `malloc` before `__libc_malloc`.
static unsigned rank(const struct symbol *symbol)
{
	const char *name = symbol->name.text;
	unsigned underscores =
	        symbol_is_mangled(name) ? 0 : (unsigned)LESSER(strspn(name, "_"), 3U);
	return (symbol->flags & SYMBOL_RESOLVER ? 64U : 0U) +
	       (symbol->flags & SYMBOL_LABEL ? 32U : 0U) + underscores * 8 +
	       (symbol->flags & SYMBOL_LOCAL ? 4U : 0U) + (symbol->flags & SYMBOL_WEAK ? 2U : 0U) +
	       (name[symbol->name.length] == '@' && name[symbol->name.length + 1] != '@');
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *one = left, *other = right;
	if (one->address != other->address)
		return COMPARE(one->address, other->address);
	int order = COMPARE(rank(one), rank(other));
	if (!order)
		order = strcmp(one->name.text, other->name.text);
	if (!order)
		order = COMPARE(one->source, other->source);
	return order ? order : COMPARE(one->flags, other->flags);
}

// Drops .dynsym's repeats of .symtab, and labels inside functions.
static void drop_redundant(struct symbols *symbols)
{
	size_t kept = 0;
	uint64_t covered = 0;
	VEC_EACH (symbol, &symbols->code) {
		struct symbol *last = kept ? &symbols->code.items[kept - 1] : NULL;
		bool same_place = last && last->address == symbol->address;
		if (same_place && (symbol->flags & SYMBOL_EXPORTED) &&
		    !strcmp(last->name.text, symbol->name.text)) {
			last->flags |= SYMBOL_EXPORTED;
			continue;
		}
		bool is_local = symbol->flags & SYMBOL_LOCAL;
		if ((symbol->flags & SYMBOL_LABEL) && !symbol->size && symbol->address < covered &&
		    (is_local || !same_place))
			continue;
		covered = GREATER(covered, symbol->address + symbol->size);
		symbols->code.items[kept++] = *symbol;
	}
	symbols->code.count = kept;
}

struct error *symbols_read(const struct elf_file *code, const struct elf_file *debug,
                           const struct layout *layout, struct symbols *symbols)
{
	struct symbol_table full = symbol_table_full(code, debug);
	symbols->has_table = full.section;
	TRY(read_table(full, code, layout, symbols));
	// Even beside a .symtab: MiniDebugInfo leaves out what .dynsym has.
	TRY(read_table(symbol_table_dynamic(code), code, layout, symbols));
	VEC_SORT(&symbols->code, compare_symbols);
	drop_redundant(symbols);
	return NULL;
}

void symbols_free(struct symbols *symbols)
{
	vec_free(&symbols->code);
	vec_free(&symbols->sources);
}

struct span symbols_at(const struct symbols *symbols, uint64_t address)
{
	size_t end = ROWS_UP_TO(&symbols->code, address), first = end;
	while (first && symbols->code.items[first - 1].address == address)
		first--;
	return (struct span){ (uint32_t)first, (uint32_t)(end - first) };
}

bool symbols_straddle(const struct symbols *symbols, uint64_t address)
{
	size_t count = ROWS_UP_TO(&symbols->code, address);
	const struct symbol *last = count ? &symbols->code.items[count - 1] : NULL;
	return last && last->address != address && address - last->address < last->size;
}

const char *symbol_source(const struct symbols *symbols, const struct symbol *symbol)
{
	return symbol->source == NONE ? "" : symbols->sources.items[symbol->source];
}
