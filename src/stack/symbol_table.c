// SPDX-License-Identifier: GPL-2.0-only
#include "stack/symbol_table.h"

#include <limits.h>

#include "stack/function_name.h"
#include "util/macros.h"

static bool is_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return false;
	return type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol->st_size);
}

static int add_symbol(struct symbol_table *table, const GElf_Sym *symbol, const char *name,
		      uint64_t address)
{
	struct symbol_extent added = { name, address, symbol->st_size,
				       GELF_ST_BIND(symbol->st_info) == STB_LOCAL };

	/* Assembly that states no size is known by its first byte alone. */
	return vector_push(&table->symbols, added)
		       ?: range_index_add(&table->index, address, address + MAX(symbol->st_size, 1),
					  table->symbols.count - 1);
}

static int add_section(struct symbol_table *table, Elf *elf, Elf_Scn *section, size_t names)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Ehdr header;
	GElf_Sym symbol;

	if (!data || !data->d_buf || !gelf_getehdr(elf, &header))
		return 0;

	uint64_t thumb_bit = header.e_machine == EM_ARM;

	for (int i = 0; i < INT_MAX && gelf_getsym(data, i, &symbol); i++) {
		const char *name =
			is_function(&symbol) ? elf_strptr(elf, names, symbol.st_name) : NULL;

		if (name && name[0] &&
		    add_symbol(table, &symbol, name, symbol.st_value & ~thumb_bit))
			return -ENOMEM;
	}
	return 0;
}

static int add_file(struct symbol_table *table, Elf *elf)
{
	uint32_t types_read = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) ||
		    types_read & 1U << header.sh_type)
			continue;
		types_read |= 1U << header.sh_type;
		if (add_section(table, elf, section, header.sh_link))
			return -ENOMEM;
	}
	return 0;
}

int symbol_table_init(struct symbol_table *table, Elf *const *files, size_t count)
{
	int status = 0;

	*table = (struct symbol_table){ 0 };
	for (size_t i = 0; i < count && !status; i++)
		status = files[i] ? add_file(table, files[i]) : 0;
	range_index_sort(&table->index);
	return status;
}

void symbol_table_fini(struct symbol_table *table)
{
	vector_fini(&table->symbols);
	range_index_fini(&table->index);
}

static bool is_better(const struct symbol_extent *a, const struct symbol_extent *b)
{
	return (COMPARE(b->address, a->address) ?:
		COMPARE(a->local, b->local) ?: symbol_compare_aliases(a->name, b->name)) < 0;
}

const struct symbol_extent *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	const struct symbol_extent *best = NULL;
	const struct range *range = NULL;

	while ((range = range_index_next(&table->index, address, range))) {
		const struct symbol_extent *symbol = &table->symbols.items[range->value];

		if (!best || is_better(symbol, best))
			best = symbol;
	}
	return best;
}
