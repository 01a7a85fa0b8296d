#include "indexer/binary/elf/layout.h"

#include "db/base/text.h"

#ifndef EM_LOONGARCH
#define EM_LOONGARCH 258
#endif

static bool holds_stubs(const struct elf_section *section)
{
	return starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt") ||
	       !strcmp(section->name, ".glink") || !strcmp(section->name, ".MIPS.stubs");
}

// An extent is cut to the bytes that the file holds for it.
static void add_extent(const struct elf_file *file, address_range_list *extents, uint64_t start,
                       uint64_t size)
{
	size = LESSER(size, elf_file_at(file, start).size);
	if (size && start + size > start)
		VEC_PUSH(extents, (struct address_range){ start, start + size });
}

static void find_code(const struct elf_file *file, struct layout *layout,
                      struct binary_facts *facts)
{
	SCOPED(vec_free) address_range_list found = { 0 };
	SCOPED(vec_free) address_range_list stubs = { 0 };
	VEC_EACH (section, &file->sections)
		if ((section->header.sh_flags & SHF_EXECINSTR) && section->bytes)
			add_extent(file, holds_stubs(section) ? &stubs : &found,
			           section->header.sh_addr, section->header.sh_size);
	if (!file->sections.count)
		VEC_EACH (segment, &file->segments)
			if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
				add_extent(file, &found, segment->p_vaddr, segment->p_filesz);
	if (!found.count)
		return;
	VEC_SORT(&found, compare_address_ranges);
	uint64_t base = found.items[0].start, end = base;
	VEC_EACH (stub, &stubs)
		if (found.items[0].end - stub->start < INT32_MAX)
			base = LESSER(base, stub->start);
	VEC_EACH (extent, &found)
		if (extent->start >= end && extent->end - base < UINT32_MAX) {
			VEC_PUSH(&layout->code, *extent);
			end = extent->end;
		}
	VEC_EACH (stub, &stubs)
		if (stub->end - base < UINT32_MAX)
			end = GREATER(end, stub->end);
	facts->code_base = layout->code_base = base;
	facts->code_end = end;
}

static uint64_t symbol_value(const struct elf_file *file, size_t table, size_t number)
{
	GElf_Sym symbol;
	if (!number || table >= file->sections.count || number > INT32_MAX)
		return 0;
	Elf_Data *data = elf_getdata(file->sections.items[table].handle, NULL);
	return data && gelf_getsym(data, (int)number, &symbol) ? symbol.st_value : 0;
}

void layout_read_pointers(const struct elf_file *file, uint64_t address, uint64_t size,
                          vec_u64 *words)
{
	struct cursor bytes = elf_file_at(file, address);
	size_t first = words->count, count = LESSER(size, bytes.size) / file->word_size;
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(words, cursor_uint(&bytes, file->word_size));
	// With REL and RELR the addend is in place. With RELA the word may have been left zero.
	VEC_EACH (section, &file->sections) {
		if (!count || section->header.sh_type != SHT_RELA ||
		    !(section->header.sh_flags & SHF_ALLOC))
			continue;
		Elf_Data *data = elf_getdata(section->handle, NULL);
		GElf_Rela relocation;
		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
			uint64_t slot = (relocation.r_offset - address) / file->word_size;
			if (slot < count)
				words->items[first + slot] =
				        (uint64_t)relocation.r_addend +
				        symbol_value(file, section->header.sh_link,
				                     GELF_R_SYM(relocation.r_info));
		}
	}
}

uint64_t layout_code_address(const struct elf_file *file, uint64_t pointer)
{
	unsigned machine = file->header.e_machine;
	if (machine == EM_ARM || machine == EM_MIPS)
		return pointer & ~1ULL; // the low bit selects Thumb or microMIPS
	// The first ppc64 ABI points at a descriptor, whose first word is the address.
	const struct elf_section *descriptors =
	        machine == EM_PPC64 ? elf_file_section(file, ".opd") : NULL;
	if (!descriptors || pointer - descriptors->header.sh_addr >= descriptors->header.sh_size)
		return pointer;
	struct cursor descriptor = elf_file_at(file, pointer);
	return cursor_u64(&descriptor);
}

static void read_loader_calls(const struct elf_file *file, struct layout *layout)
{
	VEC_EACH (section, &file->sections) {
		const GElf_Shdr *header = &section->header;
		if (header->sh_type == SHT_INIT_ARRAY || header->sh_type == SHT_PREINIT_ARRAY ||
		    !strcmp(section->name, ".ctors"))
			layout_read_pointers(file, header->sh_addr, header->sh_size,
			                     &layout->constructors);
		else if (header->sh_type == SHT_FINI_ARRAY || !strcmp(section->name, ".dtors"))
			layout_read_pointers(file, header->sh_addr, header->sh_size,
			                     &layout->destructors);
	}
	VEC_EACH (pointer, &layout->constructors)
		*pointer = layout_code_address(file, *pointer);
	VEC_EACH (pointer, &layout->destructors)
		*pointer = layout_code_address(file, *pointer);
}

