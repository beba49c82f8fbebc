// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_MATCH_H
#define MEMPROBE_PROBE_MATCH_H

/* Which of a file's symbols the definitions name. All zeroes is empty. */

#include "elf/binary.h"
#include "probe/allocator.h"

struct match {
	const struct allocator *allocator;
	const struct function_definition *definition;
	struct symbol symbol;
	enum return_advice returns; /* the most cautious of all its aliases' */
	struct code_range own_code; /* spans a compact allocator's functions; else empty */
	/* An earlier match of the same heap at the same address, which gets the probe; or NULL. */
	const struct function_definition *alias_of;
};

struct matches {
	VECTOR(struct match) list; /* in the order of the definitions */
};

/* Adds an allocator's functions, but no name that its heap already has. Returns 0 or -ENOMEM. */
int matches_add(struct matches *matches, const struct allocator *allocator,
		const struct symbols *symbols);

/* Adds those of every allocator that applies to the file. Returns 0 or -ENOMEM. */
int matches_find(struct matches *matches, const struct definitions *definitions,
		 struct binary *binary);

static inline void cleanup_matches_fini(struct matches *matches)
{
	vector_fini(&matches->list);
}

/* By the file's name, or by the one that it gives itself. */
bool allocator_accepts_binary(const struct allocator *allocator, const struct binary *binary);

/* Whether the symbol is the function: by its name, with a prefix, or by its C++ or Rust path. */
bool definition_names(const struct allocator *allocator, const struct function_definition *function,
		      const struct symbol *symbol);

/* A word of a function's path that survives mangling: the last before any '<' or operator. */
const char *telling_word(const char *path, size_t *length);

#endif
