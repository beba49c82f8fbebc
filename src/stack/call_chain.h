// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_CALL_CHAIN_H
#define MEMPROBE_STACK_CALL_CHAIN_H

/* Stacks that someone else has unwound. */

#include "stack/address_space.h"

/* Which of a chain's addresses lie just after a call, rather than in the instruction at work. */
enum return_addresses {
	RETURNS_NONE,
	RETURNS_BUT_FIRST,
	RETURNS_ALL,
};

/*
 * Locates the user's part of a perf call chain, up to the first address outside known code. The
 * result may be empty, and is complete only if it ends in an outermost frame. 0 or -ENOMEM.
 */
int call_chain_locate(struct address_space *space, struct cursor chain,
		      enum return_addresses returns, struct unwound *result);

#endif
