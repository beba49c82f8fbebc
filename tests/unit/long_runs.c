// SPDX-License-Identifier: GPL-2.0-only
/* Split parts and ring dumps, held against the replay of the run that they come from. */
#include <fcntl.h>
#include <string.h>
#include <xxhash.h>

#include "analysis/replay.h"
#include "histories.h"
#include "store/history_ring.h"
#include "store/split.h"
#include "unit.h"
#include "util/clock.h"
#include "util/macros.h"
#include "util/units.h"

enum {
	PROCESSES = 4,
	ADDRESSES = 200,
	PAGE = 4096,
	MAX_PARTS = 64,
};

static const uint64_t start_ns = 7 * NS_PER_SECOND + 123;
static const char *const heap_names[] = { "malloc", "mmap" };

static struct history *start_run(void)
{
	struct history *run = history_new();
	uint16_t heap;

	run->catalog->run.start_ns = run->catalog->run.end_ns = start_ns;
	ck_assert_int_eq(catalog_set_command(run->catalog, (char *[]){ "./app", NULL }), 0);
	ck_assert_int_eq(catalog_add_heap(run->catalog, "mmap", true, &heap), 0);
	return run;
}

/* Each event has a microsecond of its own, so a time tells exactly which ones came before. */
static void add(struct history *run, uint32_t pid, struct event event)
{
	event.pid = pid;
	event.tid = event.tid ?: pid;
	event.time_ns = run->catalog->run.end_ns += NS_PER_US;
	ck_assert_int_eq(run->sink.take(&run->sink, &event, NULL), 0);
}

static uint32_t string(struct history *run, const char *text)
{
	uint32_t index;

	ck_assert_int_eq(catalog_add_string(run->catalog, text, &index), 0);
	return index;
}

static struct event random_call(struct history *run, enum event_kind kind, uint16_t heap)
{
	size_t stacks = interner_count(&run->catalog->stacks);
	struct event event = { .kind = kind, .tid = 1000 + random_below(3) };

	event.block.heap = heap;
	event.block.size = heap ? PAGE * (1 + random_below(8)) : random_below(500);
	event.block.address = PAGE * random_below(ADDRESSES);
	if (kind == EVENT_ALLOCATION)
		event.block.stack =
			random_below(50) ? random_below(stacks) : history_add_stack(run->catalog);
	return event;
}

/* Processes that fork, exec and exit, and release what they allocated or inherited. */
static struct history *random_run(size_t count)
{
	struct history *run = start_run();
	bool running[PROCESSES] = { 0 }, live[PROCESSES][ADDRESSES];

	while (run->events.count < count) {
		uint32_t p = random_below(PROCESSES), parent = random_below(PROCESSES);
		struct event event = { .task.name = string(run, p % 2 ? "odd" : "even") };
		uint64_t choice = random_below(1000);

		if (!running[p]) {
			event.kind = EVENT_PROCESS_START;
			event.task.parent_pid = 1 + parent;
			event.task.origin = running[parent] ? PROCESS_FORKED : PROCESS_LAUNCHED;
			for (size_t i = 0; i < ADDRESSES; i++)
				live[p][i] = running[parent] && live[parent][i];
			running[p] = true;
		} else if (choice == 0) {
			event.kind = EVENT_PROCESS_EXIT;
			running[p] = false;
		} else if (choice == 1) {
			event.kind = EVENT_PROCESS_EXEC;
			memset(live[p], 0, sizeof(live[p]));
		} else if (choice < 200) {
			event = random_call(run, choice % 2 ? EVENT_ALLOCATION : EVENT_RELEASE, 1);
		} else {
			event = random_call(run, EVENT_ALLOCATION, HEAP_MALLOC);

			bool *is_live = &live[p][event.block.address / PAGE];

			event.kind = *is_live ? EVENT_RELEASE : EVENT_ALLOCATION;
			*is_live = !*is_live;
		}
		add(run, 1 + p, event);
	}
	return run;
}

static void feed(const struct history *run, size_t from, size_t to, struct sink *sink)
{
	struct error err = { 0 };

	for (size_t i = from; i < to; i++)
		if (sink->take(sink, &run->events.items[i], &err))
			ck_abort_msg("%s", err.message);
}

