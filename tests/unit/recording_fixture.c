// SPDX-License-Identifier: GPL-2.0-only
/* A round trip cannot see a change that the writer and the reader share. An old file can. */
#include <fcntl.h>
#include <limits.h>

#include "analysis/tally.h"
#include "histories.h"
#include "unit.h"

static struct history *read_fixture(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/tests/fixtures/format-1.memprobe",
		 getenv("MEMPROBE_SOURCE") ?: ".");

	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);

	ck_assert_msg(fd >= 0, "cannot open %s: set MEMPROBE_SOURCE to the source tree", path);
	return history_read(fd);
}

TEST(format_1_has_the_totals_of_its_program)
{
	CLEANUP(history_free) struct history *got = read_fixture();
	CLEANUP(tally_free) struct tally *tally = tally_new(got->catalog);
	struct sink *sink = tally_sink(tally);
	struct error err;

	vector_for_each(event, &got->events)
		if (sink->take(sink, event, &err))
			ck_abort_msg("%s", err.message);

	struct tally_figures figures = tally_figures(tally);

	ck_assert(figures.complete && !got->catalog->run.cut_short);
	ck_assert_uint_eq(figures.truncated_stacks, 0);
	ck_assert_uint_eq(figures.totals.allocations, 72003);
	ck_assert_uint_eq(figures.totals.bytes, 1985810);
	ck_assert_uint_eq(figures.totals.failed, 1);
	ck_assert_uint_eq(figures.totals.unfreed_bytes, 4000);
	ck_assert_uint_eq(figures.totals.unfreed_blocks, 1);
}

TEST(format_1_has_its_names_and_lines)
{
	CLEANUP(history_free) struct history *got = read_fixture();
	const struct catalog *catalog = got->catalog;
	const struct location *caller =
		&catalog->locations.items[catalog_stack(catalog, 1).locations[1]];
	const struct frame *frame = &catalog->frames.items[caller->first_frame];

	ck_assert_str_eq(catalog_string(catalog, catalog->run.command.items[0]), "./example");
	ck_assert_str_eq(catalog_string(catalog, catalog_module(catalog, caller->module)->path),
			 "/tmp/example/example");
	ck_assert_str_eq(catalog_string(catalog, frame->function), "main");
	ck_assert_str_eq(catalog_string(catalog, frame->file), "/tmp/example/example.c");
	ck_assert_uint_eq(frame->line, 33);
}

static void fold(uint64_t *digest, uint64_t value)
{
	*digest = *digest * 1000003 + value;
}

TEST(format_1_has_the_same_times_addresses_and_stacks)
{
	CLEANUP(history_free) struct history *got = read_fixture();
	uint64_t digest = 0;

	vector_for_each(event, &got->events) {
		fold(&digest, event->time_ns);
		fold(&digest, event->pid);
		fold(&digest, event->tid);
		if (event->kind != EVENT_ALLOCATION && event->kind != EVENT_RELEASE)
			continue;

		struct stack stack = catalog_stack(got->catalog, event->block.stack);

		fold(&digest, event->block.address);
		fold(&digest, event->block.size);
		for (size_t i = 0; i < stack.depth; i++)
			fold(&digest, stack.locations[i]);
	}
	ck_assert_uint_eq(got->events.count, 144022);
	ck_assert_uint_eq(digest, 0x766ebb97b6deeb39);
}
