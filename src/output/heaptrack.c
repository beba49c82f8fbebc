// SPDX-License-Identifier: GPL-2.0-only
/*
 * Version 3 of the text that heaptrack_print and heaptrack_gui read. A line is a letter and
 * hexadecimal numbers. Strings (s), addresses (i), traces (t) and kinds of allocation (a) are
 * numbered as they are defined; "+ KIND" and "- KIND" allocate and release.
 */
#include <inttypes.h>
#include <string.h>

#include "analysis/frames.h"
#include "output/export.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/macros.h"
#include "util/text.h"

#define RESIDENT_UNIT UINT64_C(4096)
#define TIME_STEPS UINT64_C(1000) /* a timestamp once the time has grown by one part in so many */

struct heaptrack {
	struct observer observer;
	FILE *out;
	const struct replay *replay;
	const struct catalog *catalog;

	/* The file's numbers, by the catalog's; 0 until defined. */
	VECTOR(uint32_t) strings;
	VECTOR(uint32_t) addresses;
	VECTOR(uint32_t) stacks;
	uint32_t string_count;
	uint32_t address_count;
	struct hash_table traces; /* by parent and address */
	struct interner kinds;

	uint64_t next_stamp_ms;
	uint32_t latest_kind; /* if the latest line allocated; otherwise 0, which is never used */
	uint64_t live_bytes; /* as readers count them */
	uint64_t peak_bytes;
	bool failed; /* memory ran out */
};

/* The place of a number in one of the vectors, or NULL without memory. */
#define NUMBER_SLOT(heaptrack, vec, index)                                  \
	((index) >= (vec)->count && vector_resize(vec, (size_t)(index) + 1) \
		 ? ((heaptrack)->failed = true, NULL)                       \
		 : &(vec)->items[index])

static uint32_t string_number(struct heaptrack *heaptrack, uint32_t string)
{
	uint32_t *number = NUMBER_SLOT(heaptrack, &heaptrack->strings, string);

	if (!number || *number || string == STRING_NONE)
		return number ? *number : 0;

	CLEANUP(free) char *text = text_printable(catalog_string(heaptrack->catalog, string));

	heaptrack->failed |= !text;
	fprintf(heaptrack->out, "s %zx %s\n", strlen(text ?: ""), text ?: "");
	return *number = ++heaptrack->string_count;
}

static uint32_t address_number(struct heaptrack *heaptrack, uint32_t location_index)
{
	const struct catalog *catalog = heaptrack->catalog;
	const struct location *location = &catalog->locations.items[location_index];
	const struct frame *frames = &catalog->frames.items[location->first_frame];
	uint32_t *number = NUMBER_SLOT(heaptrack, &heaptrack->addresses, location_index);

	if (!number || *number)
		return number ? *number : 0;
	/* Strings are defined on lines of their own, so before this one starts. */
	for (uint32_t i = 0; i < location->frame_count; i++) {
		string_number(heaptrack, frames[i].function);
		string_number(heaptrack, frames[i].file);
	}
	fprintf(heaptrack->out, "i %" PRIx64 " %x", location->offset,
		string_number(heaptrack, catalog_module(catalog, location->module)->path));
	for (uint32_t i = 0; i < location->frame_count; i++)
		fprintf(heaptrack->out, " %x %x %x", string_number(heaptrack, frames[i].function),
			string_number(heaptrack, frames[i].file), frames[i].line);
	fputc('\n', heaptrack->out);
	return *number = ++heaptrack->address_count;
}

static uint32_t trace_number(struct heaptrack *heaptrack, uint32_t parent, uint32_t address)
{
	bool added;
	uint32_t *number =
		hash_table_insert(&heaptrack->traces, hash_pair(parent, address), &added);

	heaptrack->failed |= !number;
	if (number && added) {
		*number = heaptrack->traces.count;
		fprintf(heaptrack->out, "t %x %x\n", address, parent);
	}
	return number ? *number : 0;
}

/* heaptrack's own stacks start at the allocator's caller. A page fault has no allocator. */
static uint32_t stack_number(struct heaptrack *heaptrack, uint32_t stack_index)
{
	uint32_t *number = NUMBER_SLOT(heaptrack, &heaptrack->stacks, stack_index);

	if (!number || *number)
		return number ? *number : 0;

	struct stack stack = catalog_stack(heaptrack->catalog, stack_index);
	size_t innermost = stack.depth > 1 && heaptrack->catalog->run.mode == MODE_EXACT;

	for (size_t i = stack.depth; i-- > innermost;)
		*number = trace_number(heaptrack, *number,
				       address_number(heaptrack, stack.locations[i]));
	return *number;
}

