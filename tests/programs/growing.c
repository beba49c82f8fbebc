// SPDX-License-Identifier: GPL-2.0-only
/* A leak beside a much larger cache, and on request a pause in ms and one young block. */
#include <stdlib.h>
#include <unistd.h>

#include "traced.h"

enum {
	REQUESTS = 200,
	CACHE_SLOTS = 10,
};

FRAME static void remember(int request)
{
	static void *slots[CACHE_SLOTS];
	void *evicted = slots[request % CACHE_SLOTS];

	slots[request % CACHE_SLOTS] = KEEP(malloc(50000));
	free(evicted);
}

FRAME static void forget(void)
{
	KEEP(malloc(100));
}

FRAME static void last_words(void)
{
	KEEP(malloc(77));
}

int main(int argc, char **argv)
{
	for (int request = 0; request < REQUESTS; request++) {
		remember(request);
		forget();
		usleep(3000);
	}
	if (argc > 1) {
		usleep(atoi(argv[1]) * 1000);
		last_words();
	}
	return 0;
}
