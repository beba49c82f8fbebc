// SPDX-License-Identifier: GPL-2.0-only
#include "arch/state.h"

#include "util/macros.h"

enum {
	MAX_CASES = 4096,
	/* How many of a call's stack slots are taken for arguments. */
	PASSED_SLOTS = 8,
};

static const struct value unknown;

static struct value value_of(enum value_kind kind, uint64_t number)
{
	return (struct value){ .kind = kind, .number = number };
}

static bool value_equal(struct value a, struct value b)
{
	return a.kind == b.kind && a.number == b.number && a.origin == b.origin &&
	       a.entry_size == b.entry_size && a.shift == b.shift &&
	       a.sign_extended == b.sign_extended;
}

static bool may_be_argument(struct value value)
{
	return value.kind == VALUE_ARGUMENT || value.kind == VALUE_MAYBE_ARGUMENT;
}

static struct value value_join(struct value a, struct value b)
{
	if (value_equal(a, b) || (a.kind == VALUE_LOADED_TWICE && value_is_null(b)))
		return a;
	if (b.kind == VALUE_LOADED_TWICE && value_is_null(a))
		return b;
	return may_be_argument(a) || may_be_argument(b) ? value_of(VALUE_MAYBE_ARGUMENT, 0)
							: unknown;
}

static struct value value_sum(struct value a, struct value b)
{
	struct value other = b.kind == VALUE_CONSTANT ? a : b;
	uint64_t constant = b.kind == VALUE_CONSTANT ? b.number : a.number;

	if (a.kind != VALUE_CONSTANT && b.kind != VALUE_CONSTANT)
		return unknown;
	if (!constant)
		return other;
	if (other.kind == VALUE_CONSTANT || other.kind == VALUE_STACK)
		other.number += constant;
	else if (other.kind == VALUE_TABLE)
		other.origin += constant;
	else
		other = value_of(VALUE_INDEXED, constant);
	return other;
}

/* What is left of a value in `size` bytes. */
static struct value value_narrow(const struct arch *arch, struct value value, uint8_t size)
{
	bool is_address = value.kind == VALUE_CONSTANT || value.kind == VALUE_INDEXED;

	if (is_address && (size == 4 || arch->word_size == 4))
		value.number &= UINT32_MAX;
	if (size >= arch->word_size || (size == 4 && value.kind == VALUE_CONSTANT) ||
	    (value.kind == VALUE_TABLE && value.entry_size <= size))
		return value;
	return unknown;
}

static struct value register_value(const struct state *state, uint8_t number)
{
	if (number == NO_REGISTER)
		return value_of(VALUE_CONSTANT, 0);
	return number < TRACKED_REGISTERS ? state->registers[number] : unknown;
}

struct value state_address(const struct state *state, struct operand memory)
{
	struct value base = register_value(state, memory.base);
	struct value index = register_value(state, memory.index);
	struct value address;

	if (memory.index == NO_REGISTER) {
		address = base;
	} else if (base.kind == VALUE_CONSTANT) {
		address = value_of(VALUE_INDEXED, base.number);
	} else if (index.kind == VALUE_CONSTANT && !memory.shift) {
		address = value_of(VALUE_INDEXED, index.number);
	} else {
		return unknown;
	}
	if (address.kind == VALUE_INDEXED)
		address.number += memory.number;
	else
		address = value_sum(address, value_of(VALUE_CONSTANT, memory.number));
	return value_narrow(state->arch, address, state->arch->word_size);
}

static struct value slot_value(const struct state *state, int64_t offset)
{
	for (size_t i = 0; i < STATE_MAX_SLOTS; i++)
		if (state->slots[i].value.kind != VALUE_UNKNOWN && state->slots[i].offset == offset)
			return state->slots[i].value;
	return unknown;
}

static struct value load(const struct state *state, struct operand memory)
{
	struct value address = state_address(state, memory);

	if (address.kind == VALUE_STACK)
		return slot_value(state, address.number);
	if (address.kind == VALUE_CONSTANT)
		return value_of(VALUE_LOADED, address.number);
	if (address.kind == VALUE_LOADED)
		return value_of(VALUE_LOADED_TWICE, address.number);
	if (address.kind == VALUE_INDEXED)
		return (struct value){ VALUE_TABLE, memory.size, .number = address.number };
	return unknown;
}

