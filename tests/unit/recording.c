// SPDX-License-Identifier: GPL-2.0-only
#include "store/recording.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "histories.h"
#include "store/format.h"
#include "unit.h"
#include "util/clock.h"
#include "util/macros.h"

enum {
	FILE_HEADER_SIZE = FORMAT_MAGIC_SIZE + 4
};

static const uint64_t start_ns = 123456789;

/* Numbers of every width, and so both hits and misses of each prediction. */
static uint64_t any_number(void)
{
	uint64_t number = unit_random() >> random_below(64);

	return random_below(8) ? number : ~number;
}

static uint64_t any_address(const struct history *history)
{
	size_t count = history->events.count;

	if (!count || !random_below(4))
		return any_number() & (random_below(2) ? ~UINT64_C(15) : UINT64_MAX);

	size_t reach = random_below(4) ? MIN(count, (size_t)10) : count;
	const struct event *earlier = &history->events.items[count - 1 - random_below(reach)];

	return earlier->block.address + (random_below(4) ? 0 : 16 * random_below(5));
}

static void fill_block(struct history *history, struct event *event)
{
	struct catalog *catalog = history->catalog;

	event->block.heap = random_below(20) ? 0 : random_below(catalog->heaps.count);
	if (event->kind == EVENT_FAILURE)
		return;
	event->block.address = any_address(history);
	event->block.flags = random_below(10) ? 0 : BLOCK_RESIZED;
	if (event->kind == EVENT_ALLOCATION || event->block.heap)
		event->block.size = random_below(4) ? 8 * random_below(6) : any_number();
	if (event->kind == EVENT_RELEASE)
		return;
	if (!random_below(20)) {
		event->block.flags |= BLOCK_CARRIED;
		event->block.age_ns = any_number() / NS_PER_US * NS_PER_US;
	}
	event->block.stack = random_below(10) ? any_number() % interner_count(&catalog->stacks)
					      : history_add_stack(catalog);
}

static void fill_fields(struct history *history, struct event *event)
{
	uint32_t string = random_below(interner_count(&history->catalog->strings));

	if (event->kind <= EVENT_FAILURE) {
		fill_block(history, event);
	} else if (event->kind == EVENT_PROCESS_START) {
		event->task.name = string;
		event->task.parent_pid = any_number();
		event->task.origin = random_below(3);
	} else if (event->kind == EVENT_PROCESS_EXEC || event->kind == EVENT_THREAD_NAME) {
		event->task.name = string;
	} else if (event->kind == EVENT_MAPPING) {
		event->mapping.address = any_number();
		event->mapping.size = any_number();
		event->mapping.file_offset = any_number();
		event->mapping.module = random_below(interner_count(&history->catalog->modules));
	} else if (event->kind == EVENT_RESIDENT || event->kind == EVENT_LOSS) {
		event->amount = any_number();
	} else if (event->kind == EVENT_SWITCH) {
		event->thread_state = random_below(3);
	} else if (event->kind == EVENT_WARNING) {
		event->warning.text = string;
		event->warning.incomplete = random_below(2);
	}
}

static const struct event *add_event(struct history *history)
{
	struct run *run = &history->catalog->run;
	struct event event;

	memset(&event, 0, sizeof(event));
	event.kind = random_below(random_below(8) ? 2 : EVENT_KINDS);
	event.pid = random_below(50) ? 100 : any_number();
	event.tid = random_below(50) ? 100 + 128 * random_below(3) : any_number();
	event.time_ns = run->end_ns += random_below(5000);
	fill_fields(history, &event);
	ck_assert_int_eq(history->sink.take(&history->sink, &event, NULL), 0);
	return &history->events.items[history->events.count - 1];
}

static struct history *start_history(void)
{
	struct history *history = history_new();
	struct catalog *catalog = history->catalog;
	uint16_t heap;

