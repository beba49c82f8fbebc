// SPDX-License-Identifier: GPL-2.0-only
/* A library with every kind of false malloc: inlined, cold, of an old version, and an alias. */
#include <stddef.h>

static char arena[1 << 20];
static size_t used;

__attribute__((cold, noinline)) void complain(size_t size)
{
	__asm__ volatile("" : : "r"(size) : "memory");
}

__attribute__((always_inline)) inline void *malloc(size_t nbytes)
{
	if (nbytes > sizeof(arena) - used) {
		complain(nbytes);
		complain(used);
		return NULL;
	}
	used += nbytes;
	return arena + used - nbytes;
}
extern void *malloc(size_t nbytes);

void *calloc(size_t count, size_t each)
{
	return malloc(count * each);
}

void free(void *block)
{
	__asm__ volatile("" : : "r"(block) : "memory");
}
void cfree(void *block) __attribute__((alias("free")));

__attribute__((symver("valloc@OLD"))) void *old_valloc(size_t size)
{
	return arena + size;
}

__attribute__((symver("valloc@@NEW"))) void *new_valloc(size_t size)
{
	return arena + 2 * size;
}