struct value state_read(const struct state *state, struct operand operand)
{
	struct value value;

	if (operand.kind == OPERAND_IMMEDIATE)
		return value_of(VALUE_CONSTANT, operand.number);
	if (operand.kind == OPERAND_MEMORY)
		return value_narrow(state->arch, load(state, operand), operand.size);
	if (operand.kind != OPERAND_REGISTER)
		return unknown;
	value = value_narrow(state->arch, register_value(state, operand.base), operand.size);
	if (!operand.shift && !operand.sign_extended)
		return value;
	if (value.kind != VALUE_TABLE || value.origin || value.shift)
		return unknown;
	value.shift = operand.shift;
	value.sign_extended = operand.sign_extended;
	return value;
}

/* When the slots run out, an argument displaces anything else. */
static void add_slot(struct state *state, int64_t offset, struct value value)
{
	struct stack_slot *chosen = NULL;

	for (struct stack_slot *slot = state->slots; slot < state->slots + STATE_MAX_SLOTS;
	     slot++) {
		if (slot->value.kind == VALUE_UNKNOWN) {
			chosen = slot;
			break;
		}
		if (may_be_argument(value) && !may_be_argument(slot->value))
			chosen = slot;
	}
	if (chosen)
		*chosen = (struct stack_slot){ offset, value };
}

static void store(struct state *state, uint64_t offset, uint8_t size, struct value value)
{
	for (size_t i = 0; i < STATE_MAX_SLOTS; i++) {
		uint64_t distance = state->slots[i].offset - offset;

		if (distance < size || -distance < state->arch->word_size)
			state->slots[i].value = unknown;
	}
	/* A variable that starts as NULL is often filled in by a callee. */
	if (size >= state->arch->word_size && !value_is_null(value) &&
	    (may_be_argument(value) || value.kind == VALUE_STACK || value.kind == VALUE_CONSTANT))
		add_slot(state, offset, value);
}

void state_init(struct state *state, const struct arch *arch)
{
	*state = (struct state){ .arch = arch };
	state->registers[arch->dwarf_sp] = value_of(VALUE_STACK, 0);
}

void state_set_argument(struct state *state, struct place place, unsigned int number)
{
	bool names_sp = place.dwarf_register == state->arch->dwarf_sp;

	if (place.kind == PLACE_REGISTER && !names_sp && place.dwarf_register < TRACKED_REGISTERS)
		state->registers[place.dwarf_register] = value_of(VALUE_ARGUMENT, number);
	else if (place.kind == PLACE_MEMORY && names_sp)
		store(state, place.offset, state->arch->word_size,
		      value_of(VALUE_ARGUMENT, number));
}

bool state_stack_depth(const struct state *state, int64_t *offset)
{
	*offset = state->registers[state->arch->dwarf_sp].number;
	return state->registers[state->arch->dwarf_sp].kind == VALUE_STACK;
}

struct place state_find_argument(const struct state *state, unsigned int number)
{
	struct value wanted = value_of(VALUE_ARGUMENT, number);
	int64_t depth;

	for (unsigned int i = 0; i < TRACKED_REGISTERS; i++)
		if (value_equal(state->registers[i], wanted))
			return (struct place){ PLACE_REGISTER, i, 0 };
	for (size_t i = 0; i < STATE_MAX_SLOTS; i++)
		if (value_equal(state->slots[i].value, wanted) && state_stack_depth(state, &depth))
			return (struct place){ PLACE_MEMORY, state->arch->dwarf_sp,
					       state->slots[i].offset - (uint64_t)depth };
	return (struct place){ 0 };
}