	catalog->run.mode = MODE_GROWTH;
	catalog->run.start_ns = catalog->run.end_ns = start_ns;
	ck_assert_int_eq(catalog_set_command(catalog, (char *[]){ "./app", "", "-x", NULL }), 0);
	ck_assert_int_eq(catalog_add_heap(catalog, "mmap", true, &heap), 0);
	ck_assert_int_eq(catalog_add_heap(catalog, "pool", false, &heap), 0);
	return history;
}

/* Writes random events as they are made, with a tick that ends a chunk after each `per_tick`. */
static int try_write(struct history *history, int fd, size_t count, size_t per_tick,
		     struct error *err)
{
	CLEANUP(recording_writer_free)
	struct recording_writer *writer = recording_writer_new(fd, "test", history->catalog);
	struct sink *sink = recording_writer_sink(writer);
	uint64_t *now_ns = &history->catalog->run.end_ns;
	int ret = 0;

	for (size_t i = 1; i <= count && !ret; i++) {
		ret = sink->take(sink, add_event(history), err);
		if (!ret && i % per_tick == 0)
			ret = sink_tick(sink, *now_ns += NS_PER_SECOND, err);
	}
	return recording_writer_finish(writer, err);
}

static int write_random(struct history *history, size_t count, size_t per_tick)
{
	struct error err = { 0 };
	int fd = history_file();

	ck_assert_msg(!try_write(history, fd, count, per_tick, &err), "%s", err.message);
	return fd;
}

static void check_same_entries(const struct interner *got, const struct interner *expected)
{
	ck_assert_uint_eq(interner_count(got), interner_count(expected));
	for (uint32_t i = 0; i < interner_count(got); i++) {
		const struct interned *a = interner_get(got, i), *b = interner_get(expected, i);

		ck_assert(a->size == b->size && !memcmp(a->bytes, b->bytes, a->size));
	}
}

static void check_same_catalog(const struct catalog *got, const struct catalog *expected)
{
	check_same_entries(&got->strings, &expected->strings);
	check_same_entries(&got->modules, &expected->modules);
	check_same_entries(&got->stacks, &expected->stacks);
	ck_assert_uint_eq(got->heaps.count, expected->heaps.count);
	for (size_t i = 0; i < got->heaps.count; i++) {
		ck_assert_uint_eq(got->heaps.items[i].name, expected->heaps.items[i].name);
		ck_assert(got->heaps.items[i].ranges == expected->heaps.items[i].ranges);
	}
	ck_assert_uint_eq(got->locations.count, expected->locations.count);
	for (size_t i = 0; i < got->locations.count; i++) {
		const struct location *a = &got->locations.items[i];
		const struct location *b = &expected->locations.items[i];

		ck_assert(a->offset == b->offset && a->module == b->module &&
			  a->frame_count == b->frame_count &&
			  !memcmp(&got->frames.items[a->first_frame],
				  &expected->frames.items[b->first_frame],
				  a->frame_count * sizeof(struct frame)));
	}
	ck_assert_uint_eq(got->run.command.count, expected->run.command.count);
	ck_assert_mem_eq(got->run.command.items, expected->run.command.items,
			 got->run.command.count * sizeof(uint32_t));
	ck_assert_int_eq(got->run.mode, expected->run.mode);
	ck_assert_uint_eq(got->run.start_ns, expected->run.start_ns);
	ck_assert_uint_eq(got->run.end_ns, expected->run.end_ns);
	ck_assert(got->run.cut_short == expected->run.cut_short);
}

static void check_first_events(const struct history *got, const struct history *expected,
			       size_t count)
{
	ck_assert_uint_le(count, MIN(got->events.count, expected->events.count));
	for (size_t i = 0; i < count; i++) {
		const struct event *a = &got->events.items[i], *b = &expected->events.items[i];
		uint64_t time_ns = b->time_ns - (b->time_ns - start_ns) % NS_PER_US;

		/* The block is the union's largest member, and has no padding. */
		if (a->kind != b->kind || a->pid != b->pid || a->tid != b->tid ||
		    a->time_ns != time_ns || memcmp(&a->block, &b->block, sizeof(a->block)) != 0)
			ck_abort_msg("event %zu, of kind %d, differs", i, b->kind);
	}
}

