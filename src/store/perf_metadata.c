// SPDX-License-Identifier: GPL-2.0-only
#include "store/perf_metadata.h"

#include <regex.h>

#include "util/macros.h"

enum {
	MAX_FORMAT_SIZE = 1 << 13,
	MAX_COMMAND_WORDS = 1 << 16,
	MAX_BUILD_IDS = 1 << 17,
	/* In a record's `misc`: the byte after the build-id is its size. */
	BUILD_ID_HAS_SIZE = 1 << 15,
	/* Of the build-id's size in an MMAP2 record's body. */
	MAPPING_BUILD_ID_OFFSET = 32,
};

void perf_metadata_fini(struct perf_metadata *metadata)
{
	vector_for_each(format, &metadata->formats)
		trace_format_free(*format);
	vector_for_each(word, &metadata->command)
		free(*word);
	vector_fini(&metadata->attrs);
	hash_table_fini(&metadata->attr_by_id);
	vector_fini(&metadata->formats);
	interner_fini(&metadata->paths);
	vector_fini(&metadata->build_ids);
	vector_fini(&metadata->command);
}

int perf_metadata_add_attr(struct perf_metadata *metadata, struct cursor bytes, struct cursor ids)
{
	struct perf_event_attr attr = { 0 };

	if (bytes.left < PERF_ATTR_SIZE_VER0)
		return -EBADMSG;
	if (metadata->attrs.count == PERF_MAX_EVENTS)
		return -E2BIG;
	memcpy(&attr, bytes.at, MIN(bytes.left, sizeof(attr)));
	if (vector_push(&metadata->attrs, attr))
		return -ENOMEM;
	for (uint64_t id; cursor_u64(&ids, &id);) {
		bool added;
		uint32_t *index = hash_table_insert(&metadata->attr_by_id, id, &added);

		if (!index)
			return -ENOMEM;
		if (!added && id)
			return -EBADMSG;
		if (metadata->attr_by_id.count > PERF_MAX_IDS)
			return -E2BIG;
		*index = metadata->attrs.count - 1;
	}
	return 0;
}

static bool take_sized(struct cursor *data, struct cursor *part)
{
	uint64_t size;

	return cursor_u64(data, &size) && cursor_bytes(data, size, part);
}

#define FIELD_LINE                                                                              \
	"(\tfield: ?(__data_loc char\\[] |([a-z][a-z0-9_]* )+)(__probe_|[A-Za-z])[A-Za-z0-9_]*" \
	"(\\[[0-9]+])?;\toffset:[0-9]+;\tsize:[0-9]+;\tsigned:[01];\n)"

/* libtraceevent trusts its input, so it gets only what the kernel writes for a uprobe. */
static int check_format(struct cursor text)
{
	static regex_t shape;
	static bool compiled;
	CLEANUP(free) char *copy = strndup((const char *)text.at, text.left);

	compiled = compiled || !regcomp(&shape,
					"^name: [A-Za-z0-9_]+\nID: [0-9]+\nformat:\n" FIELD_LINE
					"+\n" FIELD_LINE "*\nprint fmt:",
					REG_EXTENDED | REG_NOSUB);
	if (!copy || !compiled)
		return -ENOMEM;
	return regexec(&shape, copy, 0, NULL, 0) ? -EBADMSG : 0;
}

/* Other events' formats never reach the parser. */
static int add_format(struct perf_metadata *metadata, struct cursor text)
{
	static const char start[] = "name: " QT_EVENT_PREFIX;
	CLEANUP(trace_format_free) struct trace_format *format = NULL;
	struct error err;

	if (text.left < strlen(start) || memcmp(text.at, start, strlen(start)) != 0)
		return 0;
	if (text.left > MAX_FORMAT_SIZE || metadata->formats.count == PERF_MAX_EVENTS)
		return -E2BIG;

	int result = check_format(text);

	result = result ?: trace_format_parse((const char *)text.at, text.left, &format, &err);
	result = result ?: vector_push(&metadata->formats, format);
	if (!result)
		format = NULL;
	return result;
}

static int add_formats(struct perf_metadata *metadata, struct cursor *data)
{
	struct cursor text;
	uint32_t count;
	int result = cursor_u32(data, &count) ? 0 : -EBADMSG;

	while (!result && count--)
		result = take_sized(data, &text) ? add_format(metadata, text) : -EBADMSG;
	return result;
}

/* After the version come the byte order, the sizes of a long and a page, and two named texts. */
static bool skip_preamble(struct cursor *data)
{
	struct cursor skipped;
	const char *text;

	return cursor_string(data, &text) &&
	       strncmp(text, TRACING_MAGIC, strlen(TRACING_MAGIC)) == 0 && cursor_skip(data, 6) &&
	       cursor_string(data, &text) && take_sized(data, &skipped) &&
	       cursor_string(data, &text) && take_sized(data, &skipped);
}

static int add_tracing_data(struct perf_metadata *metadata, struct cursor data)
{
	const char *group;
	uint32_t groups;
	int result = skip_preamble(&data) ? add_formats(metadata, &data) : -EBADMSG;

	if (result || !cursor_u32(&data, &groups))
		return result ?: -EBADMSG;
	while (!result && groups--)
		result = cursor_string(&data, &group) ? add_formats(metadata, &data) : -EBADMSG;
	metadata->has_tracing_data = true;
	return result;
}

