// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_PARAMETERS_H
#define MEMPROBE_ELF_PARAMETERS_H

/* What DWARF says of a function: its parameters, and the copies that were inlined elsewhere. */

#include "elf/binary.h"

enum {
	MAX_PARAMETERS = 16
};

struct parameter {
	const char *name; /* valid as long as the binary; empty if it has none */
	/* At the function's entry. PLACE_NONE if unknown, or not an integer or a pointer. */
	struct place place;
	unsigned int size; /* in bytes; 0 if unknown */
};

struct parameters {
	struct parameter list[MAX_PARAMETERS];
	size_t count;
};

/* False if no DWARF describes a function at that address. */
bool parameters_read(struct binary *binary, uint64_t address, struct parameters *parameters);

struct inlined_copies {
	size_t count;
	const char *first_caller; /* valid as long as the binary */
};

/* Those in the function's own compilation unit. */
struct inlined_copies inlined_copies_of(struct binary *binary, uint64_t address);

#endif
