// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints its pid, then obeys one command a line, answering each with "done":
 *   leak N, churn N      allocate 24 bytes N times, keeping or freeing them
 *   release N            free N of the leaked blocks
 *   hire N, shift N      start N waiting threads; have each of them leak N blocks
 *   child N, busy N      fork a child that leaks N blocks; start N threads that churn for ever
 *   rotate N             start N threads that keep starting short-lived ones
 *   join FOLDER, exec FILE, crash
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

enum {
	MAX_THREADS = 2000
};

static __thread void **leaked;
static sem_t go[MAX_THREADS], finished;
static long hired, shift_size;

FRAME static void leak(long count)
{
	while (count-- > 0) {
		void **block = KEEP(malloc(24));

		*block = leaked;
		leaked = block;
	}
}

FRAME static void churn(long count)
{
	while (count-- > 0)
		free(KEEP(malloc(24)));
}

static void release(long count)
{
	while (count-- > 0) {
		void **block = leaked;

		leaked = *block;
		free(block);
	}
}

static void *wait_for_shifts(void *signal)
{
	while (sem_wait(signal) == 0) {
		leak(shift_size);
		sem_post(&finished);
	}
	abort();
}

static void *churn_briefly(void *unused)
{
	churn(20);
	return unused;
}

static void *churn_for_ever(void *unused)
{
	for (;;) {
		churn_briefly(unused);
		usleep(200);
	}
}

static pthread_t start(void *(*work)(void *), void *argument)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	if (pthread_create(&thread, &attr, work, argument))
		abort();
	return thread;
}

static void *rotate(void *unused)
{
	for (;;) {
		pthread_join(start(churn_briefly, unused), NULL);
		usleep(500);
	}
}

static void shift(long count)
{
	shift_size = count;
	for (long i = 0; i < hired; i++)
		sem_post(&go[i]);
	for (long i = 0; i < hired; i++)
		sem_wait(&finished);
}

static void child(long count)
{
	if (fork() == 0) {
		leak(count);
		_exit(0);
	}
	wait(NULL);
}

static void join(const char *folder)
{
	char path[4200];

	snprintf(path, sizeof(path), "%s/cgroup.procs", folder);

	FILE *members = fopen(path, "w");

	if (!members || fprintf(members, "%d\n", getpid()) < 0 || fclose(members))
		abort();
}

static void obey(const char *verb, char *word)
{
	long count = strtol(word, NULL, 10);

	if (!strcmp(verb, "leak"))
		leak(count);
	else if (!strcmp(verb, "churn"))
		churn(count);
	else if (!strcmp(verb, "release"))
		release(count);
	else if (!strcmp(verb, "shift"))
		shift(count);
	else if (!strcmp(verb, "child"))
		child(count);
	else if (!strcmp(verb, "join"))
		join(word);
	else if (!strcmp(verb, "exec"))
		execl(word, word, NULL);
	else if (!strcmp(verb, "crash"))
		abort();
	else if (!strcmp(verb, "hire"))
		while (count-- > 0)
			start(wait_for_shifts, &go[hired++]);
	else
		while (count-- > 0)
			start(strcmp(verb, "busy") == 0 ? churn_for_ever : rotate, NULL);
}

int main(void)
{
	char line[4200], verb[16], word[4096] = "";

	for (int i = 0; i < MAX_THREADS; i++)
		sem_init(&go[i], 0, 0);
	sem_init(&finished, 0, 0);
	printf("%d\n", getpid());
	for (fflush(stdout); fgets(line, sizeof(line), stdin); fflush(stdout)) {
		if (sscanf(line, "%15s %4095s", verb, word) > 0)
			obey(verb, word);
		puts("done");
	}
	return 0;
}
