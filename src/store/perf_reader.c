// SPDX-License-Identifier: GPL-2.0-only
#include "store/perf_reader.h"

#include <byteswap.h>
#include <sys/stat.h>
#include <zstd.h>

#include "util/macros.h"
#include "util/units.h"

#define MAX_SECTION_SIZE (64 * MIB)
#define OLD_MAGIC "PERFFILE"

enum {
	WINDOW_SIZE = 1 << 18, /* more than any record */
	/* Not an error: the records end here, and not where they should. */
	BROKEN_OFF = 1,
};

/* Bytes on their way to becoming whole records. */
struct window {
	uint8_t bytes[WINDOW_SIZE];
	struct cursor unread;
};

struct reader {
	struct perf_reading *reading;
	struct perf_order order;
	uint64_t file_size;
	uint64_t offset; /* of what follows the window */
	uint64_t end;
	bool has_rounds;
	bool within_round;
	ZSTD_DStream *inflater;
	struct window stored, inflated;
	struct error *err;
};

bool perf_recognise(const void *head, size_t size)
{
	struct cursor bytes = cursor_over(head, size);
	uint64_t magic;

	return cursor_u64(&bytes, &magic) &&
	       (magic == PERF_MAGIC || magic == bswap_64(PERF_MAGIC) ||
		memcmp(head, OLD_MAGIC, sizeof(magic)) == 0);
}

/* Gives a message to the result of something that sets none. */
static int explain(const struct reader *reader, int result, const char *part)
{
	const char *name = reader->reading->name;

	if (result == -ENOMEM)
		return error_no_memory(reader->err);
	if (result == -E2BIG)
		return error_explain(reader->err, E2BIG, "'%s' is past memprobe's limits in its %s",
				     name, part);
	if (result == -EBADMSG || result == -ENODATA) {
		error_explain(reader->err, EBADMSG, "'%s' is %s in its %s", name,
			      result == -ENODATA ? "cut short" : "damaged", part);
		return error_remedy(reader->err, "copy it again, or record again");
	}
	return result ? error_set(reader->err, result, "cannot read '%s'", name) : 0;
}

static bool is_in_file(const struct reader *reader, struct perf_section section)
{
	return section.offset <= reader->file_size &&
	       section.size <= reader->file_size - section.offset;
}

static int read_at(const struct reader *reader, uint64_t offset, void *bytes, size_t size)
{
	if (!is_in_file(reader, (struct perf_section){ offset, size }))
		return -ENODATA;

	ssize_t got = TEMP_FAILURE_RETRY(pread(reader->reading->fd, bytes, size, offset));

	return got < 0 ? -errno : (size_t)got < size ? -ENODATA : 0;
}

/* The caller frees the bytes, whatever the result. */
static int load_section(const struct reader *reader, struct perf_section section, void **bytes)
{
	if (!is_in_file(reader, section))
		return -ENODATA;
	if (section.size > MAX_SECTION_SIZE)
		return -E2BIG;
	*bytes = malloc(section.size + 1);
	return *bytes ? read_at(reader, section.offset, *bytes, section.size) : -ENOMEM;
}

static int load_feature(const struct reader *reader, uint64_t feature, struct perf_section section)
{
	CLEANUP(free) void *bytes = NULL;

	return load_section(reader, section, &bytes)
		       ?: perf_metadata_add_feature(&reader->reading->metadata, feature,
						    cursor_over(bytes, section.size));
}

static int load_attr(const struct reader *reader, struct cursor entry)
{
	CLEANUP(free) void *ids = NULL;
	struct perf_section section;
	struct cursor attr;

	if (!cursor_bytes(&entry, entry.left - sizeof(section), &attr) ||
	    !cursor_copy(&entry, &section, sizeof(section)))
		return -EBADMSG;
	return load_section(reader, section, &ids)
		       ?: perf_metadata_add_attr(&reader->reading->metadata, attr,
						 cursor_over(ids, section.size));
}

static int load_attrs(const struct reader *reader, const struct perf_header *header)
{
	CLEANUP(free) void *bytes = NULL;
	int result = load_section(reader, header->attrs, &bytes);
	struct cursor entries = cursor_over(bytes, header->attrs.size), entry;

	while (!result && entries.left)
		result = cursor_bytes(&entries, header->attr_size, &entry)
				 ? load_attr(reader, entry)
				 : -EBADMSG;
	return explain(reader, result, "list of events");
}

