// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_LISTING_H
#define MEMPROBE_ELF_LISTING_H

/* Presents a file to arch/flow.h: its bytes, its functions' bounds and its relocations. */

#include "arch/flow.h"
#include "elf/symbols.h"
#include "util/hash_table.h"

struct code_range {
	uint64_t start;
	uint64_t end;
};

struct listing {
	struct code_reader reader;
	const struct elf_file *file;
	const struct symbols *symbols;

	/* Each is read when first needed. Ranges are by rising start. */
	VECTOR(struct code_range) frames; /* from .eh_frame */
	VECTOR(struct code_range) functions; /* from the first `symbols_read` symbols */
	struct hash_table links; /* by slot */
	size_t symbols_read;
	bool frames_read;
	bool links_read;
};

/* The file and the symbols must outlive the result, which must stay in place. */
void listing_init(struct listing *listing, const struct elf_file *file,
		  const struct symbols *symbols);
void listing_fini(struct listing *listing);

/* Whether the file reaches that symbol through its PLT or its global offset table. */
bool listing_has_link(struct listing *listing, const char *name);

#endif