static void check_round_trip(struct history *written, size_t count, size_t per_tick)
{
	CLEANUP(close) int fd = write_random(written, count, per_tick);
	CLEANUP(history_free) struct history *got = history_read(fd);

	ck_assert_uint_eq(got->events.count, count);
	check_first_events(got, written, count);
	check_same_catalog(got->catalog, written->catalog);
}

TEST(random_runs_read_back_the_same)
{
	static const size_t shapes[][2] = { { 0, 1 }, { 1, 1 }, { 500, 1 }, { 200000, 90000 } };

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		CLEANUP(history_free) struct history *written = start_history();

		check_round_trip(written, shapes[i][0], shapes[i][1]);
	}
}

TEST(a_copy_of_a_cut_run_stays_cut)
{
	CLEANUP(history_free) struct history *written = start_history();

	written->catalog->run.cut_short = true;
	check_round_trip(written, 10, 100);
}

TEST(the_deepest_stack_and_a_catalog_larger_than_a_chunk_read_back)
{
	CLEANUP(history_free) struct history *written = start_history();
	static uint32_t locations[STACK_MAX_DEPTH];
	static char text[1 << 20];
	uint32_t index;

	for (int i = 0; i < 20; i++) {
		memset(text, 'a' + i, sizeof(text) - 1);
		ck_assert_int_eq(catalog_add_string(written->catalog, text, &index), 0);
	}
	ck_assert_int_eq(catalog_add_location(written->catalog, 0, 1, NULL, 0, &index), 0);
	ck_assert_int_eq(catalog_add_stack(written->catalog,
					   &(struct stack){ locations, STACK_MAX_DEPTH, false },
					   &index),
			 0);
	check_round_trip(written, 10, 100);
}

TEST(ticks_keep_the_file_within_half_a_second)
{
	CLEANUP(history_free) struct history *written = start_history();
	CLEANUP(close) int fd = history_file();
	CLEANUP(recording_writer_free)
	struct recording_writer *writer = recording_writer_new(fd, "test", written->catalog);
	struct sink *sink = recording_writer_sink(writer);
	struct error err;

	for (int i = 0; i < 20; i++) {
		ck_assert_int_eq(sink->take(sink, add_event(written), &err), 0);
		written->catalog->run.end_ns += 100 * NS_PER_MS;
		ck_assert_int_eq(sink_tick(sink, written->catalog->run.end_ns, &err), 0);

		CLEANUP(history_free) struct history *got = history_read(fd);

		ck_assert(got->catalog->run.cut_short);
		ck_assert_uint_lt(written->events.count - got->events.count, 4);
	}
}

TEST(a_file_cut_anywhere_opens_up_to_its_last_whole_chunk)
{
	CLEANUP(history_free) struct history *written = start_history();
	CLEANUP(close) int fd = write_random(written, 40, 10);
	size_t previous = 40, steps = 0;

	for (off_t size = lseek(fd, 0, SEEK_END) - 1; size >= FILE_HEADER_SIZE; size--) {
		ck_assert_int_eq(ftruncate(fd, size), 0);

		CLEANUP(history_free) struct history *got = history_read(fd);
		size_t count = got->events.count;

		ck_assert(got->catalog->run.cut_short);
		ck_assert(count == previous || count == previous - 10);
		check_first_events(got, written, count);
		if (count)
			ck_assert_uint_eq(got->catalog->run.end_ns,
					  got->events.items[count - 1].time_ns);
		steps += count != previous;
		previous = count;
	}
	ck_assert_uint_eq(steps, 4);
}

static void flip(int fd, off_t offset, uint8_t bits)
{
	uint8_t byte;

	ck_assert_int_eq(pread(fd, &byte, 1, offset), 1);
	byte ^= bits;
	ck_assert_int_eq(pwrite(fd, &byte, 1, offset), 1);
}