/* `twin` gives a second number to the same size and trace. */
static uint32_t kind_number(struct heaptrack *heaptrack, uint64_t size, uint32_t trace, bool twin)
{
	const uint64_t key[] = { size, hash_pair(trace, twin) };
	size_t count = interner_count(&heaptrack->kinds);
	uint32_t number = 0;

	heaptrack->failed |= interner_add(&heaptrack->kinds, key, sizeof(key), &number) != 0;
	if (number == count)
		fprintf(heaptrack->out, "a %" PRIx64 " %x\n", size, trace);
	return number;
}

static void write_time(struct heaptrack *heaptrack)
{
	uint64_t ms = replay_elapsed_ns(heaptrack->replay) / NS_PER_MS;
	uint64_t resident_bytes = replay_overview(heaptrack->replay)->resident_bytes;

	if (resident_bytes)
		fprintf(heaptrack->out, "R %" PRIx64 "\n", resident_bytes / RESIDENT_UNIT);
	fprintf(heaptrack->out, "c %" PRIx64 "\n", ms);
	heaptrack->next_stamp_ms = ms + 1 + ms / TIME_STEPS;
}

static void write_allocation(struct heaptrack *heaptrack, uint64_t size, uint32_t trace)
{
	heaptrack->latest_kind = kind_number(heaptrack, size, trace, false);
	fprintf(heaptrack->out, "+ %x\n", heaptrack->latest_kind);
	heaptrack->live_bytes += size;
	heaptrack->peak_bytes = MAX(heaptrack->peak_bytes, heaptrack->live_bytes);
}

/* Readers call a release temporary if the line before allocated its kind, even another block. */
static void write_release(struct heaptrack *heaptrack, const struct change *change, uint32_t trace)
{
	uint32_t kind = kind_number(heaptrack, change->size, trace, false);

	if (kind == heaptrack->latest_kind && !change->temporary)
		kind = kind_number(heaptrack, change->size, trace, true);
	fprintf(heaptrack->out, "- %x\n", kind);
	heaptrack->latest_kind = 0;
	heaptrack->live_bytes -= change->size;
}

static int notice(struct observer *observer, const struct change *change, struct error *err)
{
	struct heaptrack *heaptrack = container_of(observer, struct heaptrack, observer);
	uint32_t trace = stack_number(heaptrack, change->stack);

	if (replay_elapsed_ns(heaptrack->replay) / NS_PER_MS >= heaptrack->next_stamp_ms)
		write_time(heaptrack);
	if (change->kind == CHANGE_ALLOCATED || change->kind == CHANGE_CARRIED)
		write_allocation(heaptrack, change->size, trace);
	else if (change->kind != CHANGE_UNFREED)
		write_release(heaptrack, change, trace);
	return heaptrack->failed ? error_no_memory(err) : 0;
}

static int begin(struct export_job *job, struct error *err)
{
	struct heaptrack *heaptrack = malloc(sizeof(*heaptrack));

	if (!heaptrack)
		return error_no_memory(err);
	*heaptrack = (struct heaptrack){ .observer.notice = notice,
					 .out = job->out,
					 .replay = job->findings->replay,
					 .catalog = job->findings->catalog,
					 .traces = HASH_TABLE_OF(uint32_t) };
	job->state = heaptrack;
	replay_observe(job->findings->replay, &heaptrack->observer);
	fprintf(job->out, "v 10400 3\nI %" PRIx64 " 0\n", RESIDENT_UNIT);
	/* Kind 0 is used up: readers call its release temporary even after another release. */
	heaptrack->failed = interner_add(&heaptrack->kinds, "", 0, &heaptrack->latest_kind);
	fputs("a 0 0\n", job->out);
	return heaptrack->failed ? error_no_memory(err) : 0;
}

static int finish(struct export_job *job, struct error *err)
{
	struct heaptrack *heaptrack = job->state;
	CLEANUP(free) char *command = findings_command(job->findings);
	const char *caveat = findings_caveat(job->findings);

	if (!command)
		return error_no_memory(err);
	fprintf(job->out, "X %s", command);
	if (caveat)
		fprintf(job->out, " (%s)", caveat);
	fputc('\n', job->out);
	write_time(heaptrack);
	if (heaptrack->peak_bytes > replay_totals(heaptrack->replay).peak_bytes &&
	    notes_add(
		    &job->remarks,
		    "heaptrack knows of one process only, so its peak includes what ended processes left unfreed: export one process with --pid"))
		return error_no_memory(err);
	return 0;
}

static void release(void *state)
{
	struct heaptrack *heaptrack = state;

	vector_fini(&heaptrack->strings);
	vector_fini(&heaptrack->addresses);
	vector_fini(&heaptrack->stacks);
	hash_table_fini(&heaptrack->traces);
	interner_fini(&heaptrack->kinds);
	free(heaptrack);
}

const struct export_format export_heaptrack = {
	.name = "heaptrack",
	.suffix = ".heaptrack",
	.reader = "heaptrack_print or heaptrack_gui",
	.begin = begin,
	.finish = finish,
	.release = release,
};
