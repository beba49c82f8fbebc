// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>

#include "store/catalog_codec.h"
#include "store/chunk.h"
#include "store/event_codec.h"
#include "store/recording.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/macros.h"
#include "util/units.h"

/* With a tick every 100 ms, that keeps the file within half a second. */
#define WRITE_INTERVAL_NS (300 * NS_PER_MS)

struct recording_writer {
	struct sink sink;
	int fd;
	char *name;
	const struct catalog *catalog;
	bool started;
	int failure; /* the first; nothing is written after it */
	uint64_t written_ns;
	struct draft events;
	struct draft entries;
	struct packer packer;
	struct buffer output;
	struct catalog_codec catalog_codec;
	struct event_encoder encoder;
};

static int write_chunk(struct recording_writer *writer, struct draft *draft)
{
	struct buffer *output = &writer->output;
	int result =
		packer_pack(&writer->packer, draft, output)
			?: file_write_all(writer->fd, output->bytes.items, output->bytes.count);

	output->bytes.count = 0;
	return result;
}

/* The new entries go ahead of the events that refer to them, in chunks of their own. */
static int write_entries(struct recording_writer *writer)
{
	int more;

	do {
		more = catalog_encode(&writer->catalog_codec, writer->catalog, &writer->entries);
		if (more < 0)
			return -EOVERFLOW;

		int result =
			draft_size(&writer->entries) ? write_chunk(writer, &writer->entries) : 0;

		if (result)
			return result;
	} while (more);
	return 0;
}

static int write_pending(struct recording_writer *writer)
{
	int result = write_entries(writer);

	return result || !draft_event_count(&writer->events) ? result
							     : write_chunk(writer, &writer->events);
}

static int write_start(struct recording_writer *writer)
{
	const struct run *run = &writer->catalog->run;

	writer->started = true;
	writer->encoder.model.time_ns = writer->written_ns = run->start_ns;
	buffer_append(&writer->output, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
	buffer_u32(&writer->output, htole32(FORMAT_VERSION));
	draft_put(&writer->entries, SECTION_RUN, run->mode);
	draft_put(&writer->entries, SECTION_RUN, run->start_ns);
	return write_entries(writer);
}

static int write_end(struct recording_writer *writer)
{
	draft_put(&writer->entries, SECTION_END, writer->catalog->run.end_ns);
	draft_put(&writer->entries, SECTION_END, writer->catalog->run.cut_short);
	return write_chunk(writer, &writer->entries);
}

static int explain_failure(const struct recording_writer *writer, struct error *err)
{
	int code = -writer->failure;

	if (code == EOVERFLOW) {
		error_explain(
			err, code,
			"cannot add to recording '%s': its stacks and names pass the limit of %s",
			writer->name, units_bytes(CATALOG_MAX_COST).text);
		return error_remedy(
			err, "what was written can be read; use --split for a run this varied");
	}
	error_set(err, code, "cannot write recording '%s'", writer->name);
	if (code == ENOSPC || code == EDQUOT || code == EFBIG)
		error_remedy(err, "make room, or choose another place with -o");
	return -code;
}

/* Runs one step of writing unless an earlier one has failed. */
static int attempt(struct recording_writer *writer, int (*step)(struct recording_writer *),
		   struct error *err)
{
	if (!writer->failure)
		writer->failure = step(writer);
	return writer->failure ? explain_failure(writer, err) : 0;
}

static int get_ready(struct recording_writer *writer, struct error *err)
{
	return writer->started && !writer->failure ? 0 : attempt(writer, write_start, err);
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct recording_writer *writer = container_of(sink, struct recording_writer, sink);
	int result = get_ready(writer, err);

	if (result)
		return result;
	event_encode(&writer->encoder, event, &writer->events);
	if (draft_event_count(&writer->events) < CHUNK_EVENTS)
		return 0;
	writer->written_ns = event->time_ns;
	return attempt(writer, write_pending, err);
}

static int tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	struct recording_writer *writer = container_of(sink, struct recording_writer, sink);
	int result = get_ready(writer, err);

	if (result || time_ns < writer->written_ns + WRITE_INTERVAL_NS)
		return result;
	writer->written_ns = time_ns;
	return attempt(writer, write_pending, err);
}

struct recording_writer *recording_writer_new(int fd, const char *name,
					      const struct catalog *catalog)
{
	CLEANUP(recording_writer_free) struct recording_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->sink = (struct sink){ take, tick };
	writer->fd = fd;
	writer->catalog = catalog;
	writer->name = strdup(name);
	return writer->name ? TAKE(writer) : NULL;
}

void recording_writer_free(struct recording_writer *writer)
{
	if (!writer)
		return;
	draft_fini(&writer->events);
	draft_fini(&writer->entries);
	packer_fini(&writer->packer);
	buffer_fini(&writer->output);
	free(writer->name);
	free(writer);
}

struct sink *recording_writer_sink(struct recording_writer *writer)
{
	return &writer->sink;
}

int recording_writer_finish(struct recording_writer *writer, struct error *err)
{
	int result = get_ready(writer, err) ?: attempt(writer, write_pending, err);

	return result ?: attempt(writer, write_end, err);
}
