// SPDX-License-Identifier: GPL-2.0-only
/* Uses jemalloc's own interface, under the prefix je_. */
#include <stddef.h>

#include "traced.h"

void *je_mallocx(size_t size, int flags);
void *je_rallocx(void *block, size_t size, int flags);
void je_dallocx(void *block, int flags);
void je_sdallocx(void *block, size_t size, int flags);

int main(void)
{
	je_dallocx(je_mallocx(100, 0), 0);
	je_sdallocx(je_mallocx(200, 0), 200, 0);
	return !KEEP(je_rallocx(je_mallocx(300, 0), 50000, 0));
}
