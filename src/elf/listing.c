// SPDX-License-Identifier: GPL-2.0-only
#include "elf/listing.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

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

static void read_functions(struct listing *listing)
{
	listing->functions.count = 0;
	listing->symbols_read = listing->symbols->list.count;
	vector_for_each(symbol, &listing->symbols->list) {
		struct code_range range = { symbol->address, symbol->address + symbol->size };

		if (symbol->size && vector_push(&listing->functions, range))
			break;
	}
	vector_sort(&listing->functions, compare_ranges);
}

static const struct code_range *find_range(const struct code_range *ranges, size_t count,
					   uint64_t address)
{
	return count ? bsearch(&address, ranges, count, sizeof(*ranges), compare_address_to_range)
		     : NULL;
}

static bool find_bounds(void *context, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct listing *listing = context;

	if (!listing->frames_read)
		read_frames(listing);

	const struct code_range *range =
		find_range(listing->frames.items, listing->frames.count, address);

	if (!range && listing->symbols_read != listing->symbols->list.count)
		read_functions(listing);
	if (!range)
		range = find_range(listing->functions.items, listing->functions.count, address);
	if (range) {
		*start = range->start;
		*end = range->end;
	}
	return range;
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
	const struct arch *arch = listing->file->arch;
	uint64_t address = relocation->r_addend;

	if (!address)
		read_encoded(&slot, DW_EH_PE_absptr, arch->word_size, &address);
	/* i386 has the same number as x86_64. */
	if (GELF_R_TYPE(relocation->r_info) ==
	    (arch == &arch_aarch64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE)) {
		link->address = address;
		return true;
	}
	vector_for_each(symbol, &listing->symbols->list) {
		if (symbol->indirect && symbol->address == address &&
		    (!link->name || strlen(symbol->name) < strlen(link->name)))
			link->name = symbol->name;
	}
	return link->name;
}

static bool read_link(const struct listing *listing, const GElf_Rela *relocation,
		      size_t table_index, struct code_link *link)
{
	Elf *elf = listing->file->mapped->elf;
	Elf_Scn *table = elf_getscn(elf, table_index);
	size_t index = GELF_R_SYM(relocation->r_info);
	GElf_Shdr header;
	GElf_Sym symbol;

	*link = (struct code_link){ 0 };
	if (!index)
		return link_by_address(listing, relocation, link);
	if (!gelf_getshdr(table, &header) || !gelf_getsym(elf_getdata(table, NULL), index, &symbol))
		return false;

	int type = GELF_ST_TYPE(symbol.st_info);

	link->name = elf_strptr(elf, header.sh_link, symbol.st_name);
	if (symbol.st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_OBJECT))
		link->address = symbol.st_value;
	return true;
}

static struct code_range section_range(Elf *elf, const char *name)
{
	GElf_Shdr header;

	if (!gelf_getshdr(mapped_elf_section(elf, name), &header))
		return (struct code_range){ 0 };
	return (struct code_range){ header.sh_addr, header.sh_addr + header.sh_size };
}

/* A relocated pointer outside the offset table is a variable, which the program may change. */
static void read_links(struct listing *listing)
{
	Elf *elf = listing->file->mapped->elf;
	struct code_range data = section_range(elf, ".got"), plt = section_range(elf, ".got.plt");

	listing->links_read = true;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		struct code_link link, *kept;
		GElf_Rela relocation;
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
			continue;

		Elf_Data *entries = elf_getdata(section, NULL);

		for (int i = 0; read_relocation(entries, header.sh_type, i, &relocation); i++) {
			if ((!compare_address_to_range(&relocation.r_offset, &data) ||
			     !compare_address_to_range(&relocation.r_offset, &plt)) &&
			    read_link(listing, &relocation, header.sh_link, &link) &&
			    (kept = hash_table_insert(&listing->links, relocation.r_offset, NULL)))
				*kept = link;
		}
	}
}

static bool find_link(void *context, uint64_t slot, struct code_link *link)
{
	struct listing *listing = context;

	if (!listing->links_read)
		read_links(listing);

	const struct code_link *found = hash_table_find(&listing->links, slot);

	if (found)
		*link = *found;
	return found;
}

bool listing_has_link(struct listing *listing, const char *name)
{
	if (!listing->links_read)
		read_links(listing);
	hash_table_for_each(struct code_link, link, &listing->links) {
		if (link->name && strcmp(link->name, name) == 0)
			return true;
	}
	return false;
}

void listing_init(struct listing *listing, const struct elf_file *file,
		  const struct symbols *symbols)
{
	*listing = (struct listing){
		.reader = { file->arch, listing, read_bytes, find_bounds, find_link, 0 },
		.file = file,
		.symbols = symbols,
		.links = HASH_TABLE_OF(struct code_link),
	};
	if (!elf_file_dynamic_value(file, DT_PLTGOT, 0, &listing->reader.got))
		listing->reader.got = section_range(file->mapped->elf, ".got.plt").start;
}

void listing_fini(struct listing *listing)
{
	vector_fini(&listing->frames);
	vector_fini(&listing->functions);
	hash_table_fini(&listing->links);
}
