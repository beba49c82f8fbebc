// SPDX-License-Identifier: GPL-2.0-only
#include "capture/memory/ledger.h"

#include <linux/mman.h>

#include "util/clock.h"
#include "util/macros.h"
#include "util/text.h"

/* Neighbours of one stack that are closer in age than this are kept as one block. */
#define SAME_AGE_NS (100 * NS_PER_MS)

struct removal {
	piece_list *pieces; /* may be NULL */
	bool any_counted;
};

uint64_t page_bytes(void)
{
	return getpagesize();
}

struct span span_of_pages(uint64_t address, uint64_t size)
{
	uint64_t mask = page_bytes() - 1;

	/* The kernel refuses a range that wraps round. Here it comes out empty. */
	return (struct span){ address & ~mask, size ? (address + size + mask) & ~mask : 0 };
}

struct ledger *ledger_new(struct emitter *emitter, uint32_t pid, uint16_t heap)
{
	struct ledger *ledger = malloc(sizeof(*ledger));

	if (ledger)
		*ledger = (struct ledger){ .emitter = emitter,
					   .pid = pid,
					   .heap = heap,
					   .held = BLOCKS_EMPTY,
					   .files = BLOCKS_EMPTY };
	return ledger;
}

static int copy_piece(void *blocks, const struct piece *piece)
{
	return blocks_add_range(blocks, piece->address, &piece->block);
}

struct ledger *ledger_fork(const struct ledger *parent, uint32_t pid)
{
	struct ledger *child = ledger_new(parent->emitter, pid, parent->heap);

	if (!child || blocks_visit(&parent->files, copy_piece, &child->files)) {
		ledger_free(child);
		return NULL;
	}
	child->program_break = parent->program_break;
	return child;
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	vector_for_each(open, &ledger->open_calls)
		vector_fini(&open->given_back);
	vector_fini(&ledger->open_calls);
	blocks_fini(&ledger->held);
	blocks_fini(&ledger->files);
	free(ledger);
}

static int note_removal(void *context, const struct piece *piece)
{
	struct removal *removal = context;

	removal->any_counted |= piece->block.counted;
	return removal->pieces ? vector_push(removal->pieces, *piece) : 0;
}

static int cut(struct blocks *blocks, struct span span, struct removal *removal)
{
	if (span.end <= span.start)
		return 0;
	return blocks_cut_range(blocks, span.start, span.end - span.start, note_removal, removal);
}

bool mapping_is_anonymous(const char *name)
{
	/* Shared and hugetlb memory has files that only the kernel knows. */
	static const char *const prefixes[] = { "//anon", "[heap]",    "[stack",
						"[anon",  "/dev/zero", "/anon_hugepage" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return !*name;
}

int ledger_map(struct ledger *ledger, struct span span, bool is_file, struct error *err)
{
	if (cut(&ledger->files, span, &(struct removal){ 0 }) ||
	    (is_file && span.end > span.start &&
	     blocks_add_range(&ledger->files, span.start,
			      &(struct block){ .size = span.end - span.start })))
		return error_no_memory(err);
	return 0;
}

static bool is_on_file(const struct ledger *ledger, uint64_t address)
{
	struct piece file;

	return address < UINT64_MAX && blocks_find_range(&ledger->files, address, 1, &file);
}

static int release(struct ledger *ledger, uint32_t tid, struct span span, uint16_t flags,
		   piece_list *pieces, struct error *err)
{
	struct removal removal = { .pieces = pieces };
	struct event event = { EVENT_RELEASE, ledger->pid, tid,
			       .block = { .address = span.start,
					  .size = span.end - span.start,
					  .heap = ledger->heap,
					  .flags = flags } };

	if (cut(&ledger->held, span, &removal))
		return error_no_memory(err);
	return removal.any_counted ? emit(ledger->emitter, event, err) : 0;
}

static bool discards_pages(uint64_t advice)
{
	enum {
		DONTNEED_LOCKED = 24 /* Linux 5.18 */
	};

	return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE ||
	       advice == DONTNEED_LOCKED;
}

static struct span doomed_by(const struct system_call *call)
{
	const uint64_t *arguments = call->arguments;

	if (call->kind == MEMORY_MUNMAP || call->kind == MEMORY_MREMAP ||
	    (call->kind == MEMORY_MADVISE && discards_pages((uint32_t)arguments[2])))
		return span_of_pages(arguments[0], arguments[1]);
	return (struct span){ 0 };
}

int ledger_enter(struct ledger *ledger, uint32_t tid, const struct system_call *call,
		 struct error *err)
{
	struct open_call open = { .call = *call,
				  .tid = tid,
				  .on_file = is_on_file(ledger, call->arguments[0]),
				  .doomed = doomed_by(call) };

	free(ledger_leave(ledger, tid).given_back.items);
	return vector_push(&ledger->open_calls, open) ? error_no_memory(err) : 0;
}

struct open_call ledger_leave(struct ledger *ledger, uint32_t tid)
{
	vector_for_each(open, &ledger->open_calls) {
		struct open_call found = *open;

		if (open->tid == tid) {
			*open = ledger->open_calls.items[--ledger->open_calls.count];
			return found;
		}
	}
	return (struct open_call){ .call.kind = MEMORY_CALLS, .tid = tid };
}

int ledger_settle(struct ledger *ledger, struct open_call *open, struct error *err)
{
	bool moves = open->call.kind == MEMORY_MREMAP;
	struct span doomed = open->doomed;

	open->doomed = (struct span){ 0 };
	return release(ledger, open->tid, doomed, moves ? BLOCK_RESIZED : 0,
		       moves ? &open->given_back : NULL, err);
}

int ledger_claim(struct ledger *ledger, struct span span, struct error *err)
{
	int result = 0;

	vector_for_each(open, &ledger->open_calls)
		if (!result &&
		    MAX(open->doomed.start, span.start) < MIN(open->doomed.end, span.end))
			result = ledger_settle(ledger, open, err);
	return result;
}

int ledger_clear(struct ledger *ledger, uint32_t tid, struct span span, struct error *err)
{
	return ledger_claim(ledger, span, err) ?: release(ledger, tid, span, 0, NULL, err);
}

/* Memory that is touched page after page stays a few blocks, which are cheap to keep and move. */
static int hold(struct ledger *ledger, uint64_t address, struct block block)
{
	struct piece below;

	if (address && blocks_find_range(&ledger->held, address - 1, 1, &below) &&
	    below.block.stack == block.stack && below.block.counted == block.counted &&
	    block.time_ns - below.block.time_ns < SAME_AGE_NS) {
		below.block.size += block.size;
		return cut(&ledger->held, (struct span){ below.address, address },
			   &(struct removal){ 0 })
			       ?: copy_piece(&ledger->held, &below);
	}
	return blocks_add_range(&ledger->held, address, &block);
}

int ledger_add(struct ledger *ledger, uint32_t tid, uint64_t address, struct block block,
	       uint16_t flags, struct error *err)
{
	if (!(flags & BLOCK_CARRIED))
		block.time_ns = ledger->emitter->now_ns;

	struct event event = { EVENT_ALLOCATION, ledger->pid, tid,
			       .block = { address, block.size, block.stack, ledger->heap, flags,
					  ledger->emitter->now_ns - block.time_ns } };

	if (hold(ledger, address, block))
		return error_no_memory(err);
	return block.counted ? emit(ledger->emitter, event, err) : 0;
}
