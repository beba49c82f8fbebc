// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_DEBUG_FILE_H
#define MEMPROBE_ELF_DEBUG_FILE_H

/*
 * Finds what stripping took out of an ELF file. Whatever is found has been checked to belong to
 * that file, and uses its addresses. Its program headers are not to be trusted for file offsets.
 */

#include <elfutils/libdw.h>

#include "elf/mapped_elf.h"

/* All zeroes searches this machine's root folder alone. */
struct debug_search {
	const char *roots[2]; /* tried before this machine's own; either may be NULL */
	const char *symbol_file; /* an unstripped copy of one of the files, or NULL */
	bool debuginfod; /* may ask the servers in DEBUGINFOD_URLS */
};

/*
 * The separate debug file: the symbol file, else by build-id, else by .gnu_debuglink, else from
 * debuginfod. `path` names `elf` as seen from within a root. NULL if there is none.
 */
struct mapped_elf *debug_file_find(Elf *elf, const char *path, const struct debug_search *search);

/* The MiniDebugInfo, whose .symtab holds the functions that .dynsym lacks; or NULL. */
struct mapped_elf *debug_file_embedded(Elf *elf);

/* DWARF, joined to the file into which dwz moved its shared parts. */
struct debug_dwarf {
	Dwarf *dwarf;
	Dwarf *shared;
	struct mapped_elf *shared_file;
};

/*
 * Opens the DWARF in `file`, which is either a debug file or an unstripped one, and must outlive
 * the result. `path` is as above. False if it has none; the result may be closed all the same.
 */
bool debug_dwarf_open(struct debug_dwarf *result, struct mapped_elf *file, const char *path,
		      const struct debug_search *search);
void debug_dwarf_close(struct debug_dwarf *dwarf);

/* Keeps a later debug_dwarf_open from seeing a section, and so from decompressing it. */
void debug_file_hide_section(struct mapped_elf *file, const char *name);

#endif
