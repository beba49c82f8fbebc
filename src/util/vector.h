// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_VECTOR_H
#define MEMPROBE_UTIL_VECTOR_H

/* A growable array. All zeroes is empty. Growing moves the items; macros reuse their arguments. */

#include <errno.h>
#include <stdlib.h>

#define VECTOR(type)                 \
	struct {                     \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}

int vector_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size);
int vector_resize_(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size);

/* These three return 0 or -ENOMEM. Resizing zeroes the items it adds. */
#define vector_reserve(vec, wanted)  \
	((wanted) <= (vec)->capacity \
		 ? 0                 \
		 : vector_grow_(&(vec)->items, &(vec)->capacity, (wanted), sizeof(*(vec)->items)))
#define vector_resize(vec, wanted)                                               \
	vector_resize_(&(vec)->items, &(vec)->count, &(vec)->capacity, (wanted), \
		       sizeof(*(vec)->items))
#define vector_push(vec, ...)                  \
	(vector_reserve(vec, (vec)->count + 1) \
		 ? -ENOMEM                     \
		 : ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, 0))

/* Appends a zeroed item and returns it, or NULL. */
#define vector_add(vec) \
	(vector_resize(vec, (vec)->count + 1) ? NULL : &(vec)->items[(vec)->count - 1])

#define vector_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

#define vector_fini(vec) \
	(free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Declares `item`, a pointer to each item in turn. */
#define vector_for_each(item, vec)                         \
	for (typeof(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* For CLEANUP(vector_fini): the items pointer comes first in every vector. */
static inline void cleanup_vector_fini(void *vec)
{
	void *items;

	__builtin_memcpy(&items, vec, sizeof(items));
	free(items);
}

#endif
