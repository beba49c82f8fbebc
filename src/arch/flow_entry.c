// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every branch is emulated, so the best site lies on the straight line from the entry. That line
 * forks only where the pointer is tested for NULL, and then only one side matters.
 */

#include "arch/walk.h"
#include "util/cleanup.h"

enum {
	MAX_DISTANCE = 64, /* instructions */
	RETURN_ADDRESS = FLOW_MAX_ARGUMENTS, /* tracked as one more argument */
};

struct search {
	const struct entry_request *request;
	const struct walk *walk;
	struct state state;
	struct entry_site *site;
};

static void init_entry_state(struct state *state, const struct arch *arch,
			     const struct entry_request *request)
{
	struct place link = { PLACE_REGISTER, arch->dwarf_link, 0 };
	struct place top = { PLACE_MEMORY, arch->dwarf_sp, 0 };

	state_init(state, arch);
	for (unsigned int i = 0; i < FLOW_MAX_ARGUMENTS; i++)
		state_set_argument(state, request->arguments[i], i);
	state_set_argument(state, arch->return_address_size ? top : link, RETURN_ADDRESS);
}

static bool is_argument(struct value value, unsigned int number)
{
	return value.kind == VALUE_ARGUMENT && value.number == number;
}

static bool frame_is_as_at_entry(const struct state *state)
{
	const struct arch *arch = state->arch;
	struct operand holder = arch->return_address_size
					? operand_memory(arch->dwarf_sp, 0, arch->word_size)
					: operand_register(arch->dwarf_link, arch->word_size);
	int64_t depth;

	return state_stack_depth(state, &depth) && !depth &&
	       is_argument(state_read(state, holder), RETURN_ADDRESS);
}

/* Makes this the site, or returns why it cannot be. */
static const char *accept(struct search *search, uint64_t address)
{
	struct entry_site site = { .address = address, .emulated = true };
	int64_t depth;

	if (!state_stack_depth(&search->state, &depth))
		return "the stack pointer is not known";
	if (search->request->keep_frame && !frame_is_as_at_entry(&search->state))
		return "the frame has changed before the instruction";
	site.sp_adjustment = -(uint64_t)depth;
	for (unsigned int i = 0; i < FLOW_MAX_ARGUMENTS; i++) {
		if (search->request->arguments[i].kind == PLACE_NONE)
			continue;
		site.arguments[i] = state_find_argument(&search->state, i);
		if (site.arguments[i].kind == PLACE_NONE)
			return "an argument is lost before the instruction";
	}
	*search->site = site;
	return NULL;
}

/*
 * A release must be stamped before the block can reach another thread. This also keeps the probe
 * out of restartable sequences, which begin with a store.
 */
static bool acts_beyond_stack(const struct state *state, const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->effect_count; i++) {
		struct operand target = instruction->effects[i].target;

		if (target.kind == OPERAND_MEMORY &&
		    state_address(state, target).kind != VALUE_STACK)
			return true;
	}
	return instruction->barrier;
}

/* Steps over a test of the pointer, to where it is not NULL. False for any other instruction. */
static bool pass_null_test(struct search *search, const struct instruction *branch, uint64_t *next)
{
	struct state *state = &search->state;
	bool taken = branch->condition == CONDITION_UNEQUAL;

	if (!search->request->skip_null || (!taken && branch->condition != CONDITION_EQUAL))
		return false;
	state_step(state, branch);
	if (!state->has_comparison || state->compared_with ||
	    !is_argument(state->compared, search->request->pointer))
		return false;
	state_branch(state, branch, taken);
	*next = taken ? (uint64_t)branch->destination.number : instruction_end(branch);
	/* Beyond the function's bounds, other functions may pass as well. */
	return !taken || code_part_holds(search->walk->body, *next);
}

/* Returns what ended the search, and leaves `address` there. */
static const char *advance(struct search *search, uint64_t *address)
{
	const struct walk *walk = search->walk;
	struct instruction instruction;

	for (unsigned int distance = 0; distance < MAX_DISTANCE; distance++) {
		const char *refusal = NULL;

		/* Whatever jumps to the entry itself passes the site as often as the entry. */
		if (distance && walk_predecessors(walk, *address) != 1)
			return "another path joins";
		if (walk->body.end && !code_part_holds(walk->body, *address))
			return "the function ends";
		if (!code_decode(walk->code, *address, &instruction))
			return "there is an unknown instruction";
		/*
		 * A return may carry a probe of its own, and two at one address fire in no set
		 * order.
		 */
		if (instruction.control == CONTROL_RETURN)
			return "control leaves";
		if (instruction.emulated)
			refusal = accept(search, *address);
		if (!refusal && pass_null_test(search, &instruction, address))
			continue;
		if (instruction.emulated)
			return refusal;
		if (instruction.control != CONTROL_NEXT)
			return "control leaves";
		if (acts_beyond_stack(&search->state, &instruction))
			return "memory may change";
		state_step(&search->state, &instruction);
		*address += instruction.size;
	}
	return "no emulated instruction comes before the one";
}

static void search_from(struct code *code, uint64_t function, const struct entry_request *request,
			struct entry_site *site)
{
	CLEANUP(walk_fini) struct walk walk = { .code = code };
	struct search search = { request, &walk, .site = site };
	struct instruction first;
	const char *obstacle;

	site->emulated = code_decode(code, function, &first) && first.emulated;
	if (site->emulated && !(request->skip_null && first.control == CONTROL_BRANCH))
		return;
	init_entry_state(&search.state, code->reader->arch, request);
	walk_run(&walk, function, &search.state);
	if (walk.hidden_branches) {
		if (!site->emulated)
			memcpy(site->reason, walk.problem, sizeof(site->reason));
		return;
	}
	obstacle = advance(&search, &function);
	if (!site->emulated)
		reason_set(site->reason, obstacle, function);
}

int flow_find_entry(const struct code_reader *reader, uint64_t function,
		    const struct entry_request *request, struct entry_site *site)
{
	CLEANUP(code_fini) struct code code;
	int status = code_init(&code, reader);

	*site = (struct entry_site){ .address = function };
	memcpy(site->arguments, request->arguments, sizeof(site->arguments));
	if (status == -ENOTSUP)
		snprintf(site->reason, sizeof(site->reason), "%s code is not decoded",
			 reader->arch->name);
	else if (!status)
		search_from(&code, function, request, site);
	return status == -ENOMEM || code.out_of_memory ? -ENOMEM : 0;
}
