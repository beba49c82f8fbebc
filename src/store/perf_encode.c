// SPDX-License-Identifier: GPL-2.0-only
#include "store/perf_encode.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "util/macros.h"

enum {
	/* Old enough for every reader, and it has the clock. */
	ATTR_SIZE = PERF_ATTR_SIZE_VER5,
	COMMON_FIELDS_SIZE = 8,
	MAX_NAME_LENGTH = 15,
	TRACING_PAGE_SIZE = 4096,
};

static const struct {
	const char *name;
	const char *fields[2];
} events[WRITTEN_EVENTS] = {
	[WRITTEN_MALLOC] = { "malloc", { "requested_amount" } },
	[WRITTEN_MALLOC_RETURN] = { "malloc_ret", { "obtained_id" } },
	[WRITTEN_REALLOC] = { "realloc", { "released_id", "requested_amount" } },
	[WRITTEN_REALLOC_RETURN] = { "realloc_ret", { "moved_id" } },
	[WRITTEN_FREE] = { "free", { "released_id" } },
	[WRITTEN_DISCARD] = { "exec", { "released_id" } },
};

/* Serves as the id of both the event's samples and its format. */
static uint64_t id_of(enum written_event event)
{
	return event + 1;
}

static size_t field_count(enum written_event event)
{
	return events[event].fields[1] ? 2 : 1;
}

static void patch(struct buffer *out, size_t offset, const void *bytes, size_t size)
{
	if (!out->failed)
		memcpy(out->bytes.items + offset, bytes, size);
}

static void pad(struct buffer *out, size_t start)
{
	static const uint8_t zeroes[8];

	buffer_append(out, zeroes, (start - out->bytes.count) % sizeof(zeroes));
}

/* Returns where the record starts. */
static size_t begin_record(struct buffer *out, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc, sizeof(header) };
	size_t start = out->bytes.count;

	buffer_append(out, &header, sizeof(header));
	return start;
}

