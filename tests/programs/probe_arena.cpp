// SPDX-License-Identifier: GPL-2.0-only
/* A C++ allocator that throws, and a function that is also inlined into its caller. */
#include <stddef.h>

#include "traced.h"

namespace game
{
struct Arena {
	char bytes[4096];
	size_t used;

	FRAME void *allocate(size_t size);
};

void *Arena::allocate(size_t size)
{
	if (size > sizeof(bytes) - used)
		throw size;
	used += size;
	return bytes + used - size;
}
} // namespace game

static game::Arena arena;

extern "C" __attribute__((always_inline, used)) inline void *quick_alloc(size_t size)
{
	return KEEP(arena.bytes + size);
}

int main(void)
{
	try {
		arena.allocate(5000);
	} catch (size_t) {
		return !arena.allocate(123) || !quick_alloc(1);
	}
	return 1;
}
