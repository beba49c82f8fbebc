// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>
#include <inttypes.h>

#include "store/catalog_codec.h"
#include "store/chunk.h"
#include "store/event_codec.h"
#include "store/recording.h"
#include "util/macros.h"
#include "util/units.h"

struct reader {
	int fd;
	const char *name;
	struct catalog *catalog;
	struct sink *sink;
	uint64_t offset; /* of the chunk being read */
	bool started;
	bool stopped;
	VECTOR(uint8_t) stored;
	struct unpacker unpacker;
	struct catalog_codec catalog_codec;
	struct event_model model;
};

/* Reads until `stored` holds `size` bytes or the file ends. */
static int fill(struct reader *reader, size_t size, struct error *err)
{
	if (vector_reserve(&reader->stored, size))
		return error_no_memory(err);
	while (reader->stored.count < size) {
		size_t count = reader->stored.count;
		ssize_t got = TEMP_FAILURE_RETRY(
			read(reader->fd, reader->stored.items + count, size - count));

		if (got < 0)
			return error_set(err, errno, "cannot read recording '%s'", reader->name);
		if (!got)
			break;
		reader->stored.count += got;
	}
	return 0;
}

static int read_file_header(struct reader *reader, struct error *err)
{
	int result = fill(reader, FORMAT_MAGIC_SIZE + sizeof(uint32_t), err);
	struct cursor header = cursor_over(reader->stored.items, reader->stored.count);
	uint32_t version;

	if (result)
		return result;
	if (header.left &&
	    memcmp(header.at, FORMAT_MAGIC, MIN(header.left, (size_t)FORMAT_MAGIC_SIZE)) != 0) {
		error_explain(err, EINVAL, "'%s' is not a memprobe recording", reader->name);
		return error_remedy(err, "name a file that 'memprobe record' wrote");
	}
	if (!cursor_skip(&header, FORMAT_MAGIC_SIZE) || !cursor_u32(&header, &version)) {
		error_explain(err, ENODATA, "recording '%s' is %s", reader->name,
			      reader->stored.count ? "cut short within its header" : "empty");
		return error_remedy(err, "copy or record it again");
	}
	if (le32toh(version) != FORMAT_VERSION) {
		error_explain(
			err, ENOTSUP,
			"recording '%s' has format version %u, and this memprobe reads version %d",
			reader->name, le32toh(version), FORMAT_VERSION);
		return error_remedy(err, "read it with a newer memprobe");
	}
	reader->offset = reader->stored.count;
	return 0;
}

static int refuse(const struct reader *reader, int code, struct error *err)
{
	if (code == -ENOMEM)
		return error_no_memory(err);
	if (code == -EFBIG) {
		error_explain(err, code,
			      "the stacks and names in recording '%s' pass the limit of %s",
			      reader->name, units_bytes(CATALOG_MAX_COST).text);
		return error_remedy(err, "record again with --split");
	}
	error_explain(err, EBADMSG, "recording '%s' is malformed in the chunk at byte %" PRIu64,
		      reader->name, reader->offset);
	return error_remedy(err,
			    "record it again, or keep its sound part with 'head -c %" PRIu64 "'",
			    reader->offset);
}

/* Damage, unlike a cut, may hide most of a large file, so the reader says where it is. */
static int stop_at_damage(struct reader *reader, struct error *err)
{
	struct event event = {
		.kind = EVENT_WARNING,
		.time_ns = reader->model.time_ns,
		.warning.incomplete = true,
	};
	char text[128];

	reader->stopped = true;
	snprintf(text, sizeof(text),
		 "the recording is damaged: nothing after byte %" PRIu64 " can be read",
		 reader->offset);
	if (catalog_add_string(reader->catalog, text, &event.warning.text))
		return error_no_memory(err);
	return reader->sink->take(reader->sink, &event, err);
}

static void get_run(struct reader *reader, struct chunk *chunk)
{
	struct run *run = &reader->catalog->run;

	run->mode = chunk_get_below(chunk, SECTION_RUN, MODE_GROWTH + 1);
	run->start_ns = reader->model.time_ns = chunk_get(chunk, SECTION_RUN);
	reader->started = true;
}

static void get_end(struct reader *reader, struct chunk *chunk)
{
	struct run *run = &reader->catalog->run;

	run->end_ns = chunk_get(chunk, SECTION_END);
	run->cut_short = chunk_get_below(chunk, SECTION_END, 2);
	reader->stopped = true;
}

static int use_chunk(struct reader *reader, struct chunk *chunk, struct error *err)
{
	if (!reader->started)
		get_run(reader, chunk);

	int result = catalog_decode(&reader->catalog_codec, reader->catalog, chunk);

	if (result)
		return refuse(reader, result, err);
	result = events_decode(&reader->model, reader->catalog, chunk, reader->sink, err);
	if (result)
		return result;
	if (chunk_has(chunk, SECTION_END))
		get_end(reader, chunk);
	return chunk->malformed ? refuse(reader, -EBADMSG, err) : 0;
}

static int read_chunk(struct reader *reader, struct error *err)
{
	size_t size = CHUNK_HEADER_SIZE;
	struct chunk chunk;

	reader->stored.count = 0;

	int result = fill(reader, size, err);

	if (!result && reader->stored.count == size) {
		size = chunk_stored_size(reader->stored.items);
		result = size ? fill(reader, size, err) : stop_at_damage(reader, err);
	}
	if (result || reader->stored.count != size) {
		reader->stopped = true;
		return result;
	}
	result =
		unpacker_unpack(&reader->unpacker, cursor_over(reader->stored.items, size), &chunk);
	if (result)
		return result == -EILSEQ ? stop_at_damage(reader, err)
					 : refuse(reader, result, err);
	result = use_chunk(reader, &chunk, err);
	reader->offset += size;
	return result;
}

int recording_read(int fd, const char *name, struct catalog *catalog, struct sink *sink,
		   struct error *err)
{
	CLEANUP(free) struct reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return error_no_memory(err);
	reader->fd = fd;
	reader->name = name;
	reader->catalog = catalog;
	reader->sink = sink;

	int result = read_file_header(reader, err);

	catalog->run.cut_short = true;
	while (!result && !reader->stopped)
		result = read_chunk(reader, err);
	catalog->run.end_ns = MAX(catalog->run.end_ns, reader->model.time_ns);
	unpacker_fini(&reader->unpacker);
	vector_fini(&reader->stored);
	return result;
}
