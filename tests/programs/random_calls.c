// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: random_calls SEED THREADS CALLS in-turn|at-once
 *
 * Threads make random allocator calls on blocks that they share, fork, exit and are replaced. Each
 * call is entered in a ledger, which is printed as JSON. Only in turn is the ledger's peak exact.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

enum {
	SLOTS = 61,
	DEPTHS = 3,
	GENERATIONS = 3,
	MAX_THREADS = 16,
	CHILD_CALLS = 40,
};

#define FUNCTIONS(X)                                                    \
	X(realloc, realloc(old, size))                                  \
	X(reallocarray, reallocarray(old, size / 4, 4))                 \
	X(malloc, malloc(size))                                         \
	X(calloc, calloc(4, size / 4))                                  \
	X(memalign, memalign(64, size))                                 \
	X(aligned_alloc, aligned_alloc(32, size))                       \
	X(posix_memalign, posix_memalign(&old, 128, size) ? NULL : old) \
	X(valloc, valloc(size))                                         \
	X(pvalloc, pvalloc(size))

#define DEFINE(name, call)                                     \
	FRAME static void *call_##name(void *old, size_t size) \
	{                                                      \
		return call;                                   \
	}
FUNCTIONS(DEFINE)

#define ROW(name, call) { "call_" #name, call_##name },
static const struct function {
	const char *name;
	void *(*call)(void *old, size_t size);
} functions[] = { FUNCTIONS(ROW) };

enum {
	RESIZERS = 2, /* the first of the functions */
	FUNCTION_COUNT = sizeof(functions) / sizeof(*functions),
};

struct site {
	_Atomic long allocations, bytes, temporary, unfreed_blocks, unfreed_bytes;
};

/* Shared with forked children. */
static struct {
	struct site sites[FUNCTION_COUNT][DEPTHS];
	_Atomic long frees, failed, live_bytes, peak_bytes;
} * ledger;

static struct slot {
	pthread_mutex_t lock;
	void *block;
	long size;
	long number; /* of the allocation */
	struct site *site;
	bool by_child;
} slots[SLOTS];

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_started;
static bool in_turn, is_child;
static long calls;
static _Atomic long allocation_count;
static __thread long latest; /* the number of the allocation that the thread's last call made */
static __thread unsigned int seed;

static unsigned int below(unsigned int limit)
{
	return rand_r(&seed) % limit;
}

static void enter_release(struct slot *slot)
{
	if (!slot->block)
		return;
	if (slot->by_child == is_child) {
		ledger->frees++;
		ledger->live_bytes -= slot->size;
		slot->site->unfreed_blocks--;
		slot->site->unfreed_bytes -= slot->size;
		slot->site->temporary += slot->number == latest;
	}
	slot->block = NULL;
	latest = 0;
}

static void enter_allocation(struct slot *slot, struct site *site, void *block, long size)
{
	slot->block = block;
	slot->size = size;
	slot->number = latest = ++allocation_count;
	slot->site = site;
	slot->by_child = is_child;
	site->allocations++;
	site->bytes += size;
	site->unfreed_blocks++;
	site->unfreed_bytes += size;
	ledger->live_bytes += size;
	if (ledger->live_bytes > ledger->peak_bytes)
		ledger->peak_bytes = ledger->live_bytes;
}

FRAME static void *descend(unsigned int depth, unsigned int function, void *old, size_t size)
{
	return depth ? descend(depth - 1, function, old, size)
		     : functions[function].call(old, size);
}

/* Nothing, small, above the threshold for mmap, or impossible. */
static size_t random_size(void)
{
	switch (below(16)) {
	case 0:
		return 0;
	case 1:
		return 4 * below(100000);
	case 2:
		return (size_t)1 << 62;
	default:
		return 4 * below(64);
	}
}

static void use(struct slot *slot)
{
	unsigned int function = below(slot->block ? 2 * RESIZERS : FUNCTION_COUNT + 1);
	unsigned int depth = below(DEPTHS);
	size_t size = random_size();

	if (function >= (slot->block ? RESIZERS : FUNCTION_COUNT)) {
		free(slot->block);
		enter_release(slot);
		return;
	}

	void *block = descend(depth, function, slot->block, size);

	if (!block && size) {
		ledger->failed++;
		latest = 0;
		return;
	}
	enter_release(slot);
	if (block)
		enter_allocation(slot, &ledger->sites[function][depth], block, size);
}

/* A slot that another thread holds is passed over, so a child cannot wait for ever. */
static void use_some_slot(void)
{
	static __thread unsigned int index;

	if (below(4))
		index = below(SLOTS);
	if (pthread_mutex_trylock(&slots[index].lock))
		return;
	use(&slots[index]);
	pthread_mutex_unlock(&slots[index].lock);
}

static void fork_and_wait(void)
{
	pid_t child = fork();
	int status;

	if (child) {
		if (waitpid(child, &status, 0) != child || status)
			abort();
		return;
	}
	is_child = true;
	for (int i = 0; i < CHILD_CALLS; i++)
		use_some_slot();
	for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
		ledger->live_bytes -= slot->block && slot->by_child ? slot->size : 0;
	_exit(0);
}

static void *work(void *own_seed)
{
	seed = (uintptr_t)own_seed;
	pthread_barrier_wait(&all_started);
	for (long i = 0, fork_at = below(2 * calls); i < calls; i++) {
		if (in_turn)
			pthread_mutex_lock(&turn);
		(i == fork_at ? fork_and_wait : use_some_slot)();
		if (in_turn)
			pthread_mutex_unlock(&turn);
	}
	return NULL;
}

static void print_ledger(void)
{
	static char buffer[BUFSIZ];

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	printf("{\"frees\": %ld, \"failed\": %ld, \"peak_bytes\": %ld, \"sites\": {", ledger->frees,
	       ledger->failed, ledger->peak_bytes);
	for (int i = 0; i < FUNCTION_COUNT * DEPTHS; i++) {
		struct site *site = &ledger->sites[i / DEPTHS][i % DEPTHS];

		printf("%s\"%s %d\": [%ld, %ld, %ld, %ld, %ld]", i ? ", " : "",
		       functions[i / DEPTHS].name, i % DEPTHS + 1, site->allocations, site->bytes,
		       site->temporary, site->unfreed_blocks, site->unfreed_bytes);
	}
	puts("}}");
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];
	int count = argc == 5 ? atoi(argv[2]) : 0;

	if (count < 1 || count > MAX_THREADS)
		return 2;
	seed = atoi(argv[1]);
	calls = atol(argv[3]);
	in_turn = strcmp(argv[4], "in-turn") == 0;
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	pthread_barrier_init(&all_started, NULL, count);

	/*
	 * Small stacks are all used again, so the C library's own blocks stay the same throughout.
	 */
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	for (int i = 0; i < count * (GENERATIONS + 1); i++) {
		if (i >= count)
			pthread_join(threads[i % count], NULL);
		if (i < count * GENERATIONS)
			pthread_create(&threads[i % count], &small, work,
				       (void *)(uintptr_t)rand_r(&seed));
	}
	print_ledger();
	return 0;
}
