// SPDX-License-Identifier: GPL-2.0-only
/* Usage: loop COUNT [THREADS [keep]]. A malloc/free loop under 8 to 23 frames. */
#include <pthread.h>
#include <stdlib.h>

#include "../programs/traced.h"

enum {
	MAX_THREADS = 256,
	FEWEST_FRAMES = 8,
	DEPTHS = 16,
};

static long count;
static int keep;

FRAME static void descend(int frames, size_t size)
{
	if (frames > 1) {
		descend(frames - 1, size);
		return;
	}

	void *block = KEEP(malloc(size));

	if (!keep)
		free(block);
}

static void *work(void *unused)
{
	for (long i = 0; i < count; i++)
		descend(FEWEST_FRAMES + i % DEPTHS, 16 + i % 200);
	return unused;
}

int main(int argc, char **argv)
{
	long thread_count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	pthread_t threads[MAX_THREADS];

	if (argc < 2 || thread_count < 1 || thread_count > MAX_THREADS)
		return 2;
	count = strtol(argv[1], NULL, 10) / thread_count;
	keep = argc > 3;
	for (long i = 1; i < thread_count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	work(NULL);
	for (long i = 1; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
