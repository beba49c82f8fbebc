// SPDX-License-Identifier: GPL-2.0-only
/* Maps code more often than a ring has room to tell. */
#include <sys/mman.h>

int main(void)
{
	for (int i = 0; i < 20000; i++)
		munmap(mmap(0, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	return 0;
}
