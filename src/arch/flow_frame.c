// SPDX-License-Identifier: GPL-2.0-only
/* The return address and the preserved registers are followed as if they were arguments. */
#include "arch/flow_frame.h"

#include "arch/walk.h"
#include "util/cleanup.h"

enum {
	RETURN_ADDRESS = TRACKED_REGISTERS, /* the others go by their register's number */
	MAX_FRAME_STEPS = 50000, /* a recording waits for the answer */
};

struct search {
	uint64_t address;
	struct state state; /* at the last visit, which knows only what holds on every path */
	bool reached, at_call;
};

static void take_visit(void *context, const struct visit *visit)
{
	struct search *search = context;

	if (search->address - visit->instruction->address >= visit->instruction->size)
		return;
	search->state = *visit->state;
	search->reached = true;
	search->at_call = visit->instruction->control == CONTROL_CALL;
}

static void enter(struct state *state, const struct arch *arch)
{
	state_init(state, arch);
	for (unsigned int i = 0; i < TRACKED_REGISTERS; i++)
		if (arch->callee_saved & REGISTER_BIT(i))
			state->registers[i] = (struct value){ VALUE_ARGUMENT, .number = i };

	struct value return_address = { VALUE_ARGUMENT, .number = RETURN_ADDRESS };

	if (arch->return_address_size)
		state->slots[0] = (struct stack_slot){ 0, return_address };
	else
		state->registers[arch->dwarf_link] = return_address;
}

static bool holds(struct value value, unsigned int number)
{
	return value.kind == VALUE_ARGUMENT && value.number == number;
}

static bool find_slot(const struct state *state, unsigned int number, int64_t *offset)
{
	for (size_t i = 0; i < STATE_MAX_SLOTS; i++) {
		if (holds(state->slots[i].value, number)) {
			*offset = state->slots[i].offset;
			return true;
		}
	}
	return false;
}

static bool find_base(const struct state *state, uint64_t candidates, struct flow_frame *frame)
{
	for (unsigned int i = 0; i < TRACKED_REGISTERS; i++) {
		if (candidates & REGISTER_BIT(i) && state->registers[i].kind == VALUE_STACK) {
			frame->base_register = i;
			frame->base_offset = state->registers[i].number;
			return true;
		}
	}
	return false;
}

static bool describe(const struct search *search, bool trust_sp, struct flow_frame *frame)
{
	const struct state *state = &search->state;
	const struct arch *arch = state->arch;

	*frame = (struct flow_frame){ 0 };
	for (unsigned int i = 0; i < TRACKED_REGISTERS; i++) {
		if (!(arch->callee_saved & REGISTER_BIT(i)) || holds(state->registers[i], i))
			continue;
		if (find_slot(state, i, &frame->offsets[i]))
			frame->saved |= REGISTER_BIT(i);
		else
			frame->lost |= REGISTER_BIT(i);
	}
	frame->return_address_saved =
		find_slot(state, RETURN_ADDRESS, &frame->return_address_offset);
	if (!frame->return_address_saved &&
	    (arch->return_address_size || search->at_call ||
	     !holds(state->registers[arch->dwarf_link], RETURN_ADDRESS)))
		return false;
	return (trust_sp && find_base(state, REGISTER_BIT(arch->dwarf_sp), frame)) ||
	       find_base(state, arch->callee_saved, frame);
}

bool flow_find_frame(const struct code_reader *reader, uint64_t function, uint64_t address,
		     struct flow_frame *frame)
{
	CLEANUP(code_fini) struct code code = { 0 };
	struct search search = { .address = address };
	CLEANUP(walk_fini)
	struct walk walk = { .code = &code, .visit = take_visit, .context = &search };
	struct state entry;

	if (code_init(&code, reader))
		return false;
	code.steps_left = MAX_FRAME_STEPS;
	enter(&entry, reader->arch);
	walk_run(&walk, function, &entry);
	if (!search.reached || walk.misaligned || code.exhausted || code.out_of_memory)
		return false;
	/* An i386 function that returns a structure pops a word, which its callers cannot show. */
	return describe(&search, reader->arch != &arch_i386 || address == function, frame);
}