void state_step(struct state *state, const struct instruction *instruction)
{
	struct value results[ARRAY_SIZE(instruction->effects)];
	struct value addresses[ARRAY_SIZE(instruction->effects)];

	if (instruction->compared.kind != OPERAND_NONE) {
		state->has_comparison = true;
		state->compared = state_read(state, instruction->compared);
		state->compared_with = instruction->compared_with;
	} else if (!instruction->keeps_flags && instruction->control != CONTROL_BRANCH) {
		state->has_comparison = false;
	}
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		results[i] = value_sum(state_read(state, effect->source),
				       state_read(state, effect->addend));
		results[i] = value_narrow(state->arch, results[i], effect->target.size);
		addresses[i] = effect->target.kind == OPERAND_MEMORY
				       ? state_address(state, effect->target)
				       : unknown;
	}
	for (unsigned int i = 0; i < TRACKED_REGISTERS; i++)
		if (instruction->clobbered & REGISTER_BIT(i))
			state->registers[i] = unknown;
	for (size_t i = 0; i < instruction->effect_count; i++) {
		struct operand target = instruction->effects[i].target;

		if (addresses[i].kind == VALUE_STACK)
			store(state, addresses[i].number, target.size, results[i]);
		else if (target.kind == OPERAND_REGISTER && target.base < TRACKED_REGISTERS)
			state->registers[target.base] = results[i];
	}
}

void state_branch(struct state *state, const struct instruction *branch, bool taken)
{
	bool bounded = state->has_comparison && state->compared_with < MAX_CASES;

	state->case_count = 0;
	if (bounded && branch->condition == (taken ? CONDITION_NOT_ABOVE : CONDITION_ABOVE))
		state->case_count = state->compared_with + 1;
	if (bounded && branch->condition == (taken ? CONDITION_BELOW : CONDITION_NOT_BELOW))
		state->case_count = state->compared_with;
	state->has_comparison = false;
}

void state_return_from_call(struct state *state, unsigned int popped)
{
	const struct arch *arch = state->arch;
	/* The second half of a result: %edx, %rdx or x1. */
	unsigned int high_result = arch == &arch_i386 ? 2 : 1;
	int64_t depth;

	state->registers[arch->dwarf_result] = unknown;
	state->registers[high_result] = unknown;
	state->case_count = 0;
	if (!state_stack_depth(state, &depth))
		return;
	state->registers[arch->dwarf_sp].number += popped;
	for (size_t i = 0; i < STATE_MAX_SLOTS; i++)
		if (state->slots[i].offset < depth)
			state->slots[i].value = unknown;
}

bool state_enter_callee(const struct state *caller, struct state *callee)
{
	const struct arch *arch = caller->arch;
	bool passes = false;
	int64_t depth;

	state_init(callee, arch);
	/* Local functions may use any scratch register, as i386 ones do in defiance of the ABI. */
	for (unsigned int i = 0; i < TRACKED_REGISTERS; i++) {
		if (!(arch->callee_saved & REGISTER_BIT(i)) &&
		    may_be_argument(caller->registers[i])) {
			callee->registers[i] = caller->registers[i];
			passes = true;
		}
	}
	for (unsigned int i = 0; i < PASSED_SLOTS && state_stack_depth(caller, &depth); i++) {
		uint64_t offset = i * arch->stack_slot_size;
		struct value value = slot_value(caller, depth + offset);

		if (may_be_argument(value)) {
			add_slot(callee, offset + arch->return_address_size, value);
			passes = true;
		}
	}
	return passes;
}

static bool merge_value(struct value *value, struct value other)
{
	struct value before = *value;

	*value = value_join(before, other);
	return !value_equal(before, *value);
}

bool state_merge(struct state *state, const struct state *other)
{
	bool changed = false;

	for (size_t i = 0; i < TRACKED_REGISTERS; i++)
		changed |= merge_value(&state->registers[i], other->registers[i]);
	for (struct stack_slot *slot = state->slots; slot < state->slots + STATE_MAX_SLOTS; slot++)
		if (slot->value.kind != VALUE_UNKNOWN)
			changed |= merge_value(&slot->value, slot_value(other, slot->offset));
	if (state->has_comparison &&
	    !(other->has_comparison && other->compared_with == state->compared_with &&
	      value_equal(other->compared, state->compared))) {
		state->has_comparison = false;
		changed = true;
	}
	if (state->case_count && state->case_count != other->case_count) {
		state->case_count = 0;
		changed = true;
	}
	return changed;
}
