// SPDX-License-Identifier: GPL-2.0-only
/* The mmap heap: anonymous mappings and the break. Sizes are as asked; unmapping takes pages. */
#include <linux/mman.h>

#include "capture/memory/memory_rules.h"
#include "util/text.h"

/*
 * No probe tells when free returns, so only the stack can show that it is at work. glibc maps a
 * whole arena for a thread whose first call is free.
 */
static bool passes_through_free(const struct catalog *catalog, uint32_t index)
{
	struct stack stack = catalog_stack(catalog, index);

	for (size_t i = 0; i < stack.depth; i++) {
		const struct location *location = &catalog->locations.items[stack.locations[i]];
		const struct frame *frames = &catalog->frames.items[location->first_frame];
		const char *name =
			catalog_string(catalog, frames[location->frame_count - 1].function);

		if (!strcmp(name, "free") || !strcmp(name, "cfree") ||
		    text_ends_with(name, "__libc_free"))
			return true;
	}
	return false;
}

/* Unless the malloc heap's allocator asked, whose blocks are counted there. A size of 0 failed. */
static int account(const struct moment *moment, uint64_t address, uint64_t size, uint16_t flags)
{
	struct ledger *ledger = moment->ledger;
	uint32_t stack, tid = moment->sample->tid;
	bool within_malloc;
	int result = moment_stack(moment, &stack, &within_malloc);

	if (result || within_malloc || passes_through_free(ledger->emitter->catalog, stack))
		return result;
	if (!size)
		return emit(ledger->emitter,
			    (struct event){ EVENT_FAILURE, ledger->pid, tid,
					    .block.heap = ledger->heap },
			    moment->err);
	return ledger_add(ledger, tid, address,
			  (struct block){ .size = size, .stack = stack, .counted = true }, flags,
			  moment->err);
}

static int account_failure(const struct moment *moment)
{
	return account(moment, 0, 0, 0);
}

static int finish_mapping(const struct moment *moment, struct open_call *open, uint64_t size,
			  bool anonymous, uint16_t flags)
{
	uint64_t address = open->call.result;

	if (open->call.error)
		return anonymous ? account_failure(moment) : 0;

	int result = ledger_settle(moment->ledger, open, moment->err)
			     ?: ledger_clear(moment->ledger, open->tid,
					     span_of_pages(address, size), moment->err);

	return result || !anonymous ? result : account(moment, address, size, flags);
}

/* The kernel refuses by returning the old break, which is also how it answers brk(0). */
static int finish_brk(const struct moment *moment, const struct open_call *open)
{
	struct ledger *ledger = moment->ledger;
	uint64_t asked = open->call.arguments[0], before = ledger->program_break;

	if (open->call.result != asked)
		return asked ? account_failure(moment) : 0;
	if (!before)
		return 0;
	if (asked <= before)
		return ledger_clear(ledger, open->tid, (struct span){ asked, before }, moment->err);
	return ledger_clear(ledger, open->tid, (struct span){ before, asked }, moment->err)
		       ?: account(moment, before, asked - before, 0);
}

static int finish_call(const struct moment *moment, struct open_call *open)
{
	const uint64_t *arguments = open->call.arguments;

	switch (open->call.kind) {
	case MEMORY_MMAP:
		return finish_mapping(moment, open, arguments[1], arguments[3] & MAP_ANONYMOUS, 0);
	case MEMORY_MREMAP:
		if (arguments[3] & MREMAP_DONTUNMAP)
			open->doomed = (struct span){ 0 };
		return finish_mapping(moment, open, arguments[2], !open->on_file,
				      open->doomed.end || open->given_back.count ? BLOCK_RESIZED
										 : 0);
	case MEMORY_BRK:
		return finish_brk(moment, open);
	default:
		return open->call.error ? 0 : ledger_settle(moment->ledger, open, moment->err);
	}
}

#define ALLOCATING_CALLS (CALL_BIT(MEMORY_MMAP) | CALL_BIT(MEMORY_MREMAP) | CALL_BIT(MEMORY_BRK))

const struct memory_rules mapped_heap_rules = {
	.heap = "mmap",
	.calls = { .entries = ALLOCATING_CALLS | CALL_BIT(MEMORY_MUNMAP),
		   .plain_returns = CALL_BIT(MEMORY_MUNMAP),
		   .returns_with_stack = ALLOCATING_CALLS },
	.finish_call = finish_call,
};