/* The same for a stack in any catalog. */
static uint64_t fingerprint(const struct catalog *catalog, uint32_t index)
{
	struct stack stack = catalog_stack(catalog, index);
	uint64_t hash = stack.truncated;

	for (size_t i = 0; i < stack.depth; i++) {
		const struct location *location = &catalog->locations.items[stack.locations[i]];
		const struct frame *frame = &catalog->frames.items[location->first_frame];
		const uint32_t texts[] = { catalog_module(catalog, location->module)->path,
					   frame->function, frame->file };

		hash += location->offset + location->frame_count + frame->line;
		for (size_t j = 0; j < ARRAY_SIZE(texts); j++) {
			const char *text = catalog_string(catalog, texts[j]);

			hash = XXH64(text, strlen(text), hash);
		}
	}
	return hash;
}

struct figures {
	struct totals totals;
	uint64_t live_bytes, live_blocks;
	uint64_t sites; /* a sum over every site's stack and live bytes */
	uint64_t unmatched_frees;
};

static struct figures figures_after(const struct history *history, size_t count, const char *heap)
{
	CLEANUP(replay_free)
	struct replay *replay =
		replay_new(history->catalog, &(struct replay_filter){ .heap = heap });

	feed(history, 0, count, replay_sink(replay));

	const struct overview *overview = replay_overview(replay);
	struct figures figures = { replay_totals(replay), overview->live_bytes,
				   overview->live_blocks, 0, overview->quality.unmatched_frees };

	for (uint32_t i = 0; i < replay_site_count(replay); i++)
		figures.sites +=
			fingerprint(history->catalog, i) * replay_site(replay, i).live_bytes;
	return figures;
}

/* Checks that the file holds the run's events up to `to`, and returns where they start. */
static size_t check_stretch(int fd, const struct history *run, size_t to)
{
	CLEANUP(history_free) struct history *part = history_read(fd);
	size_t own = 0;

	ck_assert(!part->catalog->run.cut_short);
	ck_assert_str_eq(catalog_string(part->catalog, part->catalog->run.command.items[0]),
			 "./app");
	vector_for_each(event, &part->events)
		own += event->time_ns > part->catalog->run.start_ns;

	size_t from = to - own;

	for (size_t i = 0; i < ARRAY_SIZE(heap_names); i++) {
		struct figures got = figures_after(part, part->events.count, heap_names[i]);
		struct figures before = figures_after(run, from, heap_names[i]);
		struct figures after = figures_after(run, to, heap_names[i]);

		ck_assert_uint_eq(got.live_bytes, after.live_bytes);
		ck_assert_uint_eq(got.live_blocks, after.live_blocks);
		ck_assert_uint_eq(got.sites, after.sites);
		ck_assert_uint_eq(got.unmatched_frees, 0);
		ck_assert_uint_eq(got.totals.allocations,
				  after.totals.allocations - before.totals.allocations);
		ck_assert_uint_eq(got.totals.bytes, after.totals.bytes - before.totals.bytes);
		ck_assert_uint_eq(got.totals.frees, after.totals.frees - before.totals.frees);
		ck_assert_uint_eq(MAX(got.totals.peak_bytes, before.totals.peak_bytes),
				  after.totals.peak_bytes);
	}
	return from;
}

struct parts {
	struct split_files files;
	int fds[MAX_PARTS];
	unsigned int count;
	unsigned int refused; /* the number of a part that cannot be opened */
};

static int open_part(struct split_files *files, unsigned int number, const char **name,
		     struct error *err)
{
	struct parts *parts = container_of(files, struct parts, files);

	ck_assert(number == parts->count + 1 && number <= MAX_PARTS);
	if (number == parts->refused)
		return error_explain(err, EACCES, "no such luck");
	*name = "part";
	return parts->fds[parts->count++] = history_file();
}

static struct parts split_run(const struct history *run, uint64_t interval_ns)
{
	struct parts parts = { .files.open = open_part };
	CLEANUP(split_free)
	struct split *split = split_new(run->catalog, interval_ns, &parts.files);
	struct error err;

	feed(run, 0, run->events.count, split_sink(split));
	ck_assert_int_eq(split_finish(split, &err), 0);
	return parts;
}

