// SPDX-License-Identifier: GPL-2.0-only
#include "arch/walk.h"

#include <endian.h>
#include <inttypes.h>

#include "util/macros.h"

enum {
	MAX_STATES = 30000,
	MAX_UNCHECKED_CASES = 1024,
};

struct node {
	uint64_t predecessor;
	uint32_t state_number; /* 1 + its index in `states`, for a branch target */
	uint8_t predecessor_count;
	bool visited;
	bool settled; /* before the leftovers, whose ignorance must not spread to it */
	bool pending;
	bool unresolved;
	bool has_table;
	bool through_pointer;
};

void reason_set(char reason[FLOW_REASON_SIZE], const char *what, uint64_t address)
{
	if (!reason[0])
		snprintf(reason, FLOW_REASON_SIZE, "%s at %#" PRIx64, what, address);
}

static void report(struct walk *walk, const char *what, uint64_t address, bool may_branch)
{
	reason_set(walk->problem, what, address);
	if (may_branch && (!walk->body.end || code_part_holds(walk->body, address)))
		walk->hidden_branches = true;
}

static struct node *node_at(struct walk *walk, uint64_t address)
{
	struct node *node = hash_table_insert(&walk->nodes, address, NULL);

	walk->code->out_of_memory |= !node;
	return node;
}

static struct node *add_edge(struct walk *walk, uint64_t from, uint64_t to)
{
	struct node *node = node_at(walk, to);

	if (node && !node->predecessor_count) {
		node->predecessor = from;
		node->predecessor_count = 1;
	} else if (node && node->predecessor != from) {
		node->predecessor_count = 2;
	}
	return node;
}

unsigned int walk_predecessors(const struct walk *walk, uint64_t address)
{
	const struct node *node = hash_table_find(&walk->nodes, address);

	return node ? node->predecessor_count : 0;
}

static void schedule(struct walk *walk, struct node *node, const struct state *state)
{
	if (!node || node->settled)
		return;
	if (node->state_number) {
		if (!state_merge(&walk->states.items[node->state_number - 1], state))
			return;
	} else if (walk->states.count == MAX_STATES) {
		walk->code->exhausted = true;
	} else {
		walk->code->out_of_memory |= vector_push(&walk->states, *state) < 0;
		node->state_number = walk->states.count;
	}
	if (!node->pending)
		walk->code->out_of_memory |= vector_push(&walk->pending, hash_table_key(node)) < 0;
	node->pending = true;
}

static struct code_part enter_part(struct walk *walk, uint64_t address)
{
	struct code_part part = code_part_at(walk->code, address);
	bool added = false;

	if (part.end && !hash_table_insert(&walk->entered, part.start, &added))
		walk->code->out_of_memory = true;
	if (added && part.swept)
		walk->code->out_of_memory |= vector_push(&walk->parts, part) < 0;
	else if (added)
		report(walk, "there is an unknown instruction in the function", part.start, true);
	return part;
}

static bool read_case(const struct code *code, struct value table, uint64_t index, uint64_t *target)
{
	const struct code_reader *reader = code->reader;
	unsigned int bits = table.entry_size * 8;
	struct cursor bytes;
	uint64_t entry = 0;

	if (!bits || bits > 64 || table.shift > 4 ||
	    !reader->bytes(reader->context, table.number + index * table.entry_size, &bytes) ||
	    !cursor_copy(&bytes, &entry, table.entry_size))
		return false;
	entry = le64toh(entry);
	if (table.sign_extended || (bits == 32 && table.origin)) {
		uint64_t sign = UINT64_C(1) << (bits - 1);

		entry = (entry ^ sign) - sign;
	}
	*target = table.origin + (entry << table.shift);
	if (reader->arch->word_size == 4)
		*target &= UINT32_MAX;
	return true;
}

/*
 * How many cases a switch has; 0 if the table cannot be shown to be one. Without a range check it
 * ends at the first entry that is no instruction of this part. An array of function pointers looks
 * like a table of addresses but may change, and is told by having no entry within the part.
 */
static uint64_t count_cases(struct walk *walk, uint64_t jump, struct value table, uint64_t checked)
{
	struct code_part home = code_part_at(walk->code, jump);
	bool is_switch = table.origin;
	uint64_t count, target;

	for (count = 0; count < (checked ? checked : MAX_UNCHECKED_CASES); count++) {
		struct code_part part = home;

		if (!code_spend(walk->code) || !read_case(walk->code, table, count, &target))
			break;
		if (code_part_holds(home, target))
			is_switch |= target != home.start;
		else if (checked)
			part = code_part_at(walk->code, target);
		else
			break;
		/* Compilers point the cases that cannot happen at the end of the function. */
		if ((home.end || part.end) && target != home.end &&
		    !code_is_boundary(walk->code, target))
			break;
	}
	return is_switch && (!checked || count == checked) ? count : 0;
}

static void follow_indirect(struct walk *walk, uint64_t jump, struct value value,
			    const struct state *state)
{
	struct code_part home = code_part_at(walk->code, jump);
	uint64_t count = 0, target;
	struct node *node;

	/* On this path a test for NULL skips the jump. */
	if (value_is_null(value))
		return;
	if (value.kind == VALUE_TABLE) {
		count = count_cases(walk, jump, value, state->case_count);
		/* The last comparison may have been of something else. */
		if (!count && state->case_count)
			count = count_cases(walk, jump, value, 0);
	}
	for (uint64_t i = 0; i < count && read_case(walk->code, value, i, &target); i++)
		if (target != home.end || code_is_boundary(walk->code, target))
			schedule(walk, add_edge(walk, jump, target), state);
	node = node_at(walk, jump);
	if (node) {
		node->has_table |= count > 0;
		node->unresolved = true;
		node->through_pointer =
			value.kind == VALUE_LOADED || value.kind == VALUE_LOADED_TWICE;
	}
}

