// SPDX-License-Identifier: GPL-2.0-only
/* Every allocator function and every edge of its meaning, each from a function of its own. */
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

#include "traced.h"

#define HUGE_SIZE KEEP(SIZE_MAX - 4096)

static void *global_block;

FRAME static void each_function(void)
{
	KEEP(malloc(1));
	KEEP(calloc(2, 5));
	KEEP(realloc(KEEP((void *)0), 100));
	KEEP(memalign(64, 1000));
	KEEP(aligned_alloc(64, 10048));
	KEEP(valloc(100000));
	KEEP(pvalloc(1000000));
}

FRAME static void nested(void)
{
	void *block;

	KEEP(memalign(8, 3));
	KEEP(reallocarray(KEEP((void *)0), 5, 6));
	if (posix_memalign(KEEP(&block), sizeof(void *), 300))
		abort();
}

FRAME static void stored_anywhere(void **in_heap)
{
	void *on_stack;

	if (posix_memalign(KEEP(&on_stack), 256, 7) ||
	    posix_memalign(KEEP(&global_block), 256, 70) || posix_memalign(in_heap, 4096, 700))
		abort();
	free(on_stack);
	free(*in_heap);
}

FRAME static void failures(void)
{
	void *kept = KEEP(malloc(55));
	void *untouched = kept;

	if (KEEP(malloc(HUGE_SIZE)) || KEEP(realloc(kept, HUGE_SIZE)) ||
	    KEEP(calloc(HUGE_SIZE, 16)) || !posix_memalign(KEEP(&untouched), 64, HUGE_SIZE) ||
	    !posix_memalign(KEEP(&untouched), KEEP(3), 8))
		abort();
}

FRAME static void resized_to_nothing(void)
{
	KEEP(realloc(KEEP(malloc(11000)), KEEP(0)));
	free(KEEP((void *)0));
}

FRAME static void grown(void)
{
	void *block = KEEP(malloc(10));

	block = KEEP(realloc(block, 12));
	block = KEEP(realloc(block, 4000000));
	KEEP(realloc(block, 5000000));
}

FRAME static void empty(void)
{
	free(KEEP(malloc(KEEP(0))));
}

int main(void)
{
	void **slot = KEEP(malloc(sizeof(uint64_t)));

	each_function();
	nested();
	stored_anywhere(slot);
	failures();
	resized_to_nothing();
	grown();
	empty();
	free(slot);
	return 0;
}
