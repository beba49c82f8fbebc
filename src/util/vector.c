// SPDX-License-Identifier: GPL-2.0-only
#include "util/vector.h"

#include <stdint.h>
#include <string.h>

#include "util/macros.h"

enum {
	FIRST_CAPACITY = 8
};

int vector_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t doubled = *capacity > SIZE_MAX / 2 ? SIZE_MAX : *capacity * 2;
	size_t larger = MAX(wanted, MAX(doubled, (size_t)FIRST_CAPACITY));
	void *block;

	memcpy(&block, items, sizeof(block));
	block = reallocarray(block, larger, item_size);
	if (!block)
		return -ENOMEM;
	memcpy(items, &block, sizeof(block));
	*capacity = larger;
	return 0;
}

int vector_resize_(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
	if (wanted > *capacity && vector_grow_(items, capacity, wanted, item_size))
		return -ENOMEM;
	if (wanted > *count) {
		char *block;

		memcpy(&block, items, sizeof(block));
		memset(block + *count * item_size, 0, (wanted - *count) * item_size);
	}
	*count = wanted;
	return 0;
}
