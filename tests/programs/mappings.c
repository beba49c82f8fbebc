// SPDX-License-Identifier: GPL-2.0-only
/* Maps memory in every way, each in a function of its own. An argument chooses another part. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

#ifdef SYS_mmap2
#define RAW_MMAP SYS_mmap2
#else
#define RAW_MMAP SYS_mmap
#endif

#define UNIT ((size_t)64 << 10) /* whole pages on every machine */
#define WRITABLE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define EXPECT(condition) ((condition) ? (void)0 : exit(__LINE__))

enum {
	THREADS = 4,
	ROUNDS = 1000,
};

static int file;

static char *map(void *address, size_t size, int flags)
{
	char *start = mmap(address, size, WRITABLE, flags, flags & MAP_ANONYMOUS ? -1 : file, 0);

	EXPECT(start != MAP_FAILED);
	return start;
}

static FRAME void keeps_odd_size(void)
{
	map(NULL, 10000, ANONYMOUS);
}

static FRAME void unmaps_by_whole_pages(void)
{
	munmap(map(NULL, UNIT, ANONYMOUS), UNIT - 100);
}

static FRAME void unmaps_the_middle(void)
{
	munmap(map(NULL, 5 * UNIT, ANONYMOUS) + UNIT, 2 * UNIT);
}

static FRAME void calls_the_kernel_itself(void)
{
	syscall(RAW_MMAP, NULL, 3 * UNIT, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static FRAME char *is_covered(void)
{
	return map(NULL, 4 * UNIT, ANONYMOUS);
}

static FRAME void covers(char *start)
{
	map(start, UNIT, ANONYMOUS | MAP_FIXED);
	map(start + 2 * UNIT, UNIT, MAP_PRIVATE | MAP_FIXED);
}

static FRAME char *is_remapped(void)
{
	return map(NULL, 2 * UNIT, ANONYMOUS);
}

static FRAME void grows(char *start)
{
	mremap(start, 2 * UNIT, 9 * UNIT + 1, MREMAP_MAYMOVE);
}

static FRAME void shrinks(char *start)
{
	mremap(start, 2 * UNIT, UNIT, 0);
}

static FRAME void moves(char *start, char *to)
{
	mremap(start, 2 * UNIT, 2 * UNIT, MREMAP_MAYMOVE | MREMAP_FIXED, to);
}

static FRAME char *remaps_file(char *start)
{
	start = mremap(start, UNIT, 20 * UNIT, MREMAP_MAYMOVE);
	return mremap(start, 20 * UNIT, 400 * UNIT, MREMAP_MAYMOVE);
}

static FRAME void moves_the_break(void)
{
	sbrk(3 * UNIT + 10);
	sbrk(-UNIT);
}

static FRAME void fails(void)
{
	char *start = map(NULL, 2 * UNIT, ANONYMOUS);

	EXPECT(mmap(NULL, -UNIT, WRITABLE, ANONYMOUS, -1, 0) == MAP_FAILED);
	EXPECT(mremap(start, UNIT, 8 * UNIT, 0) == MAP_FAILED);
	EXPECT(brk((void *)-UNIT) != 0);
	EXPECT(mmap(NULL, UNIT, WRITABLE, MAP_PRIVATE, -1, 0) == MAP_FAILED);
	EXPECT(munmap(start + 1, UNIT) != 0);
}

static FRAME void uses_malloc(void)
{
	KEEP(malloc(1 << 20));
	KEEP(realloc(KEEP(malloc(2 << 20)), 3 << 20));
	KEEP(malloc(100000));
}

/* glibc maps an arena for a thread whose first call is this. */
static FRAME void *frees_first(void *block)
{
	free(block);
	return NULL;
}

/* On x86-64 and i386 these have the numbers of the other one's memory calls. */
static FRAME void calls_namesakes(void)
{
	static char bytes[100000];
	int ends[2];

	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	send(ends[0], bytes, sizeof(bytes), 0);
	recv(ends[1], bytes, sizeof(bytes), 0);
	fchmod(ends[0], 0600);
	EXPECT(chdir(".") == 0);
}

static FRAME void forks(void)
{
	char *start = map(NULL, UNIT, ANONYMOUS);

	if (fork() == 0) {
		munmap(start, UNIT);
		sbrk(7);
		_exit(0);
	}
	wait(NULL);
}

static void run_each(void)
{
	pthread_t thread;

	keeps_odd_size();
	unmaps_by_whole_pages();
	unmaps_the_middle();
	calls_the_kernel_itself();
	covers(is_covered());
	grows(is_remapped());
	shrinks(is_remapped());
	moves(is_remapped(), is_remapped());
	remaps_file(map(NULL, UNIT, MAP_PRIVATE));
	moves_the_break();
	fails();
	uses_malloc();
	calls_namesakes();
	forks();
	pthread_create(&thread, NULL, frees_first, KEEP(malloc(1)));
	pthread_join(thread, NULL);
}

/* Each thread is given the addresses that another is just letting go of. */
static FRAME void *races(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		char *start = map(NULL, UNIT, ANONYMOUS);

		memset(start, 1, UNIT);
		start = mremap(start, UNIT, 2 * UNIT, MREMAP_MAYMOVE);
		if (round % 10)
			munmap(start, 2 * UNIT);
	}
	return unused;
}

static void run_threads(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, races, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void run_when_told(void)
{
	char *old = is_remapped(), *old_file = map(NULL, UNIT, MAP_PRIVATE), byte;

	sbrk(UNIT - (size_t)sbrk(0) % UNIT);
	EXPECT(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
	grows(old);
	remaps_file(old_file);
	moves_the_break();
	keeps_odd_size();
}

int main(int argc, char **argv)
{
	file = open("/proc/self/exe", O_RDONLY);
	if (argc == 1)
		run_each();
	else if (strcmp(argv[1], "threads") == 0)
		run_threads();
	else
		run_when_told();
	return 0;
}
