// SPDX-License-Identifier: GPL-2.0-only
/* Any number of calls, with the same 100 blocks live throughout. */
#include <stdlib.h>

#include "traced.h"

int main(int argc, char **argv)
{
	static void *blocks[100];

	for (int i = atoi(argv[1]); i > 0; i--) {
		free(blocks[i % 100]);
		blocks[i % 100] = KEEP(malloc(32));
	}
	return 0;
}
