// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_NESTING_H
#define MEMPROBE_CAPTURE_NESTING_H

/*
 * Tells from two stacks whether one call was made during another. The stack pointer alone cannot:
 * a call that was left by longjmp, an exception or a context switch still looks pending.
 */

#include "stack/address_space.h"

enum nesting {
	NESTING_NONE,
	NESTING_DIRECT, /* the outer function's own module made the call */
	NESTING_CALLBACK, /* other code lies between, such as a new-handler */
};

/* `outer` was taken at the entry of a call that has not been seen to return. */
enum nesting nesting_of(const struct catalog *catalog, struct stack outer,
			const struct unwound *inner);

/* A uretprobe replaces the outer call's return address; this puts its callers back. */
void nesting_complete(struct stack outer, struct unwound *inner);

#endif
