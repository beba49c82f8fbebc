// SPDX-License-Identifier: GPL-2.0-only
/* Finds the instructions that yield a function's result: its returns, or its stores. */

#include "arch/walk.h"
#include "util/cleanup.h"
#include "util/macros.h"

enum {
	MAX_CALL_DEPTH = 3,
	MAX_CALLEES = 64,
	MAX_TAIL_CALLS = 256,
};

/* A function that may have been handed the pointer. */
struct recipient {
	uint64_t function;
	unsigned int depth;
	struct state entry;
};

struct search {
	struct code code;
	struct flow_sites *found;
	VECTOR(struct recipient) recipients;
	size_t current;
};

void flow_sites_fini(struct flow_sites *sites)
{
	vector_fini(&sites->sites);
	vector_fini(&sites->tail_calls);
}

static void add_site(struct search *search, const struct instruction *instruction,
		     struct place value)
{
	struct value_site site = { instruction->address, value };

	if (instruction->refused)
		reason_set(search->found->incomplete, "the kernel cannot probe the instruction",
			   site.address);
	else if (vector_push(&search->found->sites, site))
		search->code.out_of_memory = true;
}

static bool is_linked_jump(const struct visit *visit)
{
	return visit->instruction->control != CONTROL_CALL && visit->destination.link.name &&
	       !code_name_is_noreturn(visit->destination.link.name);
}

static void add_tail_call(struct search *search, const struct visit *visit)
{
	struct destination to = visit->destination;
	struct tail_call call = { to.link.name, to.link.address || to.hook, to.hook };
	struct flow_sites *found = search->found;

	vector_for_each(known, &found->tail_calls)
		if (!strcmp(known->name, call.name))
			return;
	if (found->tail_calls.count == MAX_TAIL_CALLS)
		search->code.exhausted = true;
	else if (vector_push(&found->tail_calls, call))
		search->code.out_of_memory = true;
}

/* These are IFUNCs, so their code cannot be followed, and calloc ends in one. */
static bool returns_first_argument(const char *name)
{
	return !strcmp(name, "memset") || !strcmp(name, "memcpy") || !strcmp(name, "memmove");
}

static void visit_for_returns(void *context, const struct visit *visit)
{
	const struct instruction *instruction = visit->instruction;
	const struct arch *arch = visit->state->arch;
	struct search *search = context;

	if (instruction->control == CONTROL_RETURN)
		add_site(search, instruction, place_of_result(arch));
	else if (instruction->control == CONTROL_CALL)
		search->found->leaf = false;
	if (!is_linked_jump(visit))
		return;
	if (instruction->control == CONTROL_JUMP && !visit->destination.link.address &&
	    returns_first_argument(visit->destination.link.name))
		add_site(search, instruction, place_of_argument(arch, 0));
	else
		add_tail_call(search, visit);
}

static struct place stored_value(const struct arch *arch, const struct effect *effect)
{
	struct operand source = effect->source;

	if (effect->target.size != arch->word_size || effect->addend.kind != OPERAND_IMMEDIATE ||
	    effect->addend.number)
		return (struct place){ 0 };
	if (source.kind == OPERAND_REGISTER && source.base < TRACKED_REGISTERS)
		return (struct place){ PLACE_REGISTER, source.base, 0 };
	if (source.kind == OPERAND_IMMEDIATE)
		return (struct place){ PLACE_CONSTANT, 0,
				       arch->word_size == 4 ? (uint32_t)source.number
							    : source.number };
	return (struct place){ 0 };
}

static void check_store(struct search *search, const struct visit *visit,
			const struct effect *effect)
{
	struct value address = state_address(visit->state, effect->target);
	struct place value = stored_value(visit->state->arch, effect);
	uint64_t at = visit->instruction->address;

	if (address.kind == VALUE_MAYBE_ARGUMENT)
		reason_set(search->found->incomplete, "only some paths store through the pointer",
			   at);
	else if (address.kind == VALUE_ARGUMENT && value.kind == PLACE_NONE)
		reason_set(search->found->incomplete, "a probe cannot fetch what is stored", at);
	else if (address.kind == VALUE_ARGUMENT)
		add_site(search, visit->instruction, value);
}

