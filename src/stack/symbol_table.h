// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_SYMBOL_TABLE_H
#define MEMPROBE_STACK_SYMBOL_TABLE_H

/* The functions that ELF symbols name, by address. All zeroes is empty. */

#include <gelf.h>
#include <stdbool.h>

#include "stack/range_index.h"

struct symbol_extent {
	const char *name; /* in its file's memory */
	uint64_t address;
	uint64_t size;
	bool local;
};

struct symbol_table {
	VECTOR(struct symbol_extent) symbols;
	struct range_index index;
};

/* Reads .symtab and .dynsym of each file that is not NULL. Returns 0 or -ENOMEM. */
int symbol_table_init(struct symbol_table *table, Elf *const *files, size_t count);
void symbol_table_fini(struct symbol_table *table);

/* The best-known symbol whose extent holds the address, or NULL. */
const struct symbol_extent *symbol_table_find(const struct symbol_table *table, uint64_t address);

#endif
