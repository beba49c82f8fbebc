// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gains and gives back pages in every way, each in a function of its own. The first argument
 * chooses another part, and with a second one the program waits for a line before it starts.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

#define UNIT ((size_t)256 << 10)
#define HUGE_PAGE ((size_t)2 << 20)
#define SMALLEST_PAGE 4096
#define EXPECT(condition) ((condition) ? (void)0 : exit(__LINE__))

enum {
	ADVICE_POPULATE_WRITE = 23, /* Linux 5.14 */
	THREADS = 4,
	ROUNDS = 200,
	LEAKS = 4000,
	LEAK_BYTES = 1000,
	CHURN_PER_LEAK = 1000,
};

static char *older;

static char *map(void *address, size_t size, int flags)
{
	char *start = mmap(address, size, PROT_READ | PROT_WRITE,
			   MAP_ANONYMOUS | (flags & MAP_SHARED ? 0 : MAP_PRIVATE) | flags, -1, 0);

	EXPECT(start != MAP_FAILED);
	madvise(start, size, MADV_NOHUGEPAGE);
	return start;
}

/* Calls nothing, so that no page of the stack or of a library's data is first touched here. */
static inline __attribute__((always_inline)) char *touch(char *start, size_t size)
{
	for (size_t at = 0; at < size; at += SMALLEST_PAGE)
		((volatile char *)start)[at] = 1;
	return start;
}

/* Four units touched, of which the action gives some back. */
#define GIVES_BACK(name, flags, action)                                    \
	static FRAME void name(void)                                       \
	{                                                                  \
		char *start = touch(map(NULL, 4 * UNIT, flags), 4 * UNIT); \
                                                                           \
		action;                                                    \
	}

GIVES_BACK(by_munmap, 0, munmap(start + UNIT, UNIT))
GIVES_BACK(by_dontneed, 0, madvise(start, UNIT, MADV_DONTNEED))
GIVES_BACK(by_lazy_free, 0, madvise(start, UNIT, MADV_FREE))
GIVES_BACK(by_remove, MAP_SHARED, madvise(start, UNIT, MADV_REMOVE))
GIVES_BACK(by_mapping_over, 0, map(start, UNIT, MAP_FIXED))
GIVES_BACK(by_shrinking, 0, mremap(start, 4 * UNIT, 3 * UNIT, 0))
GIVES_BACK(fails_to_give_back, 0, madvise(start, UNIT, MADV_REMOVE))
GIVES_BACK(touches_again, 0, madvise(start, UNIT, MADV_DONTNEED); touch(start, UNIT))

static FRAME void by_brk(void)
{
	sbrk(UNIT - (size_t)sbrk(0) % UNIT);
	touch(sbrk(4 * UNIT), 4 * UNIT);
	sbrk(-UNIT);
}

static FRAME void only_reserves(void)
{
	map(NULL, 100 * UNIT, 0);
}

static FRAME void reads_then_writes(void)
{
	char *start = map(NULL, UNIT, 0);

	for (size_t at = 0; at < UNIT; at += SMALLEST_PAGE)
		KEEP((unsigned char)start[at]);
	touch(start, UNIT);
}