static bool same_state(const struct state *a, const struct state *b)
{
	struct state merged_a = *a, merged_b = *b;

	return !state_merge(&merged_a, b) && !state_merge(&merged_b, a);
}

static void add_recipient(struct search *search, const struct visit *visit)
{
	struct recipient callee = { .function = visit->destination.link.address,
				    .depth = search->recipients.items[search->current].depth + 1 };

	if (callee.depth > MAX_CALL_DEPTH || !state_enter_callee(visit->state, &callee.entry))
		return;
	vector_for_each(known, &search->recipients)
		if (known->function == callee.function && same_state(&known->entry, &callee.entry))
			return;
	if (search->recipients.count < MAX_CALLEES && vector_push(&search->recipients, callee))
		search->code.out_of_memory = true;
}

static void visit_for_stores(void *context, const struct visit *visit)
{
	const struct instruction *instruction = visit->instruction;
	struct search *search = context;

	for (size_t i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].target.kind == OPERAND_MEMORY)
			check_store(search, visit, &instruction->effects[i]);
	if (instruction->control == CONTROL_CALL) {
		search->found->leaf = false;
		if (visit->destination.link.address)
			add_recipient(search, visit);
	} else if (!search->current && is_linked_jump(visit)) {
		add_tail_call(search, visit);
	}
}

static int compare_sites(const void *left, const void *right)
{
	const struct value_site *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static void sort_sites(struct flow_sites *found)
{
	size_t kept = 0;

	vector_sort(&found->sites, compare_sites);
	vector_for_each(site, &found->sites)
		if (!kept || found->sites.items[kept - 1].address != site->address)
			found->sites.items[kept++] = *site;
	found->sites.count = kept;
}

/* Walks the function and then each recipient that a visit adds. */
static void walk_all(struct search *search, void (*visit)(void *, const struct visit *))
{
	struct flow_sites *found = search->found;

	for (; search->current < search->recipients.count; search->current++) {
		CLEANUP(walk_fini)
		struct walk walk = { .code = &search->code, .visit = visit, .context = search };
		struct recipient start = search->recipients.items[search->current];

		walk_run(&walk, start.function, &start.entry);
		/* Most recipients merely find the pointer lying in a register, and never use it. */
		if (walk.problem[0] &&
		    (!search->current || walk.misaligned || search->code.exhausted))
			memcpy(found->incomplete, walk.problem, sizeof(found->incomplete));
		if (walk.misaligned)
			found->sites.count = 0;
		if (walk.misaligned || search->code.exhausted)
			break;
	}
	sort_sites(found);
}

static int find_sites(const struct code_reader *reader, uint64_t function, struct place pointer,
		      void (*visit)(void *, const struct visit *), struct flow_sites *found)
{
	struct search search = { .found = found };
	struct recipient start = { .function = function };
	int status = code_init(&search.code, reader);

	*found = (struct flow_sites){ .leaf = true };
	if (!status) {
		state_init(&start.entry, reader->arch);
		state_set_argument(&start.entry, pointer, 0);
		status = vector_push(&search.recipients, start);
	}
	if (!status)
		walk_all(&search, visit);
	if (status == -ENOTSUP)
		snprintf(found->incomplete, sizeof(found->incomplete), "%s code is not decoded",
			 reader->arch->name);
	found->leaf &= !found->incomplete[0] && !found->tail_calls.count;
	vector_fini(&search.recipients);
	code_fini(&search.code);
	return status == -ENOMEM || search.code.out_of_memory ? -ENOMEM : 0;
}

int flow_find_returns(const struct code_reader *reader, uint64_t function,
		      struct flow_sites *returns)
{
	return find_sites(reader, function, (struct place){ 0 }, visit_for_returns, returns);
}

int flow_find_stores(const struct code_reader *reader, uint64_t function, struct place pointer,
		     struct flow_sites *stores)
{
	int status = find_sites(reader, function, pointer, visit_for_stores, stores);

	if (!stores->sites.count)
		reason_set(stores->incomplete, "no store through the pointer shows in the function",
			   function);
	return status;
}
