#include "indexer/perf/fold/sample_stubs.h"

static const char *symbol_name(const struct elf_file *file, const struct elf_section *table,
                               size_t number, GElf_Sym *symbol)
{
	if (!gelf_getsym(elf_getdata(table->handle, NULL), (int)number, symbol))
		return NULL;
	return elf_strptr(file->elf, table->header.sh_link, symbol->st_name);
}

void elf_add_exported_name(struct text *out, const struct elf_file *file, uint64_t address)
{
	const struct elf_section *table = elf_file_section(file, ".dynsym");
	GElf_Sym symbol;
	const char *name;
	for (size_t number = 0; table && (name = symbol_name(file, table, number, &symbol));
	     number++) {
		if (GELF_ST_BIND(symbol.st_info) == STB_GLOBAL &&
		    address - symbol.st_value < symbol.st_size) {
			text_add(out, name);
			return;
		}
	}
}

// The GOT slot that the x86-64 stub around `address` jumps through, or 0.
static uint64_t slot_of_stub(const struct elf_file *file, uint64_t address)
{
	enum { USUAL_STUB = 16, JUMP_SIZE = 6, JUMP_THROUGH_RIP = 0x25ff };
	VEC_EACH (section, &file->sections) {
		const GElf_Shdr *header = &section->header;
		if (address - header->sh_addr >= header->sh_size ||
		    !starts_with(section->name, ".plt"))
			continue;
		uint64_t size = header->sh_entsize == USUAL_STUB / 2 ? USUAL_STUB / 2 : USUAL_STUB;
		uint64_t start = address - (address - header->sh_addr) % size;
		for (uint64_t at = start; at + JUMP_SIZE <= start + size; at++) {
			struct cursor code = elf_file_at(file, at);
			if (cursor_u16(&code) == JUMP_THROUGH_RIP)
				return at + JUMP_SIZE + (uint64_t)(int32_t)cursor_u32(&code);
		}
	}
	return 0;
}

void elf_add_stub_name(struct text *out, const struct elf_file *file, uint64_t address)
{
	uint64_t slot = file->header.e_machine == EM_X86_64 ? slot_of_stub(file, address) : 0;
	const struct elf_section *table = slot ? elf_file_section(file, ".dynsym") : NULL;
	if (!table)
		return;
	// Backwards, as the PLT's relocations come last.
	for (size_t row = file->sections.count; row--;) {
		const struct elf_section *section = &file->sections.items[row];
		Elf_Data *data = section->header.sh_type == SHT_RELA
		                         ? elf_getdata(section->handle, NULL)
		                         : NULL;
		GElf_Rela relocation;
		for (int number = 0; data && gelf_getrela(data, number, &relocation); number++) {
			if (relocation.r_offset != slot)
				continue;
			GElf_Sym symbol;
			const char *name =
			        symbol_name(file, table, GELF_R_SYM(relocation.r_info), &symbol);
			if (name && *name)
				text_format(out, "%s@plt", name);
			return;
		}
	}
}
