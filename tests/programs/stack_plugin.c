// SPDX-License-Identifier: GPL-2.0-only
/* A library that allocates SIZE bytes in NAME, under a frame of that size, and more as it loads. */
#include <stdlib.h>

#include "traced.h"

#ifndef SIZE
#define SIZE 1
#endif

static FRAME void NAME(void)
{
	char frame[SIZE];

	KEEP(&frame[0]);
	KEEP(malloc(SIZE));
}

FRAME void enter(void)
{
	NAME();
}

static FRAME __attribute__((constructor)) void on_load(void)
{
	KEEP(malloc(SIZE + 1));
}

static FRAME void on_unload(void)
{
	KEEP(malloc(SIZE + 2));
}

/* As the destructors of C++'s globals are registered. */
static __attribute__((constructor)) void arrange_unload(void)
{
	atexit(on_unload);
}