TEST(each_part_has_the_live_figures_of_the_whole_run)
{
	CLEANUP(history_free) struct history *run = random_run(20000);
	size_t to = run->events.count;

	/* Boundaries fall between events, and those after one stay later than it when rounded. */
	vector_for_each(event, &run->events)
		event->time_ns += event->time_ns - start_ns - NS_PER_US;

	struct parts parts = split_run(run, 3000 * NS_PER_US);

	ck_assert_uint_eq(parts.count, 14);
	while (parts.count)
		to = check_stretch(parts.fds[--parts.count], run, to);
	ck_assert_uint_eq(to, 0);
}

static const struct event *only(struct history *part, enum event_kind kind, uint32_t pid)
{
	const struct event *found = NULL;

	vector_for_each(event, &part->events) {
		if (event->kind == kind && event->pid == pid) {
			ck_assert_ptr_null(found);
			found = event;
		}
	}
	ck_assert_ptr_nonnull(found);
	return found;
}

static struct history *family_run(void)
{
	struct history *run = start_run();
	struct module module = { .path = string(run, "libc.so.6") };
	struct event mapping = { EVENT_MAPPING, .mapping = { PAGE, PAGE, 0, 0 } };
	uint32_t stack = history_add_stack(run->catalog);

	add(run, 1, (struct event){ EVENT_PROCESS_START, .task.name = string(run, "server") });
	add(run, 1, mapping);
	ck_assert_int_eq(catalog_add_module(run->catalog, &module, &mapping.mapping.module), 0);
	add(run, 1, mapping);
	add(run, 1, (struct event){ EVENT_THREAD_NAME, .tid = 5, .task.name = string(run, "io") });
	add(run, 1,
	    (struct event){ EVENT_THREAD_NAME, .tid = 6, .task.name = string(run, "gone") });
	add(run, 1, (struct event){ EVENT_THREAD_EXIT, .tid = 6 });
	add(run, 1,
	    (struct event){ EVENT_ALLOCATION, .tid = 5, .block = { .address = 64, .size = 10 } });
	add(run, 1, (struct event){ EVENT_RESIDENT, .amount = MIB });
	add(run, 2, (struct event){ EVENT_PROCESS_START, .task = { 0, 1, PROCESS_FORKED } });
	add(run, 3, (struct event){ EVENT_PROCESS_START, .task.name = string(run, "gone") });
	add(run, 3,
	    (struct event){ EVENT_ALLOCATION,
			    .block = { .address = 64, .size = 20, .stack = stack } });
	add(run, 3, (struct event){ .kind = EVENT_PROCESS_EXIT });
	add(run, 0, (struct event){ EVENT_LOSS, .amount = 3 });
	add(run, 0, (struct event){ EVENT_LOSS, .amount = 4 });
	add(run, 0, (struct event){ EVENT_WARNING, .warning = { string(run, "missed"), true } });
	run->catalog->run.end_ns += 3 * NS_PER_SECOND;
	add(run, 2, (struct event){ EVENT_RELEASE, .block.address = 64 });
	return run;
}

TEST(a_part_opens_with_what_still_holds_and_nothing_else)
{
	CLEANUP(history_free) struct history *run = family_run();
	struct parts parts = split_run(run, NS_PER_SECOND);
	CLEANUP(history_free) struct history *part = history_read(parts.fds[1]);
	const struct catalog *catalog = part->catalog;
	const struct event *block = only(part, EVENT_ALLOCATION, 1);
	uint32_t module = only(part, EVENT_MAPPING, 2)->mapping.module, index;

	ck_assert_uint_eq(parts.count, 2);
	ck_assert_uint_eq(catalog->run.start_ns, start_ns + 3 * NS_PER_SECOND);
	ck_assert_str_eq(catalog_string(catalog, only(part, EVENT_PROCESS_START, 2)->task.name),
			 "server");
	ck_assert_str_eq(catalog_string(catalog, only(part, EVENT_THREAD_NAME, 1)->task.name),
			 "io");
	ck_assert_str_eq(catalog_string(catalog, catalog_module(catalog, module)->path),
			 "libc.so.6");
	ck_assert_uint_eq(only(part, EVENT_RESIDENT, 1)->amount, MIB);
	ck_assert_uint_eq(only(part, EVENT_LOSS, 0)->amount, 7);
	ck_assert(block->tid == 5 && block->block.size == 10 &&
		  block->block.flags == BLOCK_CARRIED);
	ck_assert_uint_eq(block->block.age_ns, 3 * NS_PER_SECOND - 7 * NS_PER_US);
	ck_assert(!interner_find(&catalog->strings, "gone", 4, &index));
	ck_assert_uint_eq(interner_count(&catalog->stacks), 1);

	CLEANUP(replay_free) struct replay *replay = replay_new(catalog, NULL);
	const struct quality *quality = &replay_overview(replay)->quality;

	feed(part, 0, part->events.count, replay_sink(replay));
	ck_assert_uint_eq(replay_process_count(replay), 2);
	ck_assert_uint_eq(replay_totals(replay).unfreed_bytes, 10);
	ck_assert(quality->calls_missing && !quality->unmatched_frees);
	ck_assert(
		strstr(catalog_string(catalog, quality->warnings.items[0]), "starts 3.00 s into"));
}

