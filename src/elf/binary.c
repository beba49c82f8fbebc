// SPDX-License-Identifier: GPL-2.0-only
#include "elf/binary.h"

int binary_open(int fd, const char *path, const struct debug_search *search, struct binary **result)
{
	CLEANUP(binary_close) struct binary *binary = calloc(1, sizeof(*binary));

	if (!binary)
		return -ENOMEM;
	binary->path = path;
	binary->search = *search;
	binary->file = elf_file_open(fd);
	if (!binary->file || !binary->file->arch)
		return -ENOEXEC;
	binary->arch = binary->file->arch;
	listing_init(&binary->listing, binary->file, &binary->symbols);
	if (symbols_read(&binary->symbols, binary->arch, binary->file->mapped->elf))
		return -ENOMEM;
	*result = TAKE(binary);
	return 0;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	debug_dwarf_close(&binary->dwarf);
	mapped_elf_free(binary->embedded_symbols);
	mapped_elf_free(binary->debug_file);
	listing_fini(&binary->listing);
	symbols_fini(&binary->symbols);
	elf_file_close(binary->file);
	free(binary);
}

static struct mapped_elf *debug_file(struct binary *binary)
{
	if (!binary->debug_file_sought)
		binary->debug_file =
			debug_file_find(binary->file->mapped->elf, binary->path, &binary->search);
	binary->debug_file_sought = true;
	return binary->debug_file;
}

int binary_restore_symbols(struct binary *binary)
{
	if (!binary->symbols.unstripped && debug_file(binary) &&
	    symbols_read(&binary->symbols, binary->arch, binary->debug_file->elf))
		return -ENOMEM;
	if (binary->symbols.unstripped || binary->embedded_symbols)
		return 0;
	binary->embedded_symbols = debug_file_embedded(binary->file->mapped->elf);
	if (!binary->embedded_symbols)
		return 0;
	return symbols_read(&binary->symbols, binary->arch, binary->embedded_symbols->elf);
}

static bool open_dwarf(struct binary *binary, struct mapped_elf *file)
{
	/* Decompressing is most of the cost of opening. */
	debug_file_hide_section(file, ".debug_line");
	debug_file_hide_section(file, ".debug_macro");
	if (debug_dwarf_open(&binary->dwarf, file, binary->path, &binary->search))
		return true;
	debug_dwarf_close(&binary->dwarf);
	binary->dwarf = (struct debug_dwarf){ 0 };
	return false;
}

Dwarf *binary_dwarf(struct binary *binary)
{
	if (!binary->dwarf_sought && !open_dwarf(binary, binary->file->mapped) &&
	    debug_file(binary))
		open_dwarf(binary, binary->debug_file);
	binary->dwarf_sought = true;
	return binary->dwarf.dwarf;
}
