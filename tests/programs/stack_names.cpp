// SPDX-License-Identifier: GPL-2.0-only
/* Each allocation has its own size. Tests find the lines by their comments. */
#include <vector>

#include "traced.h"

#define INLINE inline __attribute__((always_inline))

namespace shop
{
namespace
{
INLINE void hidden()
{
	KEEP(new char[1001]); /* hidden */
}
} // namespace

struct Cart {
	template <typename Item> static INLINE void add(Item)
	{
		hidden(); /* add */
	}
	static FRAME void fill(int count);
};

void Cart::fill(int count)
{
	add(count); /* fill */
}
} // namespace shop

FRAME void foo()
{
	KEEP(new int);
}

FRAME void grow()
{
	std::vector<char> bytes(KEEP(1002));

	KEEP(bytes.data());
}

int main()
{
	shop::Cart::fill(1); /* main */
	foo();
	grow();
}
