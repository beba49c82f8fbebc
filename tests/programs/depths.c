// SPDX-License-Identifier: GPL-2.0-only
/* Usage: depths EXECS. Each image makes 7 × 12,000 nested calls, from every depth up to 24 KiB. */
#include <alloca.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

FRAME static void descend(size_t bytes)
{
	KEEP(alloca(bytes));
	free(KEEP(realloc(KEEP((void *)0), 8)));
}

static void *work(void *unused)
{
	for (size_t i = 0; i < 12000; i++)
		descend(i % 1536 * 16);
	return unused;
}

static void *work_beside_a_thread(void *unused)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	work(unused);
	pthread_join(thread, NULL);
	return unused;
}

int main(int argc, char **argv)
{
	long execs = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t thread;
	char fewer[24];

	work(NULL);
	if (fork() == 0) {
		work_beside_a_thread(NULL);
		return 0;
	}
	for (int i = 0; i < 2; i++) {
		pthread_create(&thread, NULL, work_beside_a_thread, NULL);
		pthread_join(thread, NULL);
	}
	wait(NULL);
	snprintf(fewer, sizeof(fewer), "%ld", execs - 1);
	return execs ? execl(argv[0], argv[0], fewer, NULL) : 0;
}
