// SPDX-License-Identifier: GPL-2.0-only
/* A pool on top of malloc. Under -DPOOL_ONLY it is a library; under -DUSER_ONLY, its user. */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "traced.h"

struct pool {
	char *chunk;
	size_t used;
	void (*interrupt)(void);
};

void *pool_alloc(struct pool *pool, size_t nbytes);
void *pool_calloc(struct pool *pool, size_t count, size_t each);
void *pool_resize(struct pool *pool, void *block, size_t nbytes);
void pool_free(struct pool *pool, void *block);
void *pool_weighted(struct pool *pool, double weight, unsigned int narrow);
int pool_get(struct pool *pool, void **result, size_t nbytes);
_Bool pool_try(struct pool *pool, void **result, size_t nbytes);
void pool_fill(struct pool *pool, void **result, size_t nbytes);
void *pool_large(struct pool *pool, size_t nbytes);
void *pool_delegate(void *(*other)(size_t), size_t nbytes);

#ifndef USER_ONLY
FRAME void *pool_alloc(struct pool *pool, size_t nbytes)
{
	if (pool->interrupt)
		pool->interrupt();
	if (!pool->chunk)
		pool->chunk = malloc(1 << 20);
	pool->used += nbytes;
	return pool->chunk + pool->used - nbytes;
}

FRAME void *pool_calloc(struct pool *pool, size_t count, size_t each)
{
	return memset(pool_alloc(pool, count * each), 0, count * each);
}

FRAME void pool_free(struct pool *pool, void *block)
{
	KEEP(pool);
	KEEP((char *)block);
}

FRAME void *pool_resize(struct pool *pool, void *block, size_t nbytes)
{
	void *moved = pool_alloc(pool, nbytes);

	pool_free(pool, block);
	return moved;
}

FRAME void *pool_weighted(struct pool *pool, double weight, unsigned int narrow)
{
	return weight > 0 ? pool_alloc(pool, narrow) : NULL;
}

FRAME int pool_get(struct pool *pool, void **result, size_t nbytes)
{
	*result = pool_alloc(pool, nbytes);
	return 0;
}

FRAME _Bool pool_try(struct pool *pool, void **result, size_t nbytes)
{
	*result = pool_alloc(pool, nbytes);
	return *result;
}

FRAME void pool_fill(struct pool *pool, void **result, size_t nbytes)
{
	*result = pool_alloc(pool, nbytes);
}

/* Optimised, these two end in a jump. */
__attribute__((noinline)) void *pool_large(struct pool *pool, size_t nbytes)
{
	KEEP(pool);
	return malloc(nbytes);
}

__attribute__((noinline)) void *pool_delegate(void *(*other)(size_t), size_t nbytes)
{
	return KEEP(other)(nbytes);
}
#endif

#ifndef POOL_ONLY
static struct pool pool;
static jmp_buf escape;
static ucontext_t outer, inner;

static FRAME void site_plain(void)
{
	void *(*with_high_bits)(struct pool *, double, size_t) = (void *)pool_weighted;
	void *block;

	pool_free(&pool, pool_alloc(&pool, 100));
	pool_resize(&pool, pool_calloc(&pool, 10, 20), 300);
	with_high_bits(&pool, 1.5, KEEP(~(size_t)0xffffffff | 400));
	pool_get(&pool, &block, 500);
}

static FRAME void site_stored(void)
{
	void *block;

	pool_try(&pool, &block, 10);
	pool_fill(&pool, &block, 20);
}

static FRAME void site_large(void)
{
	KEEP((char *)pool_large(&pool, KEEP(7000)));
}

static FRAME void site_delegate(void)
{
	KEEP((char *)pool_delegate(malloc, KEEP(9)));
}

static void jump_out(void)
{
	pool.interrupt = NULL;
	longjmp(escape, 1);
}

static FRAME void site_abandoned(void)
{
	pool.interrupt = jump_out;
	if (!setjmp(escape))
		pool_alloc(&pool, 999);
}

static void switch_out(void)
{
	pool.interrupt = NULL;
	swapcontext(&inner, &outer);
}

static FRAME void site_suspended(void)
{
	pool.interrupt = switch_out;
	KEEP((char *)pool_alloc(&pool, 64));
}

static FRAME void site_meanwhile(void)
{
	KEEP((char *)pool_alloc(&pool, 32));
}

static FRAME void leave_calls_open(void)
{
	static char stack[1 << 16];

	site_abandoned();
	site_meanwhile();
	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	inner.uc_link = &outer;
	makecontext(&inner, site_suspended, 0);
	swapcontext(&outer, &inner);
	site_meanwhile();
	swapcontext(&outer, &inner);
	site_meanwhile();
}

int main(int argc, char **argv)
{
	site_plain();
	site_stored();
	site_large();
	site_delegate();
	if (argc > 1)
		leave_calls_open();
	return 0;
}
#endif
