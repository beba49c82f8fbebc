// SPDX-License-Identifier: GPL-2.0-only
#include "elf/symbols.h"

enum {
	VERSION_HIDDEN = 0x8000,
	MAX_NAME_LENGTH = 4096,
};

static Elf_Scn *section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	}
	return NULL;
}

/* An undefined symbol with an address names a PLT stub, which is no definition. */
static bool defines_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF &&
	       symbol->st_value;
}

static int read_table(struct symbols *symbols, const struct arch *arch, Elf *elf, uint32_t type)
{
	GElf_Shdr header, unused;
	Elf_Data *table = elf_getdata(section_of_type(elf, type, &header), NULL);
	Elf_Data *versions = elf_getdata(section_of_type(elf, SHT_GNU_versym, &unused), NULL);
	GElf_Sym entry;

	symbols->unstripped |= table && type == SHT_SYMTAB;
	for (int i = 0; table && gelf_getsym(table, i, &entry); i++) {
		const char *name = defines_function(&entry)
					   ? elf_strptr(elf, header.sh_link, entry.st_name)
					   : NULL;
		GElf_Versym version = 0;

		if (!name || strnlen(name, MAX_NAME_LENGTH) == MAX_NAME_LENGTH)
			continue;
		if (type == SHT_DYNSYM)
			gelf_getversym(versions, i, &version);

		/* .symtab spells versions out: "name@OLD" and "name@@DEFAULT". */
		const char *end = strchrnul(name, '@');
		struct symbol symbol = {
			.name = name,
			.name_length = end - name,
			.old_version = (version & VERSION_HIDDEN) || (end[0] && end[1] != '@'),
			.indirect = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
			.thumb = arch_is_thumb(arch, entry.st_value),
			.address = arch_entry_address(arch, entry.st_value, entry.st_other),
			.size = entry.st_size,
		};

		if (vector_push(&symbols->list, symbol))
			return -ENOMEM;
	}
	return 0;
}

int symbols_read(struct symbols *symbols, const struct arch *arch, Elf *source)
{
	return read_table(symbols, arch, source, SHT_DYNSYM)
		       ?: read_table(symbols, arch, source, SHT_SYMTAB);
}

void symbols_fini(struct symbols *symbols)
{
	vector_fini(&symbols->list);
}

bool symbol_is_named(const struct symbol *symbol, const char *name)
{
	return strncmp(symbol->name, name, symbol->name_length) == 0 &&
	       name[symbol->name_length] == '\0';
}
