// SPDX-License-Identifier: GPL-2.0-only
/* The demo: a cache that forgets to free what it evicts, beside a formatter that only churns. */
#include <stdio.h>
#include <stdlib.h>

#include "traced.h"

enum {
	REQUESTS = 1000,
	CACHE_SLOTS = 16,
};

static char *cache[CACHE_SLOTS];

FRAME static void cache_response(int request)
{
	cache[request % CACHE_SLOTS] = KEEP(malloc(1000));
}

FRAME static void format_log_line(int request)
{
	char *line = KEEP(malloc(64));

	snprintf(line, 64, "request %d", request);
	free(KEEP(line));
}

FRAME static void serve(int request)
{
	format_log_line(request);
	cache_response(request);
}

int main(void)
{
	void *table = KEEP(calloc(4096, 1024));

	for (int request = 0; request < REQUESTS; request++)
		serve(request);
	free(table);
	return 0;
}
