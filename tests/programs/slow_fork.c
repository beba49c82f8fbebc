// SPDX-License-Identifier: GPL-2.0-only
/* One thread after another turns busy, and at once starts a fork that takes a long time. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

enum {
	ROUNDS = 12,
	MAPPINGS = 30000,
};

FRAME static void in_child(void)
{
	usleep(50000);
	for (int i = 0; i < 50; i++)
		KEEP(malloc(8));
}

static void *work(void *calls)
{
	for (long i = 0; i < (long)calls; i++)
		free(KEEP(malloc(8)));
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	wait(NULL);
	return NULL;
}

int main(void)
{
	/* Alternating protections keep the mappings apart, and a fork copies them one by one. */
	for (int i = 0; i < MAPPINGS; i++)
		KEEP(mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			  0));
	for (int round = 0; round < ROUNDS; round++) {
		pthread_t thread;

		pthread_create(&thread, NULL, work, (char *)NULL + 520 + 40 * round);
		pthread_join(thread, NULL);
	}
	return 0;
}
