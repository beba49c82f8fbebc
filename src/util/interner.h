// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_INTERNER_H
#define MEMPROBE_UTIL_INTERNER_H

/* Numbers distinct byte strings from 0, in order of arrival. All zeroes is empty. */

#include <stdbool.h>
#include <stdint.h>

#include "util/hash_table.h"
#include "util/vector.h"

struct interned {
	void *bytes; /* aligned, followed by a NUL, and in place until interner_fini */
	size_t size;
};

struct interner {
	VECTOR(struct interned) entries;
	struct hash_table indexes;
};

void interner_fini(struct interner *interner);

/* Finds the bytes or adds a copy. Returns 0 or -ENOMEM. */
int interner_add(struct interner *interner, const void *bytes, size_t size, uint32_t *index);

/* A copy of the text that lasts as long as the interner, or NULL without memory. */
const char *interner_keep(struct interner *interner, const char *text, size_t length);

bool interner_find(const struct interner *interner, const void *bytes, size_t size,
		   uint32_t *index);

static inline size_t interner_count(const struct interner *interner)
{
	return interner->entries.count;
}

static inline const struct interned *interner_get(const struct interner *interner, uint32_t index)
{
	return &interner->entries.items[index];
}

static inline void cleanup_interner_fini(struct interner *interner)
{
	interner_fini(interner);
}

#endif
