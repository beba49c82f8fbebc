// SPDX-License-Identifier: GPL-2.0-only
/* Replaces operator new: with an arena, or under -DWRAPPER with malloc and a header. */
#include <new>
#include <stdlib.h>

#include "traced.h"

#ifdef WRAPPER
static FRAME void *take(size_t size)
{
	return (char *)malloc(size + 16) + 16;
}

FRAME void operator delete(void *block) noexcept
{
	free((char *)block - 16);
}
#else
static FRAME void *take(size_t size)
{
	alignas(16) static char arena[1 << 16];
	static size_t used;

	if (size > sizeof(arena) - used)
		throw std::bad_alloc();
	used += 16 + size;
	return arena + used - size;
}

FRAME void operator delete(void *block) noexcept
{
	KEEP((char *)block);
}
#endif

FRAME void *operator new(size_t size)
{
	return take(size);
}

static FRAME void site_new(void)
{
	operator delete(operator new(48));
	KEEP((char *)operator new(32));
}

int main(void)
{
	free(KEEP((char *)malloc(1)));
	site_new();
	return 0;
}
