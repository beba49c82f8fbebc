// SPDX-License-Identifier: GPL-2.0-only
/* Sites with known figures, for the reports. -DCHANGED builds the version after a change. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

FRAME static void hold_peak(void)
{
	void *big = KEEP(malloc(1 << 20)), *small = KEEP(malloc(1 << 10));

	free(big);
	free(small);
}

FRAME static void leak(void)
{
#ifdef CHANGED
	for (int i = 0; i < 5; i++)
		KEEP(malloc(1000));
#else
	for (int i = 0; i < 3; i++)
		KEEP(malloc(1000)); /* the leak */
#endif
}

FRAME static void churn(void)
{
	for (int i = 0; i < 500; i++)
		free(KEEP(malloc(24)));
}

FRAME static void append(void)
{
	void *text = NULL;

	for (int size = 100; size <= 5000; size += 100)
		text = KEEP(realloc(text, size));
	free(text);
}

FRAME static void *in_thread(void *unused)
{
	pthread_setname_np(pthread_self(), "helper");
	free(KEEP(malloc(7777)));
	return unused;
}

FRAME static void in_child(void)
{
	KEEP(malloc(4242));
	_exit(0);
}

FRAME static void spawn(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0)
		in_child();
	wait(NULL);
}

int main(int argc, char **argv)
{
	leak();
	hold_peak();
	churn();
	append();
	if (argc > 1 && strcmp(argv[1], "spawn") == 0)
		spawn();
	puts("done");
	return 0;
}
