// SPDX-License-Identifier: GPL-2.0-only
/* Everything goes through one wrapper, whose name gives nothing away. */
#include <stdlib.h>

#include "traced.h"

FRAME static void *obtain(size_t size)
{
	return KEEP(malloc(size));
}

FRAME static void parse(void)
{
	obtain(3000);
}

FRAME static void plan(void)
{
	obtain(2000);
}

FRAME static void render(void)
{
	obtain(1000);
}

int main(void)
{
	parse();
	plan();
	render();
	return 0;
}
