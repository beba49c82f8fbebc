// SPDX-License-Identifier: GPL-2.0-only
/* Three phases with pauses between, each with its own sites, for views of a range of time. */
#include <stdlib.h>
#include <unistd.h>

#include "traced.h"

enum {
	PAUSE_US = 200000
};

FRAME static void *load_table(void)
{
	return KEEP(malloc(300000));
}

FRAME static void scratch(void)
{
	for (int i = 0; i < 400; i++)
		free(KEEP(malloc(32)));
}

FRAME static void spike(void)
{
	free(KEEP(malloc(2000000)));
}

/* The tests give this function other names. */
FRAME void renamed(void)
{
	for (int i = 0; i < 5; i++)
		KEEP(malloc(100000));
}

/* The older of two equal blocks goes first, so neither is temporary. */
FRAME static void pair(void)
{
	void *blocks[2];

	for (volatile int i = 0; i < 2; i++)
		blocks[i] = KEEP(malloc(640));
	free(blocks[0]);
	free(blocks[1]);
}

FRAME static void serve(void)
{
	renamed();
	pair();
}

int main(void)
{
	void *table = load_table();

	scratch();
	usleep(PAUSE_US);
	spike();
	usleep(PAUSE_US);
	serve();
	usleep(PAUSE_US);
	free(table);
	return 0;
}
