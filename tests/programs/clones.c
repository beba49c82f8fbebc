// SPDX-License-Identifier: GPL-2.0-only
/*
 * A child process and its thread take turns on one CPU, which lets the kernel swap their events.
 * It answers a line of input after each step: the thread has started and run; the thread has
 * exited and the child has leaked 100 blocks.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

static sem_t started, released;

static void await_line(void)
{
	char byte = 0;

	while (byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1)
		;
}

static void *linger(void *unused)
{
	sem_post(&started);
	sem_wait(&released);
	return unused;
}

FRAME static void leak(void)
{
	for (int i = 0; i < 100; i++)
		KEEP(malloc(10));
}

static void be_the_child(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, linger, NULL);
	sem_wait(&started);
	puts("started");
	await_line();
	sem_post(&released);
	pthread_join(thread, NULL);
	usleep(100000); /* a joined thread has yet to give up its events */
	leak();
	puts("leaked");
}

int main(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	sched_setaffinity(0, sizeof(one), &one);
	/*
	 * With this policy a woken thread waits for the other to sleep, so they switch in a fixed
	 * order.
	 */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	sem_init(&started, 0, 0);
	sem_init(&released, 0, 0);
	setlinebuf(stdout);
	puts("ready");
	await_line();
	if (fork() == 0)
		be_the_child();
	wait(NULL);
	return 0;
}
