// SPDX-License-Identifier: GPL-2.0-only
/* Usage: family SCENE [PROGRAM]. Processes that fork, vfork and exec around their allocations. */
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

static char **program;

FRAME static void *allocate(size_t size)
{
	return KEEP(malloc(size));
}

FRAME static void *work(void *unused)
{
	for (int i = 0; i < 500; i++)
		free(allocate(10));
	return unused;
}

static void *work_with_a_thread(void *unused)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	return work(unused);
}

static void pinned_threads(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int child = 0; child < 3; child++) {
		if (fork() == 0) {
			work_with_a_thread(NULL);
			_exit(0);
		}
		wait(NULL);
	}
	work(NULL);
}

static void inherited(void)
{
	void *block = allocate(7000);

	if (fork() == 0) {
		free(block);
		allocate(30);
		_exit(0);
	}
	wait(NULL);
}

/* What a vfork child allocates stays in its parent's heap, as it does in shells. */
static void shared(void)
{
	static void *volatile block;

	if (vfork() == 0) {
		block = allocate(123);
		execv(program[0], program);
		_exit(1);
	}
	wait(NULL);
	free(block);
}

static void *replace(void *unused)
{
	allocate(999);
	execv(program[0], program);
	return unused;
}

static void replaced_by_a_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, replace, NULL);
	pause();
}

static void spawned(void)
{
	pid_t child;

	posix_spawn(&child, program[0], NULL, NULL, program, environ);
	wait(NULL);
}

static void orphan(void)
{
	if (fork() == 0) {
		usleep(300000);
		allocate(4321);
	}
}

static void *outlive_main(void *unused)
{
	usleep(100000);
	return work(unused);
}

static void main_thread_ends_first(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive_main, NULL);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "pinned", pinned_threads },
		{ "inherited", inherited },
		{ "vfork", shared },
		{ "exec", replaced_by_a_thread },
		{ "spawn", spawned },
		{ "orphan", orphan },
		{ "headless", main_thread_ends_first },
	};

	program = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].play();
			return 0;
		}
	}
	return 2;
}
