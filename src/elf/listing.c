// SPDX-License-Identifier: GPL-2.0-only
#include "elf/listing.h"
#include "elf/each.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "util/hash_table.h"
#include "util/macros.h"

static bool read_bytes(void *context, uint64_t address, struct cursor *bytes)
{
	const struct listing *listing = context;

	*bytes = elf_file_bytes_at(listing->file, address);
	return bytes->left > 0;
}

/* How a CIE's frame entries spell addresses. Compilers put that byte last. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	const char *letter = strchr(cie->augmentation, 'R');

	if (!letter)
		return DW_EH_PE_absptr;
	if (strpbrk(letter, "PL") || !cie->augmentation_data_size)
		return DW_EH_PE_omit;
	return cie->augmentation_data[cie->augmentation_data_size - 1];
}

static bool read_encoded(struct cursor *bytes, uint8_t encoding, uint8_t word_size, uint64_t *value)
{
	uint8_t format = encoding & 0x0f;
	uint32_t narrow;

	if (format == DW_EH_PE_absptr)
		format = word_size == 8 ? DW_EH_PE_udata8 : DW_EH_PE_udata4;
	if (format == DW_EH_PE_udata8 || format == DW_EH_PE_sdata8)
		return cursor_u64(bytes, value);
	if ((format != DW_EH_PE_udata4 && format != DW_EH_PE_sdata4) || !cursor_u32(bytes, &narrow))
		return false;
	*value = format == DW_EH_PE_sdata4 ? (uint64_t)(int32_t)narrow : narrow;
	return true;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/* libdw finds the row for an address, but does not tell the extent of its entry. */
static void read_frames(struct listing *listing)
{
	Elf_Scn *section = mapped_elf_section(listing->file->mapped->elf, ".eh_frame");
	Elf_Data *data = elf_rawdata(section, NULL);
	CLEANUP(hash_table_fini) struct hash_table encodings = HASH_TABLE_OF(uint8_t);
	uint8_t word_size = listing->file->arch->word_size;
	Dwarf_CFI_Entry entry;
	GElf_Shdr header;

	listing->frames_read = true;
	if (!data || !data->d_buf || !gelf_getshdr(section, &header))
		return;
	for (Dwarf_Off at = 0, next;
	     dwarf_next_cfi(listing->file->header.e_ident, data, true, at, &next, &entry) == 0;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			uint8_t *encoding = hash_table_insert(&encodings, at, NULL);

			if (encoding)
				*encoding = address_encoding(&entry.cie);
			continue;
		}

		const uint8_t *encoding = hash_table_find(&encodings, entry.fde.CIE_pointer);
		struct cursor bytes = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
		uint64_t start, size;

		if (!encoding || !read_encoded(&bytes, *encoding, word_size, &start) ||
		    !read_encoded(&bytes, *encoding, word_size, &size) || !size)
			continue;
		if ((*encoding & 0x70) == DW_EH_PE_pcrel)
			start += header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf);
		if (word_size == 4)
			start &= UINT32_MAX;
		if (vector_push(&listing->frames, (struct code_range){ start, start + size }))
			break;
	}
	vector_sort(&listing->frames, compare_ranges);
}

static int compare_address_to_range(const void *key, const void *item)
{
	const uint64_t *address = key;
	const struct code_range *range = item;

	return *address < range->start ? -1 : *address >= range->end;
}

static bool find_bounds(void *context, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct listing *listing = context;
	const struct code_range *range = NULL;

	if (!listing->frames_read)
		read_frames(listing);
	if (listing->frames.count)
		range = bsearch(&address, listing->frames.items, listing->frames.count,
				sizeof(*range), compare_address_to_range);
	if (range) {
		*start = range->start;
		*end = range->end;
		return true;
	}
	vector_for_each(symbol, &listing->symbols->list) {
		if (address >= symbol->address && address - symbol->address < symbol->size) {
			*start = symbol->address;
			*end = symbol->address + symbol->size;
			return true;
		}
	}
	return false;
}

static bool read_relocation(Elf_Data *data, uint32_t type, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

/* A relocation without a symbol gives an address: of the function, or of its IFUNC resolver. */
static bool link_by_address(const struct listing *listing, const GElf_Rela *relocation,
			    struct code_link *link)
{
	struct cursor slot = elf_file_bytes_at(listing->file, relocation->r_offset);
	uint64_t resolver = relocation->r_addend;

	if (!resolver)
		read_encoded(&slot, DW_EH_PE_absptr, listing->file->arch->word_size, &resolver);
	*link = (struct code_link){ 0 };
	vector_for_each(symbol, &listing->symbols->list) {
		if (symbol->indirect && symbol->address == resolver &&
		    (!link->name || strlen(symbol->name) < strlen(link->name)))
			link->name = symbol->name;
	}
	return link->name;
}

static bool link_by_symbol(Elf *elf, size_t table_index, size_t symbol_index,
			   struct code_link *link)
{
	Elf_Scn *table = elf_getscn(elf, table_index);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(table, &header) ||
	    !gelf_getsym(elf_getdata(table, NULL), symbol_index, &symbol))
		return false;
	link->name = elf_strptr(elf, header.sh_link, symbol.st_name);
	link->address = symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC
				? symbol.st_value
				: 0;
	return true;
}

/* A relocated pointer in ordinary data is a variable, such as a hook: the program may change it. */
static bool in_offset_table(Elf *elf, uint64_t slot)
{
	static const char *const names[] = { ".got", ".got.plt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		GElf_Shdr header;

		if (gelf_getshdr(mapped_elf_section(elf, names[i]), &header) &&
		    slot - header.sh_addr < header.sh_size)
			return true;
	}
	return false;
}

static bool find_link(void *context, uint64_t slot, struct code_link *link)
{
	const struct listing *listing = context;
	Elf *elf = listing->file->mapped->elf;

	if (!in_offset_table(elf, slot))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Rela relocation;
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; read_relocation(data, header.sh_type, i, &relocation); i++) {
			size_t symbol = GELF_R_SYM(relocation.r_info);

			if (relocation.r_offset == slot)
				return symbol ? link_by_symbol(elf, header.sh_link, symbol, link)
					      : link_by_address(listing, &relocation, link);
		}
	}
	return false;
}

void listing_init(struct listing *listing, const struct elf_file *file,
		  const struct symbols *symbols)
{
	GElf_Shdr table;

	*listing = (struct listing){ .reader = { file->arch, listing, read_bytes, find_bounds,
						 find_link, 0 },
				     .file = file,
				     .symbols = symbols };
	if (!elf_file_dynamic_value(file, DT_PLTGOT, 0, &listing->reader.got) &&
	    gelf_getshdr(mapped_elf_section(file->mapped->elf, ".got.plt"), &table))
		listing->reader.got = table.sh_addr;
}

void listing_fini(struct listing *listing)
{
	vector_fini(&listing->frames);
}
