// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_BINARY_H
#define MEMPROBE_ELF_BINARY_H

/* One file under study, with the debug information that belongs to it, found when first needed. */

#include "elf/debug_file.h"
#include "elf/listing.h"

struct binary {
	const char *path;
	struct elf_file *file;
	const struct arch *arch;
	struct symbols symbols;
	struct listing listing;

	struct debug_search search;
	struct mapped_elf *debug_file;
	struct mapped_elf *embedded_symbols;
	struct debug_dwarf dwarf;
	bool debug_file_sought;
	bool dwarf_sought;
};

/*
 * Reads the file's own symbols. Returns 0, -ENOEXEC for anything but ELF for a known CPU, or
 * -ENOMEM. `fd` stays the caller's; the path and the search's strings must outlive the result.
 */
int binary_open(int fd, const char *path, const struct debug_search *search,
		struct binary **result);
void binary_close(struct binary *binary);
DEFINE_CLEANUP(struct binary *, binary_close)

/* Adds the symbols that stripping removed, if they can be found. Returns 0 or -ENOMEM. */
int binary_restore_symbols(struct binary *binary);

/* NULL if there is none. */
Dwarf *binary_dwarf(struct binary *binary);

#endif
