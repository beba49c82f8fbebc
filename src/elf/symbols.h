// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_SYMBOLS_H
#define MEMPROBE_ELF_SYMBOLS_H

/* The functions that a file defines. All zeroes is empty. */

#include "elf/elf_file.h"

struct symbol {
	/* Valid as long as the ELF file it came from. A version may follow name_length bytes. */
	const char *name;
	uint32_t name_length;
	bool old_version; /* kept for programs linked long ago: not the name's default */
	bool indirect; /* an IFUNC: the address is that of its resolver */
	bool thumb;
	uint64_t address; /* of the instruction that every call passes */
	uint64_t size;
};

struct symbols {
	VECTOR(struct symbol) list; /* one that is in several tables comes several times */
	bool unstripped; /* some .symtab was read */
};

/* Adds those of `source`: the file's own ELF, or a debug file's. Returns 0 or -ENOMEM. */
int symbols_read(struct symbols *symbols, const struct arch *arch, Elf *source);

void symbols_fini(struct symbols *symbols);

static inline void cleanup_symbols_fini(struct symbols *symbols)
{
	symbols_fini(symbols);
}

bool symbol_is_named(const struct symbol *symbol, const char *name);

#endif
