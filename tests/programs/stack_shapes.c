// SPDX-License-Identifier: GPL-2.0-only
/* Allocates under every kind of frame. Each allocation has its own size. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#include "traced.h"

static char other_stack[256 * 1024];
static volatile sig_atomic_t size_for_handler;

static FRAME void leaf(size_t size)
{
	KEEP(malloc(size));
}

static FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		leaf(1001);
}

static FRAME void realigned(size_t size)
{
	char aligned[64] __attribute__((aligned(64)));

	KEEP(&aligned[0]);
	KEEP(alloca(size));
	leaf(size);
}

static FRAME void large_frame(void)
{
	char large[128 * 1024];

	memset(KEEP(&large[0]), 1, sizeof(large));
	leaf(1003);
	KEEP(&large[0]);
}

static FRAME void handler(int signal)
{
	leaf(size_for_handler);
	size_for_handler = 0;
}

static FRAME void interrupted(size_t size, int flags)
{
	size_for_handler = size;
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 1000 }, NULL);
	while (size_for_handler)
		;
}

static FRAME void *in_thread(void *argument)
{
	leaf(1006);
	return NULL;
}

static FRAME void in_coroutine(void)
{
	leaf(1007);
}

static FRAME void at_exit(void)
{
	leaf(1008);
}

int main(void)
{
	ucontext_t caller, coroutine;
	pthread_t thread;

	recurse(300);
	realigned(1002);
	large_frame();
	interrupted(1004, SA_SIGINFO);
	interrupted(1005, SA_ONSTACK);
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, in_coroutine, 0);
	swapcontext(&caller, &coroutine);
	return atexit(at_exit);
}
