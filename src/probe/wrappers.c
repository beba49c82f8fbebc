// SPDX-License-Identifier: GPL-2.0-only
#include "probe/wrappers.h"

bool function_may_reach(struct binary *binary, uint64_t function, const struct words *names)
{
	return binary && function && names;
}
