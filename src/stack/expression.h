// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_EXPRESSION_H
#define MEMPROBE_STACK_EXPRESSION_H

/* Evaluates the DWARF expressions that call frame information uses. */

#include <elfutils/libdw.h>

#include "arch/registers.h"

/* The part of a thread's stack that a sample holds. */
struct stack_copy {
	struct cursor bytes;
	uint64_t address;
	size_t word_size;
};

static inline bool stack_copy_word(const struct stack_copy *stack, uint64_t address,
				   uint64_t *value)
{
	struct cursor cur = stack->bytes;
	uint32_t narrow;

	if (!cursor_skip(&cur, address - stack->address))
		return false;
	if (stack->word_size == sizeof(*value))
		return cursor_u64(&cur, value);
	if (!cursor_u32(&cur, &narrow))
		return false;
	*value = narrow;
	return true;
}

struct expression_inputs {
	const struct arch *arch;
	const struct registers *registers;
	const struct stack_copy *stack;
	uint64_t cfa;
};

/* False if the expression is damaged, or needs a register or memory that is not known. */
bool expression_evaluate(const Dwarf_Op *operations, size_t count,
			 const struct expression_inputs *inputs, uint64_t *result);

#endif
