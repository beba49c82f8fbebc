// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_WALK_H
#define MEMPROBE_ARCH_WALK_H

/*
 * Visits every instruction that can run in a call of one function, other than in its callees.
 *
 * The walk follows branches, jump tables and tail calls, and revisits a branch target until its
 * state stops changing. Exception handlers are reached by no branch, so it then takes up whatever
 * lies unvisited within the bounds of the code it has entered, knowing nothing of the state there.
 */

#include "arch/code.h"

struct visit {
	const struct instruction *instruction;
	const struct state *state; /* before the instruction */
	struct destination destination; /* of a jump, a branch or a call */
};

struct walk {
	struct code *code;
	/* May be NULL. An instruction may be visited again, with less known. */
	void (*visit)(void *context, const struct visit *visit);
	void *context;

	/* Empty, or the first reason why instructions may have been missed. */
	char problem[FLOW_REASON_SIZE];
	/* What was missed may include a branch within the function's own body. */
	bool hidden_branches;
	/* Instructions overlap, so no address found can be trusted with a probe. */
	bool misaligned;

	struct code_part body;
	struct hash_table nodes;
	struct hash_table entered;
	VECTOR(struct code_part) parts;
	VECTOR(struct state) states;
	VECTOR(uint64_t) pending;
};

/* The caller sets the first three members and zeroes the rest. */
void walk_run(struct walk *walk, uint64_t function, const struct state *entry);
void walk_fini(struct walk *walk);

static inline void cleanup_walk_fini(struct walk *walk)
{
	walk_fini(walk);
}

/* How many instructions lead to this one: 0, 1, or 2 for more. */
unsigned int walk_predecessors(const struct walk *walk, uint64_t address);

/* Writes "WHAT at 0xADDRESS" into a reason that is still empty. */
void reason_set(char reason[FLOW_REASON_SIZE], const char *what, uint64_t address);

#endif