static bool has_feature(const struct perf_header *header, unsigned int feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

static bool is_used(unsigned int feature)
{
	return feature == FEATURE_TRACING_DATA || feature == FEATURE_BUILD_IDS ||
	       feature == FEATURE_COMMAND;
}

/* Only the formats are indispensable. */
static int load_features(struct reader *reader, const struct perf_header *header)
{
	uint64_t entry = header->data.offset + header->data.size;

	for (unsigned int feature = 0; feature < FEATURE_WORDS * 64; feature++) {
		struct perf_section section = { 0 };

		if (!has_feature(header, feature))
			continue;

		int result = read_at(reader, entry, &section, sizeof(section));

		entry += sizeof(section);
		if (!result && is_used(feature))
			result = load_feature(reader, feature, section);
		if (result && (feature == FEATURE_TRACING_DATA || result == -ENOMEM))
			return explain(reader, result, "formats of events, which come last");
		reader->reading->cut_short |= result || !is_in_file(reader, section);
	}
	return 0;
}

static int open_file_form(struct reader *reader)
{
	const char *name = reader->reading->name;
	struct perf_header header;
	int result = read_at(reader, 0, &header, sizeof(header));

	if (result || header.size != sizeof(header))
		return explain(reader, result ?: -EBADMSG, "header");
	if (has_feature(&header, FEATURE_FOLDER)) {
		error_explain(reader->err, ENOTSUP, "'%s' is one part of a folder of recordings",
			      name);
		return error_remedy(reader->err, "record again without perf's --threads");
	}
	if (!header.data.size) {
		error_explain(reader->err, EBADMSG,
			      "'%s' is unfinished: perf is still writing it, or was killed", name);
		return error_remedy(reader->err, "end perf with Ctrl-C or SIGTERM");
	}
	if (!is_in_file(reader, header.data))
		return explain(reader, -ENODATA, "records, so the formats after them are missing");
	reader->offset = header.data.offset;
	reader->end = header.data.offset + header.data.size;
	return load_attrs(reader, &header) ?: load_features(reader, &header);
}

static int open_either_form(struct reader *reader)
{
	struct perf_reading *reading = reader->reading;
	uint64_t start[2] = { 0 };
	struct stat status;

	if (fstat(reading->fd, &status))
		return explain(reader, -errno, NULL);
	reader->file_size = status.st_size;

	int result = read_at(reader, 0, start, sizeof(start));

	if (result)
		return explain(reader, result, "header");
	if (start[0] != PERF_MAGIC) {
		error_explain(reader->err, ENOTSUP, "'%s' comes from %s", reading->name,
			      start[0] == bswap_64(PERF_MAGIC) ? "a machine of the other byte order"
							       : "a perf that is too old");
		return error_remedy(
			reader->err,
			"run memprobe on that machine, or trace it with ftrace and import the text");
	}
	if (start[1] != PIPE_HEADER_SIZE)
		return open_file_form(reader);
	reading->is_pipe = true;
	reader->offset = PIPE_HEADER_SIZE;
	reader->end = reader->file_size;
	return 0;
}

/* Moves what is unread to the front, and returns the room after it. */
static size_t make_room(struct window *window)
{
	if (window->unread.left)
		memmove(window->bytes, window->unread.at, window->unread.left);
	window->unread.at = window->bytes;
	return WINDOW_SIZE - window->unread.left;
}

static bool next_record(struct window *window, struct kernel_record *record)
{
	struct cursor unread = window->unread;

	if (!kernel_record_read(&unread, record))
		return false;
	window->unread = unread;
	return true;
}

static int take_kernel_record(struct reader *reader, const struct kernel_record *record)
{
	/* perf counts its losses once more after the last round. */
	reader->within_round |= record->type != PERF_RECORD_LOST_SAMPLES;
	return perf_order_add(&reader->order, record,
			      perf_metadata_time_of(&reader->reading->metadata, record),
			      reader->err);
}

static int end_round(struct reader *reader)
{
	reader->has_rounds = true;
	reader->within_round = false;
	return perf_order_end_round(&reader->order, reader->err);
}

static int take_inflated(struct reader *reader)
{
	struct kernel_record record;
	int result = 0;

	while (!result && next_record(&reader->inflated, &record)) {
		if (record.type < RECORD_FIRST_OWN)
			result = take_kernel_record(reader, &record);
		else if (record.type == RECORD_FINISHED_ROUND)
			result = end_round(reader);
	}
	return result;
}

/* All compressed records form one stream, and what it holds may straddle them. */
static int inflate(struct reader *reader, const struct kernel_record *record)
{
	struct window *window = &reader->inflated;
	struct cursor body = record->body;
	uint64_t size = body.left;

	if (record->type == RECORD_COMPRESSED_PADDED &&
	    (!cursor_u64(&body, &size) || size > body.left))
		return BROKEN_OFF;
	reader->inflater = reader->inflater ?: ZSTD_createDStream();
	if (!reader->inflater)
		return error_no_memory(reader->err);
	for (ZSTD_inBuffer in = { body.at, size, 0 };;) {
		ZSTD_outBuffer out = { .size = make_room(window) };

		out.dst = window->bytes + window->unread.left;
		if (!out.size || ZSTD_isError(ZSTD_decompressStream(reader->inflater, &out, &in)))
			return BROKEN_OFF;
		window->unread.left += out.pos;

		int result = take_inflated(reader);

		if (result || (in.pos == in.size && out.pos < out.size))
			return result;
	}
}

/* Steps over the data that follows a record, and tells where it is. */
static bool skip_appendix(struct reader *reader, uint64_t size, struct perf_section *section)
{
	*section = (struct perf_section){ reader->offset - reader->stored.unread.left, size };
	if (size > reader->end - section->offset)
		return false;
	if (!cursor_skip(&reader->stored.unread, size)) {
		reader->offset = section->offset + size;
		reader->stored.unread.left = 0;
	}
	return true;
}

static int take_tracing_data(struct reader *reader, struct cursor body)
{
	struct perf_section section;
	uint32_t size;

	return cursor_u32(&body, &size) && skip_appendix(reader, size, &section)
		       ? load_feature(reader, FEATURE_TRACING_DATA, section)
		       : -ENODATA;
}

static int take_attr(struct reader *reader, struct cursor body)
{
	struct cursor head = body, attr;
	uint32_t size;

	if (!cursor_skip(&head, offsetof(struct perf_event_attr, size)) ||
	    !cursor_u32(&head, &size) || !cursor_bytes(&body, size, &attr))
		return -EBADMSG;
	return perf_metadata_add_attr(&reader->reading->metadata, attr, body);
}

static int take_feature(struct reader *reader, struct cursor body)
{
	uint64_t feature;

	reader->has_rounds = true;
	if (!cursor_u64(&body, &feature))
		return -EBADMSG;
	return feature == FEATURE_COMMAND
		       ? perf_metadata_add_feature(&reader->reading->metadata, feature, body)
		       : 0;
}

static int take_record(struct reader *reader, const struct kernel_record *record)
{
	struct cursor body = record->body;
	struct perf_section skipped;
	uint64_t size;

	switch (record->type) {
	case RECORD_ATTR:
		return explain(reader, take_attr(reader, body), "list of events");
	case RECORD_TRACING_DATA:
		return explain(reader, take_tracing_data(reader, body), "formats of events");
	case RECORD_BUILD_ID:
		return explain(reader,
			       perf_metadata_add_build_id(&reader->reading->metadata, record),
			       "list of build-ids");
	case RECORD_FEATURE:
		return explain(reader, take_feature(reader, body), "header");
	case RECORD_FINISHED_ROUND:
		return end_round(reader);
	case RECORD_AUXTRACE:
		return cursor_u64(&body, &size) && skip_appendix(reader, size, &skipped)
			       ? 0
			       : BROKEN_OFF;
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED_PADDED:
		return inflate(reader, record);
	default:
		return record->type < RECORD_FIRST_OWN ? take_kernel_record(reader, record) : 0;
	}
}

static int take_records(struct reader *reader)
{
	struct window *window = &reader->stored;
	struct kernel_record record;
	int result = 0;

	while (!result) {
		if (next_record(window, &record)) {
			result = take_record(reader, &record);
			continue;
		}

		size_t room = make_room(window), size = MIN(room, reader->end - reader->offset);

		if (!size)
			return window->unread.left || reader->inflated.unread.left ? BROKEN_OFF : 0;
		result = explain(
			reader,
			read_at(reader, reader->offset, window->bytes + window->unread.left, size),
			"records");
		reader->offset += size;
		window->unread.left += size;
	}
	return result;
}

int perf_read(struct perf_reading *reading, struct error *err)
{
	CLEANUP(free) struct reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return error_no_memory(err);
	reader->reading = reading;
	reader->order =
		(struct perf_order){ .handle = reading->handle, .context = reading->context };
	reader->err = err;

	int result = open_either_form(reader) ?: take_records(reader);

	reading->cut_short |= result == BROKEN_OFF ||
			      (reading->is_pipe && reader->has_rounds && reader->within_round);
	if (result >= 0)
		result = perf_order_finish(&reader->order, err);
	reading->late_records = reader->order.late_records;
	perf_order_fini(&reader->order);
	ZSTD_freeDStream(reader->inflater);
	return result;
}