TEST(ticks_start_parts_and_a_part_that_cannot_open_spares_the_others)
{
	CLEANUP(history_free) struct history *run = start_run();
	struct parts parts = { .files.open = open_part, .refused = 3 };
	CLEANUP(split_free)
	struct split *split = split_new(run->catalog, NS_PER_SECOND, &parts.files);
	struct error err = { 0 };

	add(run, 1, (struct event){ .kind = EVENT_PROCESS_START });
	feed(run, 0, 1, split_sink(split));
	for (int tenth = 1; tenth < 22; tenth++)
		ck_assert_int_eq(
			sink_tick(split_sink(split), start_ns + tenth * 100 * NS_PER_MS, &err),
			tenth < 20 ? 0 : -EACCES);
	ck_assert_int_eq(split_finish(split, &err), -EACCES);
	ck_assert_str_eq(err.message, "no such luck");

	CLEANUP(history_free) struct history *second = history_read(parts.fds[1]);

	ck_assert(!second->catalog->run.cut_short);
	ck_assert_uint_eq(second->catalog->run.end_ns, start_ns + 2 * NS_PER_SECOND);
}

TEST(no_empty_part_follows_the_last_exit)
{
	CLEANUP(history_free) struct history *run = start_run();

	add(run, 1, (struct event){ .kind = EVENT_PROCESS_START });
	add(run, 1, (struct event){ .kind = EVENT_PROCESS_EXIT });
	run->catalog->run.end_ns += 3 * NS_PER_SECOND;
	add(run, 0, (struct event){ EVENT_LOSS, .amount = 1 });
	ck_assert_uint_eq(split_run(run, NS_PER_SECOND).count, 1);
	add(run, 2, (struct event){ .kind = EVENT_PROCESS_START });
	ck_assert_uint_eq(split_run(run, NS_PER_SECOND).count, 2);
}

/* Writes the ring after each fifth of the run, and returns how many events the last dump holds. */
static size_t check_ring(struct history *run, uint64_t size)
{
	CLEANUP(history_ring_free) struct history_ring *ring = history_ring_new(run->catalog, size);
	size_t step = run->events.count / 5, kept = 0;
	struct error err;

	for (size_t to = step; to <= run->events.count; to += step) {
		CLEANUP(close) int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
		CLEANUP(close) int fd = history_file();

		feed(run, to - step, to, history_ring_sink(ring));
		ck_assert_int_eq(history_ring_write(ring, full, "full", &err), -ENOSPC);
		ck_assert_int_eq(history_ring_write(ring, fd, "ring", &err), 0);
		kept = to - check_stretch(fd, run, to);
	}
	return kept;
}

TEST(a_ring_keeps_the_latest_events_and_the_live_figures_of_the_whole_run)
{
	CLEANUP(history_free) struct history *run = random_run(50000);
	size_t kept = check_ring(run, 32 * KIB);

	/* These events are random, and take 3 to 8 bytes each. */
	ck_assert_uint_gt(kept, 32 * KIB / 8);
	ck_assert_uint_lt(kept, 32 * KIB / 3);
	ck_assert_uint_eq(check_ring(run, 1), 0);
	ck_assert_uint_eq(check_ring(run, GIB), run->events.count);
}
