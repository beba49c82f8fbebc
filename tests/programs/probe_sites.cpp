// SPDX-License-Identifier: GPL-2.0-only
/* Sites whose figures depend on neither the allocator nor the build. It is C as well as C++. */
#include <stdlib.h>

#include "traced.h"

#ifdef PREFIX
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define malloc JOIN(PREFIX, malloc)
#define calloc JOIN(PREFIX, calloc)
#define realloc JOIN(PREFIX, realloc)
#define free JOIN(PREFIX, free)
#define posix_memalign JOIN(PREFIX, posix_memalign)
#define aligned_alloc JOIN(PREFIX, aligned_alloc)
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
void *aligned_alloc(size_t, size_t);
int posix_memalign(void **, size_t, size_t);
#endif

static FRAME void site_malloc(void)
{
	for (int i = 0; i < 100; i++) {
		void *block = KEEP((char *)malloc(100));

		if (i % 4)
			free(block);
	}
	free(KEEP((char *)NULL));
}

static FRAME void site_calloc(void)
{
	KEEP((char *)calloc(30, 1000));
	KEEP((char *)calloc(KEEP((size_t)-1), 2));
}

static FRAME void site_realloc(void)
{
	char *block = NULL;

	for (size_t size = 1000; size <= 1000000; size *= 10)
		block = KEEP((char *)realloc(KEEP(block), size));
}

static FRAME void site_aligned(void)
{
	void *block = NULL;

	if (posix_memalign(&block, 4096, 5000) || !posix_memalign(&block, 3, 1))
		exit(1);
	free(KEEP((char *)aligned_alloc(64, 640)));
}

#ifdef __cplusplus
#include <new>

struct alignas(128) Wide {
	char bytes[256];
};

static FRAME void site_new(void)
{
	for (int i = 0; i < 1000; i++) {
		int *number = KEEP(new int);

		if (i % 2)
			delete number;
	}
}

static FRAME void site_new_forms(void)
{
	delete[] KEEP(new char[300]);
	delete KEEP(new (std::nothrow) double);
	delete[] KEEP(new (std::nothrow) char[12]);
	delete KEEP(new Wide);
	delete[] KEEP(new Wide[2]);
	delete KEEP(new (std::nothrow) Wide);
	KEEP(new (std::nothrow) Wide[3]);
}

static FRAME bool catches_bad_alloc(void)
{
	try {
		KEEP((char *)operator new(KEEP((size_t)-1 - 0xffffff)));
	} catch (const std::bad_alloc &) {
		return true;
	}
	return false;
}
#endif

int main(int argc, char **argv)
{
#ifdef __cplusplus
	if (argc > 1 && !catches_bad_alloc())
		return 1;
	site_new();
	site_new_forms();
#endif
	site_malloc();
	site_calloc();
	site_realloc();
	site_aligned();
	return 0;
}