static const GElf_Phdr *find_segment(const struct elf_file *file, uint32_t type)
{
	VEC_EACH (segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

struct dynamic_entry {
	uint64_t tag, value;
};

static uint32_t add_dynamic_string(struct cursor strings, uint64_t offset,
                                   struct index_tables *tables)
{
	cursor_skip(&strings, offset);
	return string_pool_add(&tables->strings, cursor_string(&strings));
}

static void read_dynamic(const struct elf_file *file, struct layout *layout,
                         struct binary_facts *facts, struct index_tables *tables)
{
	const GElf_Phdr *segment = find_segment(file, PT_DYNAMIC);
	if (!segment)
		return;
	SCOPED(vec_free) VEC(struct dynamic_entry) entries = { 0 };
	struct cursor bytes = elf_file_at(file, segment->p_vaddr), strings = { 0 };
	bytes.size = LESSER(bytes.size, segment->p_filesz);
	for (uint64_t tag; (tag = cursor_uint(&bytes, file->word_size)) != DT_NULL;) {
		uint64_t value = cursor_uint(&bytes, file->word_size);
		if (tag == DT_STRTAB)
			strings = elf_file_at(file, value);
		VEC_PUSH(&entries, (struct dynamic_entry){ tag, value });
	}
	VEC_EACH (entry, &entries) {
		if (entry->tag == DT_NEEDED)
			VEC_PUSH(&tables->needed,
			         add_dynamic_string(strings, entry->value, tables));
		else if (entry->tag == DT_SONAME)
			facts->soname = add_dynamic_string(strings, entry->value, tables);
		else if (entry->tag == DT_INIT)
			VEC_PUSH(&layout->constructors, entry->value);
		else if (entry->tag == DT_FINI)
			VEC_PUSH(&layout->destructors, entry->value);
		else if (entry->tag == DT_TEXTREL ||
		         (entry->tag == DT_FLAGS && (entry->value & DF_TEXTREL)))
			layout->relocates_code = true;
		else if (entry->tag == DT_FLAGS_1 && (entry->value & DF_1_PIE))
			facts->flags |= BINARY_EXECUTABLE;
	}
}

void layout_read(const struct elf_file *file, struct layout *layout, struct index_tables *tables)
{
	struct binary_facts facts = {
		.entry_point = layout_code_address(file, file->header.e_entry),
		.machine = file->header.e_machine,
		.flags = (file->header.e_type == ET_DYN ? BINARY_PIE : BINARY_EXECUTABLE) |
		         (file->big_endian ? BINARY_BIG_ENDIAN : 0U) |
		         (file->word_size == 8 ? BINARY_64_BIT : 0U),
	};
	find_code(file, layout, &facts);
	read_dynamic(file, layout, &facts, tables);
	read_loader_calls(file, layout);
	// Old linkers do not mark a PIE. Some libraries, such as libc, have an interpreter too.
	bool interpreted = find_segment(file, PT_INTERP);
	if (interpreted && !facts.soname)
		facts.flags |= BINARY_EXECUTABLE;
	if (!interpreted && (facts.flags & BINARY_EXECUTABLE))
		facts.flags |= BINARY_STATIC;
	VEC_PUSH(&tables->facts, facts);
	VEC_EACH (segment, &file->segments)
		if (segment->p_type == PT_LOAD)
			VEC_PUSH(&tables->segments,
			         (struct segment){ segment->p_vaddr, segment->p_offset,
			                           segment->p_filesz,
			                           !!(segment->p_flags & PF_X) });
}

void layout_free(struct layout *layout)
{
	vec_free(&layout->code);
	vec_free(&layout->constructors);
	vec_free(&layout->destructors);
}

static uint64_t digest_add(uint64_t digest, const struct elf_file *file, uint64_t address,
                           const uint8_t *bytes, size_t size)
{
	digest = hash_combine(hash_combine(digest, address), hash_bytes(bytes, size));
	elf_file_release(file, bytes, size);
	return digest;
}

uint64_t layout_code_digest(const struct elf_file *file, const struct layout *layout)
{
	uint64_t digest = file->header.e_machine;
	VEC_EACH (extent, &layout->code)
		digest = digest_add(digest, file, extent->start,
		                    elf_file_at(file, extent->start).data,
		                    extent->end - extent->start);
	const struct elf_section *map = elf_file_section(file, "xray_instr_map");
	if (map && map->bytes)
		digest = digest_add(digest, file, map->header.sh_addr, map->bytes,
		                    map->header.sh_size);
	return digest;
}

const char *layout_arch_name(const struct elf_file *file)
{
	bool wide = file->word_size == 8, big = file->big_endian;
	switch (file->header.e_machine) {
	case EM_X86_64:
		return wide ? "x86_64" : "x32";
	case EM_386:
		return "i386";
	case EM_AARCH64:
		return big ? "aarch64_be" : "aarch64";
	case EM_ARM:
		return big ? "armeb" : "arm";
	case EM_MIPS:
		return wide ? (big ? "mips64" : "mips64el") : (big ? "mips" : "mipsel");
	case EM_PPC:
		return "ppc";
	case EM_PPC64:
		return big ? "ppc64" : "ppc64le";
	case EM_S390:
		return wide ? "s390x" : "s390";
	case EM_RISCV:
		return wide ? "riscv64" : "riscv32";
	case EM_LOONGARCH:
		return wide ? "loongarch64" : "loongarch32";
	case EM_QDSP6:
		return "hexagon";
	default:
		return "unknown";
	}
}
