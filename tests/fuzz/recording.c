// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fuzzes the recording reader, and through it the replay, the report and the exports. An input that
 * starts like a recording is read as one. Any other is content, which gets right checksums and zstd
 * framing; its first byte chooses how it is laid out, and its last what is made of it.
 */
#include "store/recording.h"

#include "../unit/forgery.h"
#include "event/tee.h"
#include "fuzz.h"
#include "output/export.h"
#include "output/json.h"
#include "output/text.h"
#include "store/format.h"

struct inspector {
	struct sink sink;
	const struct catalog *catalog;
	uint64_t time_ns;
};

static bool is_string(const struct catalog *catalog, uint32_t index)
{
	return index < interner_count(&catalog->strings);
}

static bool refers_in_range(const struct catalog *catalog, const struct event *event)
{
	switch (event->kind) {
	case EVENT_ALLOCATION:
	case EVENT_RELEASE:
	case EVENT_FAILURE:
		return event->block.heap < catalog->heaps.count &&
		       event->block.stack < interner_count(&catalog->stacks);
	case EVENT_PROCESS_START:
	case EVENT_PROCESS_EXEC:
	case EVENT_THREAD_NAME:
		return is_string(catalog, event->task.name) &&
		       event->task.origin <= PROCESS_ATTACHED;
	case EVENT_MAPPING:
		return event->mapping.module < interner_count(&catalog->modules);
	case EVENT_SWITCH:
		return event->thread_state <= THREAD_WAITING;
	case EVENT_WARNING:
		return is_string(catalog, event->warning.text);
	default:
		return event->kind < EVENT_KINDS;
	}
}

static int inspect_event(struct sink *sink, const struct event *event, struct error *err)
{
	struct inspector *inspector = container_of(sink, struct inspector, sink);

	(void)err;
	REQUIRE(refers_in_range(inspector->catalog, event));
	REQUIRE(event->time_ns >= MAX(inspector->time_ns, inspector->catalog->run.start_ns));
	inspector->time_ns = event->time_ns;
	return 0;
}

static void inspect_catalog(struct catalog *catalog)
{
	vector_for_each(word, &catalog->run.command)
		REQUIRE(is_string(catalog, *word));
	vector_for_each(frame, &catalog->frames)
		REQUIRE(is_string(catalog, frame->function) && is_string(catalog, frame->file));
	vector_for_each(location, &catalog->locations)
		REQUIRE(location->module < interner_count(&catalog->modules));
	for (uint32_t i = 0; i < interner_count(&catalog->modules); i++)
		REQUIRE(is_string(catalog, catalog_module(catalog, i)->path) &&
			is_string(catalog, catalog_module(catalog, i)->build_id));
	for (uint32_t i = 0; i < interner_count(&catalog->stacks); i++) {
		struct stack stack = catalog_stack(catalog, i);

		for (size_t level = 0; level < stack.depth; level++)
			REQUIRE(stack.locations[level] < catalog->locations.count);
	}
}

static void forge_chunks(struct forgery *forgery, const uint8_t *data, size_t size)
{
	const uint8_t *end;

	while ((end = memmem(data, size, "\xff\xfe", 2))) {
		forge_chunk(forgery, data, end - data);
		size -= end + 2 - data;
		data = end + 2;
	}
	forge_chunk(forgery, data, size);
}

/* Deals the bytes out to a table's sections, so that each of its columns has values. */
static void forge_columns(struct forgery *forgery, const uint8_t *data, size_t size,
			  unsigned int first, unsigned int count)
{
	/* A run, a heap of ranges, a location and a stack. */
	static const char opening[] = "\0\2\0\1\5\2\0\1\6\2\0\0\7\1\0\10\3\0\0\0"
				      "\11\1\0\12\2\10\0\13\1\4";
	CLEANUP(buffer_fini) struct buffer content = { 0 };

	forge_chunk(forgery, opening, sizeof(opening) - 1);
	for (unsigned int i = 0; i < count; i++) {
		/* The first section says how many entries there are, so it gets the least. */
		size_t part = i ? size / (count - i) : MIN(size, 1 + size / (4 * count));

		buffer_varint(&content, first + i);
		buffer_varint(&content, part);
		buffer_append(&content, data, part);
		data += part;
		size -= part;
	}
	forge_chunk(forgery, content.bytes.items, content.bytes.count);
}