static void follow_jump(struct walk *walk, const struct visit *visit, const struct state *state)
{
	const struct instruction *jump = visit->instruction;
	struct code_link link = visit->destination.link;

	if (link.address)
		schedule(walk, add_edge(walk, jump->address, link.address), state);
	else if (!link.name)
		follow_indirect(walk, jump->address, state_read(state, jump->destination), state);
}

/* Returns whether the next instruction can follow, and leaves its state. */
static bool step(struct walk *walk, const struct instruction *instruction, struct code_part part,
		 struct state *state)
{
	struct visit visit = { .instruction = instruction, .state = state };
	enum control control = instruction->control;
	struct state taken;

	if (control == CONTROL_JUMP || control == CONTROL_BRANCH || control == CONTROL_CALL)
		visit.destination = code_destination(walk->code, instruction, state);
	if (walk->visit)
		walk->visit(walk->context, &visit);
	state_step(state, instruction);
	switch (control) {
	case CONTROL_JUMP:
		follow_jump(walk, &visit, state);
		return false;
	case CONTROL_BRANCH:
		taken = *state;
		state_branch(&taken, instruction, true);
		follow_jump(walk, &visit, &taken);
		state_branch(state, instruction, false);
		return true;
	case CONTROL_CALL:
		/* A retpoline, which jumps by returning. */
		if (code_part_holds(part, visit.destination.link.address) &&
		    visit.destination.link.address != part.start)
			report(walk, "the function calls its own middle", instruction->address,
			       true);
		return code_call_returns(walk->code, instruction, visit.destination, state);
	default:
		return control == CONTROL_NEXT;
	}
}

/* Runs from a branch target to the next one, or to where control leaves. */
static void run_block(struct walk *walk, struct node *node)
{
	struct state state = walk->states.items[node->state_number - 1];
	uint64_t address = hash_table_key(node);
	struct code_part part = enter_part(walk, address);
	struct instruction instruction;

	node->pending = false;
	do {
		node->visited = true;
		if (!code_decode(walk->code, address, &instruction)) {
			report(walk, "there is an unknown instruction", address, true);
			return;
		}
		if (!step(walk, &instruction, part, &state))
			return;
		address = instruction_end(&instruction);
		if (address == part.end)
			part = enter_part(walk, address);
		node = add_edge(walk, instruction.address, address);
	} while (node && !node->state_number && !node->settled);
	schedule(walk, node, &state);
}

static void run_from(struct walk *walk, uint64_t address, const struct state *state)
{
	schedule(walk, node_at(walk, address), state);
	while (walk->pending.count && code_spend(walk->code))
		run_block(walk, hash_table_find(&walk->nodes,
						walk->pending.items[--walk->pending.count]));
}

static void run_leftovers(struct walk *walk, struct code_part part)
{
	const struct state blank = { .arch = walk->code->reader->arch };
	struct instruction instruction;

	for (uint64_t at = part.start; at < part.end && code_decode(walk->code, at, &instruction);
	     at += instruction.size) {
		const struct node *node = hash_table_find(&walk->nodes, at);

		if (!instruction.padding && !(node && node->visited))
			run_from(walk, at, &blank);
	}
}

static bool is_inside_instruction(const struct walk *walk, uint64_t address)
{
	for (unsigned int back = 1; back < MAX_INSTRUCTION_SIZE; back++) {
		const struct instruction *outer = code_decoded(walk->code, address - back);

		if (outer && outer->size > back && !(back == 1 && outer->locked) &&
		    (hash_table_find(&walk->nodes, outer->address) ||
		     code_is_boundary(walk->code, outer->address)))
			return true;
	}
	return false;
}

/* Of several faults the lowest is reported, so that the reason is the same on every run. */
static void check_nodes(struct walk *walk)
{
	uint64_t first_overlap = UINT64_MAX, first_jump = UINT64_MAX;

	hash_table_for_each(struct node, node, &walk->nodes) {
		uint64_t address = hash_table_key(node);

		if (!code_is_boundary(walk->code, address) && is_inside_instruction(walk, address))
			first_overlap = MIN(first_overlap, address);
		if (!node->unresolved || node->has_table)
			continue;
		first_jump = MIN(first_jump, address);
		if (!node->through_pointer &&
		    (!walk->body.end || code_part_holds(walk->body, address)))
			walk->hidden_branches = true;
	}
	if (first_overlap != UINT64_MAX) {
		walk->misaligned = walk->hidden_branches = true;
		reason_set(walk->problem, "instructions overlap", first_overlap);
	}
	if (first_jump != UINT64_MAX)
		reason_set(walk->problem, "there is an indirect jump", first_jump);
}

void walk_run(struct walk *walk, uint64_t function, const struct state *entry)
{
	walk->nodes = HASH_TABLE_OF(struct node);
	walk->entered = HASH_TABLE_OF(bool);
	walk->body = code_part_at(walk->code, function);
	run_from(walk, function, entry);
	hash_table_for_each(struct node, node, &walk->nodes)
		node->settled = true;
	for (size_t i = 0; i < walk->parts.count; i++)
		run_leftovers(walk, walk->parts.items[i]);
	check_nodes(walk);
	if (walk->code->exhausted) {
		walk->problem[0] = '\0';
		report(walk, "there is too much code to follow in the function", function, true);
	}
}

void walk_fini(struct walk *walk)
{
	hash_table_fini(&walk->nodes);
	hash_table_fini(&walk->entered);
	vector_fini(&walk->parts);
	vector_fini(&walk->states);
	vector_fini(&walk->pending);
}