static FRAME void touches_a_file(void)
{
	int file = open("pages.data", O_CREAT | O_RDWR, 0600);

	EXPECT(ftruncate(file, 2 * UNIT) == 0);

	char *start = mmap(NULL, UNIT, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	touch(mremap(touch(start, UNIT), UNIT, 2 * UNIT, MREMAP_MAYMOVE), 2 * UNIT);
}

static FRAME void lets_the_kernel_touch(void)
{
	EXPECT(read(open("/dev/urandom", O_RDONLY), map(NULL, UNIT, 0), UNIT) == UNIT);
}

static FRAME void populates(void)
{
	touch(map(NULL, UNIT, MAP_POPULATE), UNIT);
	map(NULL, UNIT, MAP_LOCKED);

	char *start = map(NULL, UNIT, 0);

	if (madvise(start, UNIT, ADVICE_POPULATE_WRITE))
		touch(start, UNIT);
}

static FRAME void locks(void)
{
	EXPECT(mlock(touch(map(NULL, 2 * UNIT, 0), UNIT), 2 * UNIT) == 0);
}

static FRAME char *touches_what_moves(void)
{
	return touch(map(NULL, 2 * UNIT, 0), 2 * UNIT);
}

static FRAME void moves(char *start)
{
	start = mremap(start, 2 * UNIT, 3 * UNIT, MREMAP_MAYMOVE | MREMAP_FIXED,
		       map(NULL, 3 * UNIT, 0));
	munmap(touch(start, 3 * UNIT), UNIT);
}

static FRAME void fills_a_growing_block(char *start)
{
	touch(start, UNIT);
}

/* glibc resizes a block this large with mremap. The obstacles make it move. */
static void reallocates(void)
{
	char *block = NULL;

	for (size_t units = 1; units <= 4; units++) {
		block = realloc(block, (units + 1) * UNIT);
		fills_a_growing_block(block + (units - 1) * UNIT + UNIT / 2);
		map(NULL, UNIT, 0);
	}
}

static FRAME void writes_after_fork(char *start)
{
	touch(start, UNIT);
}

static FRAME void copies_in_child(char *start)
{
	touch(start + UNIT, UNIT);
}

static void forks(void)
{
	if (fork() == 0) {
		copies_in_child(older);
		_exit(0);
	}
	wait(NULL);
	writes_after_fork(older);
}

static void run_each(void)
{
	void (*const parts[])(void) = { by_munmap,
					by_dontneed,
					by_lazy_free,
					by_remove,
					by_mapping_over,
					by_shrinking,
					by_brk,
					fails_to_give_back,
					touches_again,
					only_reserves,
					reads_then_writes,
					touches_a_file,
					lets_the_kernel_touch,
					populates,
					locks,
					reallocates,
					forks };

	moves(touches_what_moves());
	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
		parts[i]();
}

static FRAME void touches_huge_pages(char *start)
{
	touch(start, 8 * HUGE_PAGE);
}

static void run_huge(void)
{
	char *start = map(NULL, 9 * HUGE_PAGE, 0);

	start += -(size_t)start % HUGE_PAGE;
	madvise(start, 8 * HUGE_PAGE, MADV_HUGEPAGE);
	touches_huge_pages(start);
	munmap(start + UNIT, UNIT);
}

static FRAME void *races(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		char *start = touch(map(NULL, UNIT / 4, 0), UNIT / 4);

		start = mremap(start, UNIT / 4, UNIT, MREMAP_MAYMOVE);
		if (round % 10)
			munmap(start, UNIT);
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

static FRAME void churns(size_t size)
{
	free(KEEP(memset(malloc(size), 1, size)));
}

static FRAME void churns_in_bulk(void)
{
	munmap(touch(map(NULL, 32 * UNIT, 0), 32 * UNIT), 32 * UNIT);
}

static FRAME void leaks(void)
{
	KEEP(memset(malloc(LEAK_BYTES), 1, LEAK_BYTES));
}

static void run_leak(void)
{
	for (int leak = 0; leak < LEAKS; leak++) {
		for (int i = 0; i < CHURN_PER_LEAK; i++)
			churns(16 + i % 800);
		if (leak % 1000 == 0)
			churns_in_bulk();
		leaks();
	}
}

static FRAME void storms(void)
{
	munmap(touch(map(NULL, UNIT / 4, 0), UNIT / 4), UNIT / 4);
}

static FRAME void leaks_in_a_storm(void)
{
	touch(map(NULL, UNIT / 64, 0), UNIT / 64);
}

/* The two callees have frames of one size, and this frame hides main from a short copy. */
static FRAME void run_storm(void)
{
	char room[8192];

	KEEP(room);
	for (int round = 0; round < LEAKS; round++) {
		storms();
		leaks_in_a_storm();
	}
}

/* A page of the stack that is first touched later would count for whatever runs then. */
static FRAME void touch_the_stack(void)
{
	char room[UNIT];

	touch(room, sizeof(room));
}

int main(int argc, char **argv)
{
	char byte;

	touch_the_stack();
	older = touch(map(NULL, 2 * UNIT, 0), 2 * UNIT);
	if (argc > 2)
		EXPECT(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
	if (strcmp(argv[1], "each") == 0)
		run_each();
	else if (strcmp(argv[1], "huge") == 0)
		run_huge();
	else if (strcmp(argv[1], "threads") == 0)
		run_threads();
	else if (strcmp(argv[1], "storm") == 0)
		run_storm();
	else if (strcmp(argv[1], "lock") == 0)
		EXPECT(mlockall(MCL_FUTURE) == 0);
	else
		run_leak();
	return 0;
}