TEST(a_flipped_bit_anywhere_ends_the_file_and_alters_no_event)
{
	CLEANUP(history_free) struct history *written = start_history();
	CLEANUP(close) int fd = write_random(written, 40, 10);
	off_t size = lseek(fd, 0, SEEK_END), warnings = 0;

	for (off_t offset = FILE_HEADER_SIZE; offset < size; offset++) {
		flip(fd, offset, 1 << offset % 8);

		CLEANUP(history_free) struct history *got = history_read(fd);
		size_t count = got->events.count;

		ck_assert(got->catalog->run.cut_short);
		if (count % 10) {
			const struct event *last = &got->events.items[--count];

			ck_assert(last->kind == EVENT_WARNING && last->warning.incomplete);
			ck_assert(strstr(catalog_string(got->catalog, last->warning.text),
					 "damaged"));
			warnings++;
		}
		ck_assert_uint_eq(count % 10, 0);
		check_first_events(got, written, count);
		flip(fd, offset, 1 << offset % 8);
	}
	/* Only a damaged size can look like a cut. */
	ck_assert_int_ge(warnings, size - FILE_HEADER_SIZE - 4 * 10);
}

static void check_refused(const char *bytes, size_t size, int code, const char *cause)
{
	CLEANUP(history_free) struct history *got = history_new();
	CLEANUP(close) int fd = history_file_of(bytes, size);
	struct error err = { 0 };

	ck_assert_int_eq(history_try_read(got, fd, &err), -code);
	ck_assert_msg(strstr(err.message, cause), "%s", err.message);
	ck_assert_str_ne(err.remedy, "");
}

TEST(other_files_are_refused_with_cause_and_remedy)
{
	check_refused("", 0, ENODATA, "'test' is empty");
	check_refused("hi\n", 3, EINVAL, "not a memprobe recording");
	check_refused("PERFILE2 and so on", 18, EINVAL, "not a memprobe recording");
	check_refused(FORMAT_MAGIC "\2\0\0\0", FILE_HEADER_SIZE, ENOTSUP, "format version 2");
	for (size_t size = 1; size < FILE_HEADER_SIZE; size++)
		check_refused(FORMAT_MAGIC "\1\0\0\0", size, ENODATA, "cut short");
}

TEST(a_full_disk_is_an_error_with_a_remedy)
{
	CLEANUP(history_free) struct history *written = start_history();
	CLEANUP(close) int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
	struct error err = { 0 };

	ck_assert_int_eq(try_write(written, fd, 10, 1, &err), -ENOSPC);
	ck_assert_str_eq(err.message, "cannot write recording 'test': No space left on device");
	ck_assert_str_ne(err.remedy, "");
}

TEST(what_was_written_before_the_room_ran_out_opens)
{
	CLEANUP(history_free) struct history *written = start_history();
	CLEANUP(close) int fd = history_file();
	struct error err = { 0 };
	struct rlimit old;

	/* The limit holds for Check's own message file too, so it lies well above that. */
	ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &old), 0);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 16 << 20, old.rlim_max });
	lseek(fd, (16 << 20) - 3000, SEEK_SET);

	int ret = try_write(written, fd, 1000, 10, &err);

	setrlimit(RLIMIT_FSIZE, &old);
	ck_assert_int_eq(ret, -EFBIG);

	CLEANUP(history_free) struct history *got = history_new();

	lseek(fd, -3000, SEEK_END);
	ck_assert_int_eq(recording_read(fd, "test", got->catalog, &got->sink, &err), 0);
	ck_assert(got->catalog->run.cut_short);
	ck_assert_uint_eq(got->events.count, written->events.count - 10);
	check_first_events(got, written, got->events.count);
}

static int refuse_event(struct sink *sink, const struct event *event, struct error *err)
{
	(void)sink;
	(void)event;
	return error_explain(err, EPIPE, "enough");
}

TEST(the_error_of_a_sink_stops_the_reader)
{
	CLEANUP(history_free) struct history *written = start_history();
	CLEANUP(history_free) struct history *got = history_new();
	CLEANUP(close) int fd = write_random(written, 10, 100);
	struct error err = { 0 };

	got->sink.take = refuse_event;
	ck_assert_int_eq(history_try_read(got, fd, &err), -EPIPE);
	ck_assert_str_eq(err.message, "enough");
}
