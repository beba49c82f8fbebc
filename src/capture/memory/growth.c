// SPDX-License-Identifier: GPL-2.0-only
/*
 * The resident heap: an anonymous page belongs to the stack that first touched it, until it is
 * given back. A page that is held can fault again, as when a write follows a read or a fork, and
 * that gains nothing.
 */
#include <linux/mman.h>

#include "capture/memory/memory_rules.h"
#include "util/macros.h"

enum {
	ADVICE_POPULATE_WRITE = 23 /* Linux 5.14 */
};

/* The sample is unwound once, and only if something is gained. */
struct gain {
	const struct moment *moment;
	bool has_stack;
	uint32_t stack;
};

static int gain_vacant(struct gain *gain, struct span span)
{
	const struct moment *moment = gain->moment;
	struct ledger *ledger = moment->ledger;
	uint64_t size = span.end - span.start;
	struct piece taken;
	bool within_malloc;

	if (span.end <= span.start)
		return 0;
	if (blocks_find_range(&ledger->files, span.start, size, &taken) ||
	    blocks_find_range(&ledger->held, span.start, size, &taken))
		return gain_vacant(gain, (struct span){ span.start, taken.address })
			       ?: gain_vacant(gain, (struct span){ taken.address + taken.block.size,
								   span.end });

	int result = gain->has_stack ? 0 : moment_stack(moment, &gain->stack, &within_malloc);
	struct block block = { .size = size, .stack = gain->stack, .counted = true };

	gain->has_stack = true;
	return result ?: ledger_add(ledger, moment->sample->tid, span.start, block, 0, moment->err);
}

static int gain_pages(const struct moment *moment, struct span span)
{
	return ledger_claim(moment->ledger, span, moment->err)
		       ?: gain_vacant(&(struct gain){ .moment = moment }, span);
}

/* The kernel touches a few pages while it loads a program, with the old one's registers. */
static bool is_still_in_exec(const struct moment *moment)
{
	if (moment->ledger->in_exec && address_space_image(moment->thread->process->space,
							   sample_registers(moment->sample).pc))
		moment->ledger->in_exec = false;
	return moment->ledger->in_exec;
}

int growth_take_fault(const struct moment *moment, bool sees_releases)
{
	struct ledger *ledger = moment->ledger;
	uint64_t address = moment->sample->address;
	uint64_t size = MAX(moment->sample->data_page_size, page_bytes());
	struct span span = span_of_pages(address - address % size, size);
	struct piece held;
	int result = 0;

	if (is_still_in_exec(moment) || span.end <= span.start)
		return 0;
	if (!sees_releases && blocks_find_range(&ledger->held, address, 1, &held) &&
	    held.block.counted)
		result = ledger_clear(ledger, moment->sample->tid, span, moment->err);
	return result ?: gain_pages(moment, span);
}

/* These pages are filled without a fault that perf would report. */
static bool populates(const struct system_call *call)
{
	const uint64_t *arguments = call->arguments;

	switch (call->kind) {
	case MEMORY_MMAP:
		return (arguments[3] & MAP_ANONYMOUS) && (arguments[2] & PROT_WRITE) &&
		       ((arguments[3] & MAP_LOCKED) ||
			(arguments[3] & (MAP_POPULATE | MAP_NONBLOCK)) == MAP_POPULATE);
	case MEMORY_MADVISE:
		return (uint32_t)arguments[2] == ADVICE_POPULATE_WRITE;
	case MEMORY_MLOCK2:
		return !(arguments[2] & MLOCK_ONFAULT);
	default:
		return call->kind == MEMORY_MLOCK;
	}
}

/* The pages go along, and stay with those who touched them. */
static int finish_mremap(const struct moment *moment, struct open_call *open)
{
	struct ledger *ledger = moment->ledger;
	struct span from = span_of_pages(open->call.arguments[0], open->call.arguments[1]);
	struct span to = span_of_pages(open->call.result, open->call.arguments[2]);
	struct span fresh = to;

	if (to.start == from.start) {
		open->doomed.start = to.end;
		fresh.start = from.end;
	}

	int result = ledger_settle(ledger, open, moment->err)
			     ?: ledger_clear(ledger, open->tid, fresh, moment->err);

	vector_for_each(piece, &open->given_back) {
		uint64_t address = to.start + (piece->address - from.start);

		if (result || address >= to.end)
			continue;
		piece->block.size = MIN(piece->block.size, to.end - address);
		result = ledger_clear(ledger, open->tid, span_of_pages(address, piece->block.size),
				      moment->err);
		if (!result)
			result = ledger_add(ledger, open->tid, address, piece->block, BLOCK_CARRIED,
					    moment->err);
	}
	return result;
}

static int finish_brk(const struct moment *moment, const struct open_call *open)
{
	struct span lost = { span_of_pages(0, open->call.result).end,
			     span_of_pages(0, moment->ledger->program_break).end };

	return ledger_clear(moment->ledger, open->tid, lost, moment->err);
}

static int finish_call(const struct moment *moment, struct open_call *open)
{
	const struct system_call *call = &open->call;
	bool maps = call->kind == MEMORY_MMAP;
	struct span span =
		span_of_pages(maps ? call->result : call->arguments[0], call->arguments[1]);

	/* This error says that the range has holes. The advice is still taken for the rest. */
	if (call->kind == MEMORY_MADVISE && call->error == ENOMEM)
		return ledger_settle(moment->ledger, open, moment->err);
	if (call->error)
		return 0;
	if (call->kind == MEMORY_MREMAP)
		return finish_mremap(moment, open);
	if (call->kind == MEMORY_BRK)
		return finish_brk(moment, open);
	if (call->kind == MEMORY_MLOCKALL && !(call->arguments[0] & MCL_ONFAULT))
		return emit_warning(
			moment->ledger->emitter, true, moment->err,
			"the target called mlockall, so the kernel fills its memory without page faults and that growth is missing: use --mode exact");

	int result = maps ? ledger_clear(moment->ledger, open->tid, span, moment->err)
			  : ledger_settle(moment->ledger, open, moment->err);

	return result || !populates(call) ? result : gain_pages(moment, span);
}

#define POPULATING_CALLS                                                             \
	(CALL_BIT(MEMORY_MMAP) | CALL_BIT(MEMORY_MADVISE) | CALL_BIT(MEMORY_MLOCK) | \
	 CALL_BIT(MEMORY_MLOCK2))
#define OTHER_CALLS (CALL_BIT(MEMORY_MUNMAP) | CALL_BIT(MEMORY_MREMAP) | CALL_BIT(MEMORY_MLOCKALL))

/* Only brk's return is taken: its entry cannot be told from that of a busy call in another ABI. */
const struct memory_rules growth_rules = {
	.heap = "resident",
	.calls = { .entries = POPULATING_CALLS | OTHER_CALLS,
		   .plain_returns = OTHER_CALLS | CALL_BIT(MEMORY_BRK),
		   .returns_with_stack = POPULATING_CALLS },
	.finish_call = finish_call,
};
