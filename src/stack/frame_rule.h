// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_FRAME_RULE_H
#define MEMPROBE_STACK_FRAME_RULE_H

/*
 * How to get from a frame to its caller's: one row of call frame information, in a form that is
 * quick to follow. Rules are interned, since thousands of addresses share a few hundred of them.
 */

#include <elfutils/libdw.h>

#include "arch/arch.h"
#include "util/interner.h"

enum frame_kind {
	FRAME_OPAQUE, /* the caller cannot be found */
	FRAME_OUTERMOST,
	/* The CFA is a register plus an offset, and every value is FROM_SLOT. */
	FRAME_PLAIN,
	FRAME_GENERAL,
	/* The caller is interrupted code: it made no call, and may be on another stack. */
	FRAME_SIGNAL,
};

enum value_source {
	FROM_NOWHERE,
	FROM_SLOT, /* stored at the CFA plus `offset` */
	FROM_REGISTER, /* register `operand` plus `offset` */
	FROM_EXPRESSION, /* computed by `operand` operations, from number `offset` on */
	FROM_EXPRESSED_SLOT, /* stored at an address so computed */
};

struct value_rule {
	int32_t offset;
	uint16_t operand;
	uint8_t source;
	uint8_t target; /* the register restored */
};

/* A register with no rule keeps its value, except the stack pointer, which follows the CFA. */
struct frame_rule {
	struct value_rule cfa;
	struct value_rule return_address;
	uint32_t kind;
	uint32_t register_count;
	uint64_t link_bit; /* the register that held the return address, which the call overwrote */
	struct value_rule registers[]; /* and after them, the expressions' operations */
};

static inline const Dwarf_Op *frame_rule_operations(const struct frame_rule *rule)
{
	return (const Dwarf_Op *)&rule->registers[rule->register_count];
}

extern const struct frame_rule frame_rule_opaque, frame_rule_outermost;

/* A rule in the making. */
struct frame_draft {
	const struct arch *arch;
	struct value_rule cfa, return_address;
	struct value_rule registers[ARCH_MAX_DWARF_REGISTERS];
	Dwarf_Op operations[256];
	size_t register_count, operation_count;
	bool signal;
};

/* At most once for each register. */
void frame_draft_restore(struct frame_draft *draft, unsigned int target, struct value_rule how);

/* These three keep their result in `rules`, and return NULL without memory. */
const struct frame_rule *frame_draft_finish(const struct frame_draft *draft,
					    struct interner *rules);

const struct frame_rule *frame_rule_from_cfi(struct interner *rules, const struct arch *arch,
					     Dwarf_Frame *row);

/* For a signal frame that holds every register in order, then the program counter. */
const struct frame_rule *frame_rule_for_context(struct interner *rules, const struct arch *arch,
						int32_t offset_from_sp);

#endif
