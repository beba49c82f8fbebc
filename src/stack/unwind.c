// SPDX-License-Identifier: GPL-2.0-only
/*
 * Walks a copied stack. This runs for every sample, so a frame costs one look into a table of
 * recent addresses, which gives both its location and its rule, and a few loads from the copy.
 * libdw is asked only the first time any process meets an address of an image.
 */
#include "stack/expression.h"
#include "stack/mappings.h"
#include "util/macros.h"

enum {
	CACHE_LINE_SIZE = 64,
	PREFETCHED_BYTES = 4096,
};

struct walk {
	const struct arch *arch;
	struct stack_copy stack;
	struct registers registers;
};

static inline bool is_known(const struct registers *registers, unsigned int index)
{
	return registers->known & REGISTER_BIT(index);
}

static inline bool step_plain(struct walk *walk, const struct frame_rule *rule)
{
	struct registers *registers = &walk->registers;
	const struct stack_copy stack = walk->stack;
	uint64_t known = registers->known & ~rule->link_bit;

	if (!is_known(registers, rule->cfa.operand))
		return false;

	uint64_t cfa = registers->values[rule->cfa.operand] + rule->cfa.offset;

	if (!stack_copy_word(&stack, cfa + rule->return_address.offset, &registers->pc))
		return false;
	for (size_t i = 0; i < rule->register_count; i++) {
		struct value_rule saved = rule->registers[i];
		uint64_t slot = cfa + saved.offset;

		/* CFI goes on naming a slot below the stack pointer after an epilogue pops it. */
		if (stack_copy_word(&stack, slot, &registers->values[saved.target]))
			known |= REGISTER_BIT(saved.target);
		else if (slot >= stack.address)
			known &= ~REGISTER_BIT(saved.target);
	}
	registers->known = known;
	registers->values[walk->arch->dwarf_sp] = cfa - walk->arch->cfa_bias;
	return true;
}

static bool find_value(const struct frame_rule *rule, const struct value_rule *how,
		       const struct expression_inputs *inputs, uint64_t *value)
{
	switch (how->source) {
	case FROM_SLOT:
		return stack_copy_word(inputs->stack, inputs->cfa + how->offset, value);
	case FROM_REGISTER:
		if (!is_known(inputs->registers, how->operand))
			return false;
		*value = inputs->registers->values[how->operand] + how->offset;
		return true;
	case FROM_EXPRESSION:
	case FROM_EXPRESSED_SLOT:
		return expression_evaluate(frame_rule_operations(rule) + how->offset, how->operand,
					   inputs, value) &&
		       (how->source == FROM_EXPRESSION ||
			stack_copy_word(inputs->stack, *value, value));
	default:
		return false;
	}
}

static bool step_general(struct walk *walk, const struct frame_rule *rule)
{
	const struct registers callee = walk->registers;
	struct registers *caller = &walk->registers;
	struct expression_inputs inputs = { walk->arch, &callee, &walk->stack, 0 };
	uint64_t cfa;

	if (!find_value(rule, &rule->cfa, &inputs, &cfa))
		return false;
	inputs.cfa = cfa;
	caller->values[walk->arch->dwarf_sp] = cfa - walk->arch->cfa_bias;
	caller->known &= ~rule->link_bit;
	for (size_t i = 0; i < rule->register_count; i++) {
		const struct value_rule *how = &rule->registers[i];

		if (find_value(rule, how, &inputs, &caller->values[how->target]))
			caller->known |= REGISTER_BIT(how->target);
		else
			caller->known &= ~REGISTER_BIT(how->target);
	}
	return is_known(caller, walk->arch->dwarf_sp) &&
	       find_value(rule, &rule->return_address, &inputs, &caller->pc);
}

/* Moves to the caller. A frame that has made a call takes room, so its caller lies above it. */
static inline bool step(struct walk *walk, const struct frame_rule *rule, bool made_call)
{
	const uint64_t *sp = &walk->registers.values[walk->arch->dwarf_sp];
	uint64_t lowest = *sp + made_call;

	if (rule->kind == FRAME_PLAIN)
		return step_plain(walk, rule) && *sp >= lowest;
	if (rule->kind == FRAME_OPAQUE || !step_general(walk, rule))
		return false;
	return rule->kind == FRAME_SIGNAL || *sp >= lowest;
}

/*
 * aarch64 signs a return address in the bits that addresses leave free. How many those are depends
 * on the kernel's configuration, and shows in the stack's address, which is near the top.
 */
static uint64_t return_address_mask(const struct address_space *space, const struct walk *walk)
{
	uint64_t mask = arch_code_address_mask(walk->arch);

	if (walk->arch == &arch_aarch64 && space->mappings.count) {
		uint64_t top = space->mappings.items[space->mappings.count - 1].end - 1;

		mask &= UINT64_MAX >> __builtin_clzll(top | walk->stack.address | 1);
	}
	return mask;
}

/* Follows the callers of a frame that is in the result already. */
static int add_callers(struct address_space *space, struct walk *walk, struct code_point point,
		       struct unwound *result)
{
	uint64_t address_mask = return_address_mask(space, walk);
	bool made_call = false;

	while (point.rule->kind != FRAME_OUTERMOST) {
		if (!step(walk, point.rule, made_call))
			return 0;
		made_call = point.rule->kind != FRAME_SIGNAL;
		walk->registers.pc &= address_mask;
		/* Thread and coroutine libraries without CFI for it end a stack with a zero. */
		if (!walk->registers.pc && made_call)
			break;

		int status = address_space_point(space, walk->registers.pc - made_call, &point);

		if (status == -ENOENT) {
			result->end = made_call ? UNWIND_UNKNOWN_CODE : UNWIND_TRUNCATED;
			return 0;
		}
		if (status || result->depth == STACK_MAX_DEPTH)
			return status;
		result->locations[result->depth++] = point.location;
	}
	result->end = UNWIND_COMPLETE;
	result->top = walk->registers.values[walk->arch->dwarf_sp];
	return 0;
}

/* The copy is seldom in this CPU's cache, and each frame's place depends on the one before. */
static void prefetch(struct cursor stack)
{
	for (size_t i = 0; i < MIN(stack.left, PREFETCHED_BYTES); i += CACHE_LINE_SIZE)
		__builtin_prefetch(stack.at + i);
}

int address_space_unwind(struct address_space *space, const struct arch *arch,
			 const struct registers *registers, struct cursor stack,
			 struct unwound *result)
{
	struct walk walk = { arch,
			     { stack, registers->values[arch->dwarf_sp], arch->word_size },
			     *registers };
	struct code_point point;

	prefetch(stack);

	int status = address_space_point(space, registers->pc, &point);

	result->end = UNWIND_TRUNCATED;
	result->depth = 1;
	if (status)
		return address_space_locate(space, registers->pc, &result->locations[0]);
	result->locations[0] = point.location;
	return is_known(registers, arch->dwarf_sp) ? add_callers(space, &walk, point, result) : 0;
}
