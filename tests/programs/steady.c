// SPDX-License-Identifier: GPL-2.0-only
/* Runs until it is ended: one site holds most, one grows, one churns, and the output is rude. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "traced.h"

FRAME static void hold(void)
{
	KEEP(malloc(64 << 20));
}

FRAME static void grow(size_t size)
{
	KEEP(malloc(size));
}

FRAME static void on_request(void)
{
	grow(1000);
}

FRAME static void on_timer(void)
{
	grow(10);
}

FRAME static void churn(void)
{
	for (int i = 0; i < 20; i++)
		free(KEEP(malloc(16)));
}

int main(void)
{
	hold();
	for (int round = 0;; round++) {
		on_request();
		on_timer();
		churn();
		if (round % 20 == 0)
			fprintf(stderr, "\033[5;5Hchatter %d\n", round);
		usleep(10000);
	}
}
