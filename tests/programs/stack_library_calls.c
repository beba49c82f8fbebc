// SPDX-License-Identifier: GPL-2.0-only
/* Allocates from within the C library. */
#include <string.h>

#include "traced.h"

static FRAME void copy(void)
{
	char text[1001] = { 0 };

	KEEP(strdup(memset(text, 'x', sizeof(text) - 1)));
}

int main(void)
{
	copy();
	return 0;
}
