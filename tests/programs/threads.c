// SPDX-License-Identifier: GPL-2.0-only
/* Usage: threads leak|churn|handoff|resize THREADS COUNT */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "traced.h"

enum {
	MAX_THREADS = 64,
	SLOTS = 8,
};

static long count;
static void *_Atomic slots[SLOTS];

FRAME static void *leak(void *unused)
{
	for (long i = 0; i < count; i++)
		KEEP(malloc(4));
	return unused;
}

FRAME static void *churn(void *unused)
{
	for (long i = 0; i < count; i++)
		free(KEEP(malloc(40)));
	return unused;
}

/* Each block is released by whichever thread comes next, and its address reused at once. */
FRAME static void *handoff(void *unused)
{
	for (long i = 0; i < count; i++)
		free(atomic_exchange(&slots[i % SLOTS], malloc(2000)));
	return unused;
}

/* Blocks move, so their old addresses go to other threads while realloc is still returning. */
FRAME static void *resize(void *unused)
{
	for (long i = 0; i < count; i++) {
		void *block = realloc(KEEP(malloc(2000)), 6000);

		free(atomic_exchange(&slots[i % SLOTS], block));
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];

	if (argc != 4)
		return 2;

	void *(*work)(void *) = !strcmp(argv[1], "leak")      ? leak
				: !strcmp(argv[1], "churn")   ? churn
				: !strcmp(argv[1], "handoff") ? handoff
							      : resize;
	long thread_count = strtol(argv[2], NULL, 10);

	count = strtol(argv[3], NULL, 10);
	for (long i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < SLOTS; i++)
		free(slots[i]);
	return 0;
}
