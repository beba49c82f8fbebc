// SPDX-License-Identifier: GPL-2.0-only
/* Two functions that gcc inlines into themselves: one that it has split, and one that recurses. */
#include <stdio.h>
#include <stdlib.h>

void *volatile kept;
volatile int returns;

void *obtain(int wanted)
{
	if (wanted != 1)
		return NULL;
	kept = malloc(1001); /* obtain */
	printf("%p\n", kept);
	puts("obtained");
	fflush(stdout);
	return kept;
}

/* gcc splits only a function that has callers. */
void *obtain_either(int wanted)
{
	return obtain(wanted) ? NULL : obtain(wanted + 1);
}

static inline void descend(int levels)
{
	if (levels)
		descend(levels - 1); /* deeper */
	else
		kept = malloc(1002); /* bottom */
	returns++;
}

int main(int argc, char **argv)
{
	void *(*volatile obtain_indirectly)(int) = obtain;
	void (*volatile descend_indirectly)(int) = descend;

	(void)argv;
	obtain_indirectly(argc); /* main obtains */
	descend_indirectly(5); /* main descends */
	return 0;
}
