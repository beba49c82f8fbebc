// SPDX-License-Identifier: GPL-2.0-only
/*
 * Built into the small ELF files that seed two fuzzers: an allocator with frames of several kinds.
 */
#include <stddef.h>

void *obtain(size_t size, char *scratch);
void give_back(void *block);

static inline void *with_scratch(size_t size)
{
	char scratch[size % 64 + 1];

	return obtain(size, scratch);
}

void *malloc(size_t size)
{
	return size ? with_scratch(size) : NULL;
}

void *calloc(size_t count, size_t size)
{
	return obtain(count * size, NULL);
}

void *realloc(void *block, size_t size)
{
	void *result = malloc(size);

	if (result)
		give_back(block);
	return result;
}

int posix_memalign(void **out, size_t alignment, size_t size)
{
	void *block = obtain(size + alignment, NULL);

	if (!block)
		return 12;
	*out = block;
	return 0;
}

void free(void *block)
{
	if (block)
		give_back(block);
}