static void end_record(struct buffer *out, size_t start)
{
	uint16_t size = out->bytes.count - start;

	patch(out, start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void append_task(struct buffer *out, struct stamp stamp)
{
	buffer_u32(out, stamp.pid);
	buffer_u32(out, stamp.tid);
}

/* Recordings do not tell on which CPU a thread ran. */
static void append_stamp(struct buffer *out, struct stamp stamp)
{
	append_task(out, stamp);
	buffer_u64(out, stamp.time_ns);
	buffer_u64(out, 0);
}

static void end_stamped_record(struct buffer *out, size_t start, struct stamp stamp)
{
	pad(out, start);
	append_stamp(out, stamp);
	buffer_u64(out, id_of(WRITTEN_MALLOC));
	end_record(out, start);
}

static void append_cut_string(struct buffer *out, const char *text, size_t limit)
{
	buffer_append(out, text, strnlen(text, limit));
	buffer_u8(out, 0);
}

void perf_encode_sample(struct buffer *out, struct stamp stamp, const struct written_sample *sample)
{
	size_t start = begin_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	size_t values_size = field_count(sample->event) * sizeof(uint64_t);

	buffer_u64(out, id_of(sample->event));
	buffer_u64(out, sample->depth ? sample->addresses[0] : 0);
	append_stamp(out, stamp);
	buffer_u64(out, 1);
	buffer_u64(out, sample->depth);
	buffer_append(out, sample->addresses, sample->depth * sizeof(uint64_t));

	/* The size of the raw data includes the padding after it. */
	buffer_u32(out, COMMON_FIELDS_SIZE + values_size + sizeof(uint32_t));
	buffer_u16(out, id_of(sample->event));
	buffer_u16(out, 0);
	buffer_u32(out, stamp.tid);
	buffer_append(out, sample->values, values_size);
	pad(out, start);
	end_record(out, start);
}

void perf_encode_name(struct buffer *out, struct stamp stamp, const char *name, bool is_exec)
{
	size_t start =
		begin_record(out, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	append_task(out, stamp);
	append_cut_string(out, name, MAX_NAME_LENGTH);
	end_stamped_record(out, start, stamp);
}

/* Returns how many bytes the text spells, or 0 if they do not fit. */
static size_t parse_build_id(const char *text, uint8_t bytes[BUILD_ID_BYTES])
{
	size_t size = strlen(text) / 2;

	if (size > BUILD_ID_BYTES)
		return 0;
	for (size_t i = 0; i < size; i++)
		bytes[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], '\0' }, NULL, 16);
	return size;
}

static void append_mapping(struct buffer *out, struct stamp stamp, const struct catalog *catalog,
			   const struct written_mapping *mapping, bool is_code)
{
	const struct module *module = catalog_module(catalog, mapping->module);
	uint8_t build_id[BUILD_ID_BYTES] = { 0 };
	size_t id_size = parse_build_id(catalog_string(catalog, module->build_id), build_id);
	size_t start =
		begin_record(out, PERF_RECORD_MMAP2,
			     PERF_RECORD_MISC_USER | (is_code ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
				     (id_size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));

	append_task(out, stamp);
	buffer_u64(out, mapping->address);
	buffer_u64(out, mapping->size);
	buffer_u64(out, mapping->file_offset);
	buffer_append(out, (uint8_t[4]){ id_size }, 4);
	buffer_append(out, build_id, sizeof(build_id));
	buffer_u32(out, PROT_READ | (is_code ? PROT_EXEC : 0));
	buffer_u32(out, MAP_PRIVATE);
	append_cut_string(out, module->path ? catalog_string(catalog, module->path) : "//anon",
			  PATH_MAX - 1);
	end_stamped_record(out, start, stamp);
}

/*
 * perfparser takes a file to be loaded at a mapping's address less its offset, unless it has just
 * seen the file's start. That guess is wrong for what lld links.
 */
void perf_encode_mapping(struct buffer *out, struct stamp stamp, const struct catalog *catalog,
			 const struct written_mapping *mapping)
{
	uint64_t distance = mapping->file_offset + mapping->gap;
	struct written_mapping start = { mapping->address - distance, distance,
					 .module = mapping->module };

	if (mapping->gap && distance <= mapping->address)
		append_mapping(out, stamp, catalog, &start, false);
	append_mapping(out, stamp, catalog, mapping, true);
}

void perf_encode_task(struct buffer *out, struct stamp stamp, uint32_t type, uint32_t parent_pid)
{
	size_t start = begin_record(out, type, 0);

	buffer_u32(out, stamp.pid);
	buffer_u32(out, parent_pid);
	buffer_u32(out, stamp.tid);
	buffer_u32(out, parent_pid);
	buffer_u64(out, stamp.time_ns);
	end_stamped_record(out, start, stamp);
}

void perf_encode_loss(struct buffer *out, struct stamp stamp, uint64_t count)
{
	size_t start = begin_record(out, PERF_RECORD_LOST, 0);

	buffer_u64(out, id_of(WRITTEN_MALLOC));
	buffer_u64(out, count);
	end_stamped_record(out, start, stamp);
}

void perf_encode_round(struct buffer *out)
{
	begin_record(out, RECORD_FINISHED_ROUND, 0);
}

static void append_attr(struct buffer *out, enum written_event event)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = ATTR_SIZE,
		.config = id_of(event),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
		.exclude_kernel = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	buffer_append(out, &attr, ATTR_SIZE);
}

static void append_sized_text(struct buffer *out, const char *text)
{
	buffer_u64(out, strlen(text));
	buffer_append(out, text, strlen(text));
}

/* Readers need the tabs and the blank lines just as tracefs has them. */
static void append_format(struct buffer *out, enum written_event event, const char *machine)
{
	static const char common_fields[] =
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n";
	char declarations[2][80] = { "" }, conversions[2][32] = { "" }, arguments[2][32] = { "" };
	char text[1024];

	for (size_t i = 0; i < field_count(event); i++) {
		const char *field = events[event].fields[i];

		snprintf(declarations[i], sizeof(declarations[i]),
			 "\tfield:u64 %s;\toffset:%zu;\tsize:8;\tsigned:0;\n", field,
			 COMMON_FIELDS_SIZE + i * sizeof(uint64_t));
		snprintf(conversions[i], sizeof(conversions[i]), "%s%s=%s", i ? " " : "", field,
			 strstr(field, "_id") ? "0x%Lx" : "%Lu");
		snprintf(arguments[i], sizeof(arguments[i]), ", REC->%s", field);
	}
	snprintf(text, sizeof(text),
		 "name: " QT_EVENT_PREFIX
		 "%s_%s\nID: %d\nformat:\n%s\n%s%s\nprint fmt: \"%s%s\"%s%s\n",
		 machine, events[event].name, (int)id_of(event), common_fields, declarations[0],
		 declarations[1], conversions[0], conversions[1], arguments[0], arguments[1]);
	append_sized_text(out, text);
}

/* The start of a trace.dat file, which is how perf keeps the events' formats. */
static void append_tracing_data(struct buffer *out, const char *machine)
{
	size_t start = out->bytes.count;

	buffer_string(out, TRACING_MAGIC "0.6");
	buffer_u8(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	buffer_u8(out, sizeof(uint64_t));
	buffer_u32(out, TRACING_PAGE_SIZE);
	buffer_string(out, "header_page");
	append_sized_text(out, "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
			       "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
			       "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
			       "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n");
	buffer_string(out, "header_event");
	append_sized_text(out, "");
	buffer_u32(out, 0); /* formats of ftrace's own */
	buffer_u32(out, 1); /* groups */
	buffer_string(out, QT_GROUP);
	buffer_u32(out, WRITTEN_EVENTS);
	for (enum written_event event = 0; event < WRITTEN_EVENTS; event++)
		append_format(out, event, machine);
	buffer_u32(out, 0); /* kernel symbols */
	buffer_u32(out, 0); /* printk formats */
	buffer_u64(out, 0); /* tasks' names */
	pad(out, start);
}

/* Returns where it stands, for end_counted. */
static size_t begin_counted(struct buffer *out)
{
	buffer_u32(out, 0);
	return out->bytes.count;
}

static void end_counted(struct buffer *out, size_t start)
{
	uint32_t size = out->bytes.count - start;

	patch(out, start - sizeof(size), &size, sizeof(size));
}

void perf_encode_pipe_head(struct buffer *out, const char *machine)
{
	buffer_u64(out, PERF_MAGIC);
	buffer_u64(out, PIPE_HEADER_SIZE);
	for (enum written_event event = 0; event < WRITTEN_EVENTS; event++) {
		size_t start = begin_record(out, RECORD_ATTR, 0);

		append_attr(out, event);
		buffer_u64(out, id_of(event));
		end_record(out, start);
	}

	/* perf 6.1 pads this record to 16 bytes, which Qt Creator and hotspot refuse. */
	size_t record = begin_record(out, RECORD_TRACING_DATA, 0);
	size_t data = begin_counted(out);

	end_record(out, record);
	append_tracing_data(out, machine);
	end_counted(out, data);
	perf_encode_round(out);
}

static const enum perf_feature features[] = { FEATURE_TRACING_DATA, FEATURE_ARCH, FEATURE_COMMAND,
					      FEATURE_EVENT_NAMES };

void perf_encode_file_head(struct buffer *out, uint64_t data_size)
{
	struct perf_header header = {
		.magic = PERF_MAGIC,
		.size = sizeof(header),
		.attr_size = ATTR_SIZE + sizeof(struct perf_section),
		.attrs.offset = sizeof(header) + WRITTEN_EVENTS * sizeof(uint64_t),
		.data.size = data_size,
	};

	header.attrs.size = WRITTEN_EVENTS * header.attr_size;
	header.data.offset = header.attrs.offset + header.attrs.size;
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		header.features[0] |= UINT64_C(1) << features[i];
	buffer_append(out, &header, sizeof(header));
	for (enum written_event event = 0; event < WRITTEN_EVENTS; event++)
		buffer_u64(out, id_of(event));
	for (enum written_event event = 0; event < WRITTEN_EVENTS; event++) {
		append_attr(out, event);
		buffer_u64(out, sizeof(header) + event * sizeof(uint64_t));
		buffer_u64(out, sizeof(uint64_t));
	}
}

static void append_feature_string(struct buffer *out, const char *text)
{
	size_t start = begin_counted(out);

	buffer_string(out, text);
	pad(out, start);
	end_counted(out, start);
}

static void append_command(struct buffer *out, const struct catalog *catalog)
{
	static const char *const recorder[] = { "memprobe", "record", "--" };

	buffer_u32(out, ARRAY_SIZE(recorder) + catalog->run.command.count);
	for (size_t i = 0; i < ARRAY_SIZE(recorder); i++)
		append_feature_string(out, recorder[i]);
	vector_for_each(word, &catalog->run.command)
		append_feature_string(out, catalog_string(catalog, *word));
}

static void append_event_names(struct buffer *out, const char *machine)
{
	buffer_u32(out, WRITTEN_EVENTS);
	buffer_u32(out, ATTR_SIZE);
	for (enum written_event event = 0; event < WRITTEN_EVENTS; event++) {
		char name[80];

		snprintf(name, sizeof(name), QT_GROUP ":" QT_EVENT_PREFIX "%s_%s", machine,
			 events[event].name);
		append_attr(out, event);
		buffer_u32(out, 1);
		append_feature_string(out, name);
		buffer_u64(out, id_of(event));
	}
}

void perf_encode_file_tail(struct buffer *out, uint64_t offset, const char *machine,
			   const struct catalog *catalog)
{
	struct perf_section sections[ARRAY_SIZE(features)] = { 0 };
	size_t table = out->bytes.count;

	buffer_append(out, sections, sizeof(sections));
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		size_t start = out->bytes.count;

		if (features[i] == FEATURE_TRACING_DATA)
			append_tracing_data(out, machine);
		else if (features[i] == FEATURE_ARCH)
			append_feature_string(out, machine);
		else if (features[i] == FEATURE_COMMAND)
			append_command(out, catalog);
		else
			append_event_names(out, machine);
		sections[i] =
			(struct perf_section){ offset + start - table, out->bytes.count - start };
	}
	patch(out, table, sections, sizeof(sections));
}
