// SPDX-License-Identifier: GPL-2.0-only
/* A C++ allocator that throws, and a function that is also inlined into its caller. */
#include <string.h>

#include "traced.h"

namespace game
{
struct Arena {
	char bytes[4096];
	size_t used;

	FRAME void *allocate(size_t size);
	__attribute__((noipa)) void *from_heap(size_t size);
};

void *Arena::allocate(size_t size)
{
	if (size > sizeof(bytes) - used)
		throw size;
	used += size;
	return bytes + used - size;
}

/* It ends in a jump into the C++ library. */
void *Arena::from_heap(size_t size)
{
	return operator new(size);
}

/* This one into a function that is chosen at run time. */
extern "C" __attribute__((noipa)) void *first_zero(const char *bytes, size_t size)
{
	return (void *)memchr(bytes, 0, size);
}

template <typename T, int COUNT> struct Slab {
	T items[COUNT];

	FRAME void *take(size_t size)
	{
		return size > sizeof(items) ? NULL : items;
	}
};
} // namespace game

static game::Arena arena;
static game::Slab<int, 8> slab;

struct Node {
	char bytes[24];

	static FRAME void *operator new(size_t size)
	{
		return arena.bytes + sizeof(arena.bytes) - size;
	}
};

extern "C" __attribute__((always_inline, used)) inline void *quick_alloc(size_t size)
{
	return KEEP(arena.bytes + size);
}

int main(void)
{
	KEEP((char *)arena.from_heap(77));
	KEEP((char *)slab.take(12));
	KEEP(new Node);
	try {
		arena.allocate(5000);
		return 1;
	} catch (size_t) {
	}
	try {
		return !arena.allocate(123) || !quick_alloc(1);
	} catch (size_t) {
		return 1;
	}
}
