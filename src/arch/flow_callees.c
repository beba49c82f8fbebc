// SPDX-License-Identifier: GPL-2.0-only
#include "arch/walk.h"
#include "util/cleanup.h"

enum {
	MAX_LINKS = 1024
};

struct search {
	struct code *code;
	uint64_t function;
	struct flow_callees *found;
};

void flow_callees_fini(struct flow_callees *callees)
{
	vector_fini(&callees->links);
}

static bool leads_to_function(const struct search *search, const struct visit *visit)
{
	struct code_link link = visit->destination.link;

	if (link.name)
		return true;
	if (!link.address || link.address == search->function)
		return false;
	return visit->instruction->control == CONTROL_CALL ||
	       code_part_at(search->code, link.address).start == link.address;
}

static bool same_link(struct code_link a, struct code_link b)
{
	return a.address == b.address &&
	       (a.name && b.name ? !strcmp(a.name, b.name) : a.name == b.name);
}

static void note_callee(void *context, const struct visit *visit)
{
	struct search *search = context;
	struct flow_callees *found = search->found;

	if (found->links.count == MAX_LINKS || !leads_to_function(search, visit))
		return;
	vector_for_each(known, &found->links)
		if (same_link(*known, visit->destination.link))
			return;
	search->code->out_of_memory |= vector_push(&found->links, visit->destination.link) < 0;
}

int flow_find_callees(const struct code_reader *reader, uint64_t function,
		      struct flow_callees *callees)
{
	CLEANUP(code_fini) struct code code;
	struct search search = { &code, function, callees };
	CLEANUP(walk_fini)
	struct walk walk = { .code = &code, .visit = note_callee, .context = &search };
	int status = code_init(&code, reader);
	struct state entry;

	*callees = (struct flow_callees){ 0 };
	state_init(&entry, reader->arch);
	if (!status)
		walk_run(&walk, function, &entry);
	return status == -ENOMEM || code.out_of_memory ? -ENOMEM : 0;
}