static void forge(struct forgery *forgery, const uint8_t *data, size_t size)
{
	static const enum section tables[] = { SECTION_LOCATIONS, SECTION_STACKS, SECTION_EVENTS,
					       SECTION_COUNT };
	unsigned int table = size ? data[0] % ARRAY_SIZE(tables) : 0;

	if (!size || data[0] == (uint8_t)FORMAT_MAGIC[0])
		buffer_append(&forgery->file, data, size);
	else if (tables[table] == SECTION_COUNT)
		forge_chunks(forgery, data + 1, size - 1);
	else
		forge_columns(forgery, data + 1, size - 1, tables[table],
			      tables[table + 1] - tables[table]);
}

static bool replay_file(int fd, struct findings *findings, struct sink *also)
{
	struct catalog *catalog = findings->catalog;
	struct inspector inspector = { { .take = inspect_event }, catalog, 0 };
	struct tee inspected, extended;
	struct sink *sink = tee_init(&inspected, &inspector.sink, replay_sink(findings->replay));
	struct error err = { 0 };

	if (recording_read(fd, "input", catalog, also ? tee_init(&extended, sink, also) : sink,
			   &err)) {
		REQUIRE(err.message[0]);
		return false;
	}
	inspect_catalog(catalog);
	REQUIRE(catalog->run.end_ns >= MAX(inspector.time_ns, catalog->run.start_ns));
	REQUIRE(!replay_finish(findings->replay, &err));
	REQUIRE(!findings_conclude(findings, sites_default_figure(findings->replay), &err));
	return true;
}

static void report(int fd, FILE *out, unsigned int choice)
{
	CLEANUP(findings_fini) struct findings findings = { 0 };
	struct page page = { .out = out, .width = 80, .clip = true, .unicode = true };
	size_t views = 1;
	struct error err;

	while (text_views[views].name)
		views++;

	const struct text_view *view = &text_views[choice % views];
	struct findings_options options = { .chains = view->needs_chains,
					    .trends = view->needs_trends };

	REQUIRE(!findings_init(&findings, &options, &err));
	if (!replay_file(fd, &findings, NULL))
		return;
	REQUIRE(!text_write_report(&page, &findings, &(struct text_options){ .view = view }));
	REQUIRE(!json_write_report(out, &findings, 1));
}

static void export(int fd, FILE *out, unsigned int choice)
{
	static const struct export_format *const formats[] = {
		&export_chrome, &export_html,	   &export_folded, &export_heaptrack,
		&export_massif, &export_perf_pipe, &export_pprof,  &export_svg,
	};
	const struct export_format *format = formats[choice % ARRAY_SIZE(formats)];
	CLEANUP(findings_fini) struct findings findings = { 0 };
	struct findings_options options = { .naming.no_fold = format->unfolded };
	struct export_job job = { .out = out, .findings = &findings, .large_bytes = 1024 };
	struct error err = { 0 };

	REQUIRE(!findings_init(&findings, &options, &err));
	REQUIRE(!format->begin || !format->begin(&job, &err));
	if (replay_file(fd, &findings, job.sink))
		REQUIRE(!format->finish(&job, &err) || err.message[0]);
	if (job.state)
		format->release(job.state);
	notes_fini(&job.remarks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fclose) FILE *out = fopen("/dev/null", "we");
	unsigned int choice = size ? data[--size] : 0;
	struct forgery forgery = { 0 };

	forge(&forgery, data, size);

	CLEANUP(close) int fd = fuzz_file(forgery.file.bytes.items, forgery.file.bytes.count);

	buffer_fini(&forgery.file);
	(choice % 2 ? export : report)(fd, out, choice / 2);
	return 0;
}
