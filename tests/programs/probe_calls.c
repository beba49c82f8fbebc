// SPDX-License-Identifier: GPL-2.0-only
/* Calls each of libc's functions with sizes that nothing else uses, and prints the blocks. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "traced.h"

int main(void)
{
	void *first = KEEP(malloc(70001));
	unsigned long first_address = (unsigned long)first;
	void *zeroed = KEEP(calloc(7, 70002));
	void *moved = KEEP(realloc(first, 70003));
	void *aligned = KEEP(memalign(128, 70004));
	void *stored = NULL;

	if (posix_memalign(&stored, 256, 70005))
		return 1;
	printf("%lu %lu %lu %lu %lu\n", first_address, (unsigned long)zeroed, (unsigned long)moved,
	       (unsigned long)aligned, (unsigned long)stored);
	free(stored);
	return 0;
}