int perf_metadata_add_build_id(struct perf_metadata *metadata, const struct kernel_record *record)
{
	struct cursor body = record->body;
	struct perf_build_id id;
	const char *path;
	uint32_t index;
	uint8_t size;

	if (!cursor_skip(&body, sizeof(uint32_t)) ||
	    !cursor_copy(&body, id.bytes, sizeof(id.bytes)) || !cursor_u8(&body, &size) ||
	    !cursor_skip(&body, 3) || !cursor_string(&body, &path) || strlen(path) >= PATH_MAX)
		return -EBADMSG;
	if (metadata->build_ids.count == MAX_BUILD_IDS)
		return -E2BIG;
	id.size = record->misc & BUILD_ID_HAS_SIZE ? MIN(size, sizeof(id.bytes)) : sizeof(id.bytes);
	if (vector_reserve(&metadata->build_ids, metadata->build_ids.count + 1) ||
	    interner_add(&metadata->paths, path, strlen(path), &index))
		return -ENOMEM;
	if (index == metadata->build_ids.count)
		return vector_push(&metadata->build_ids, id);
	/* Two files had this path, and the list does not tell which process mapped which. */
	if (memcmp(metadata->build_ids.items[index].bytes, id.bytes, id.size) != 0)
		metadata->build_ids.items[index].size = 0;
	return 0;
}

static int add_build_ids(struct perf_metadata *metadata, struct cursor data)
{
	struct kernel_record record;
	int result = 0;

	while (!result && data.left)
		result = kernel_record_read(&data, &record)
				 ? perf_metadata_add_build_id(metadata, &record)
				 : -EBADMSG;
	return result;
}

static int add_command(struct perf_metadata *metadata, struct cursor data)
{
	bool wanted = false;
	uint32_t count, size;
	struct cursor padded;
	const char *word;

	if (!cursor_u32(&data, &count))
		return -EBADMSG;
	for (count = metadata->command.count ? 0 : MIN(count, MAX_COMMAND_WORDS); count--;) {
		if (!cursor_u32(&data, &size) || !cursor_bytes(&data, size, &padded) ||
		    !cursor_string(&padded, &word))
			return -EBADMSG;
		if (wanted) {
			char **copy = vector_add(&metadata->command);

			if (!copy || !(*copy = strdup(word)))
				return -ENOMEM;
		}
		wanted |= strcmp(word, "--") == 0;
	}
	return 0;
}

int perf_metadata_add_feature(struct perf_metadata *metadata, uint64_t feature, struct cursor data)
{
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return add_tracing_data(metadata, data);
	case FEATURE_BUILD_IDS:
		return add_build_ids(metadata, data);
	case FEATURE_COMMAND:
		return add_command(metadata, data);
	default:
		return 0;
	}
}

/* A sample has its fields first, and any other record some of them last. 0 if there is none. */
static uint64_t word_of(const struct kernel_record *record, uint64_t before_in_sample,
			uint64_t after_in_other)
{
	struct cursor body = record->body;
	size_t offset =
		record->type == PERF_RECORD_SAMPLE
			? __builtin_popcountll(before_in_sample) * sizeof(uint64_t)
			: body.left - (__builtin_popcountll(after_in_other) + 1) * sizeof(uint64_t);
	uint64_t word;

	return cursor_skip(&body, offset) && cursor_u64(&body, &word) ? word : 0;
}

/* perf sees to it that the id has one place in the records of all events. */
int perf_metadata_attr_of(const struct perf_metadata *metadata, const struct kernel_record *record)
{
	if (metadata->attrs.count < 2)
		return (int)metadata->attrs.count - 1;

	const struct perf_event_attr *first = metadata->attrs.items;
	uint64_t type = first->sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : first->sample_type;
	uint64_t id = word_of(
		record,
		type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR),
		type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	const uint32_t *index = hash_table_find(&metadata->attr_by_id, id);

	/* The records that perf makes up have no id. */
	return index ? (int)*index : record->type == PERF_RECORD_SAMPLE ? -1 : 0;
}

uint64_t perf_metadata_time_of(const struct perf_metadata *metadata,
			       const struct kernel_record *record)
{
	int index = perf_metadata_attr_of(metadata, record);
	const struct perf_event_attr *attr = index < 0 ? NULL : &metadata->attrs.items[index];

	if (!attr || !(attr->sample_type & PERF_SAMPLE_TIME) ||
	    (record->type != PERF_RECORD_SAMPLE && !attr->sample_id_all))
		return 0;
	return word_of(record,
		       attr->sample_type &
			       (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID),
		       attr->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
					    PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
}

struct perf_build_id perf_metadata_build_id_of(const struct perf_metadata *metadata,
					       const struct kernel_record *record, const char *path)
{
	struct cursor body = record->body;
	struct perf_build_id id = { 0 };
	uint32_t index;
	uint8_t size;

	if (record->type == PERF_RECORD_MMAP2 && (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) &&
	    cursor_skip(&body, MAPPING_BUILD_ID_OFFSET) && cursor_u8(&body, &size) &&
	    cursor_skip(&body, 3) && cursor_copy(&body, id.bytes, sizeof(id.bytes)))
		id.size = MIN(size, sizeof(id.bytes));
	else if (interner_find(&metadata->paths, path, strlen(path), &index))
		id = metadata->build_ids.items[index];
	return id;
}
