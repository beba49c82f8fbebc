// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_STATE_H
#define MEMPROBE_ARCH_STATE_H

/*
 * What is known of the registers and the stack before one instruction. It relies on the code being
 * a compiler's: a store through an unknown pointer does not hit a spilled register, and a register
 * that is read after a call was either kept or returned by it.
 */

#include "arch/instruction.h"
#include "arch/place.h"

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_ARGUMENT, /* the one that the analysis gave this number at entry */
	VALUE_MAYBE_ARGUMENT, /* an argument on some paths only */
	VALUE_STACK, /* the stack pointer at entry, plus the number */
	VALUE_CONSTANT,
	VALUE_INDEXED, /* the number plus something unknown */
	VALUE_LOADED, /* the word at the number */
	VALUE_LOADED_TWICE, /* the word that that one points to, or NULL */
	VALUE_TABLE, /* origin + (entry << shift), for some entry of the table at the number */
};

struct value {
	uint8_t kind;
	uint8_t entry_size;
	uint8_t shift;
	bool sign_extended;
	uint64_t number;
	uint64_t origin;
};

static inline bool value_is_null(struct value value)
{
	return value.kind == VALUE_CONSTANT && !value.number;
}

enum {
	STATE_MAX_SLOTS = 16
};

struct stack_slot {
	int64_t offset; /* from the stack pointer at entry */
	struct value value; /* unknown in a free slot */
};

struct state {
	const struct arch *arch;
	struct value registers[TRACKED_REGISTERS];
	struct stack_slot slots[STATE_MAX_SLOTS];

	/* The comparison that the flags hold. */
	bool has_comparison;
	struct value compared;
	uint64_t compared_with;
	/* How many values the last branch let through, or 0. */
	uint64_t case_count;
};

/* The state at a function's entry, knowing only the stack pointer. */
void state_init(struct state *state, const struct arch *arch);

void state_set_argument(struct state *state, struct place place, unsigned int number);

/* Where a probe can fetch the argument now; PLACE_NONE if nowhere. */
struct place state_find_argument(const struct state *state, unsigned int number);

struct value state_read(const struct state *state, struct operand operand);
struct value state_address(const struct state *state, struct operand memory);

/* The stack pointer less its value at entry. False if that is not known. */
bool state_stack_depth(const struct state *state, int64_t *offset);

/* Applies everything that the instruction does, apart from passing control. */
void state_step(struct state *state, const struct instruction *instruction);

/* Follows one side of a branch that has been stepped. */
void state_branch(struct state *state, const struct instruction *branch, bool taken);

void state_return_from_call(struct state *state, unsigned int popped);

/* The state at a callee's entry. False if the call cannot be handing on an argument. */
bool state_enter_callee(const struct state *caller, struct state *callee);

/* Keeps what holds in both, and returns whether `state` changed. */
bool state_merge(struct state *state, const struct state *other);

#endif
