// SPDX-License-Identifier: GPL-2.0-only
/*
 * A gzipped pprof profile with the sample types of Go's heap profiles. Protocol buffers that follow
 * one another read as one, so each entry is written as a profile of its own when first needed.
 */
#include <fcntl.h>
#include <string.h>
#include <zlib.h>

#include "analysis/frames.h"
#include "output/export.h"
#include "output/pprof.pb-c.h"
#include "util/macros.h"
#include "util/text.h"

/* Locations are offsets in files, so each module is given a made-up range of addresses. */
#define MODULE_SPAN (UINT64_C(1) << 36)

enum {
	GO_SAMPLE_TYPES = 4
};

struct sample_type {
	const char *name;
	const char *unit;
};

static const struct sample_type unfreed_blocks_type = { "inuse_objects", "count" };
static const struct sample_type figure_types[FIGURE_KINDS] = {
	[FIGURE_PEAK] = { "peak_space", "bytes" },
	[FIGURE_UNFREED] = { "inuse_space", "bytes" },
	[FIGURE_ALLOCATIONS] = { "alloc_objects", "count" },
	[FIGURE_BYTES] = { "alloc_space", "bytes" },
	[FIGURE_TEMPORARY] = { "temporary_objects", "count" },
};

struct writer {
	ProtobufCBuffer buffer;
	gzFile file;
	const struct findings *findings;
	enum figure by;
	size_t type_count; /* Go's, and one more if `by` is not among them */
	struct interner strings;
	struct interner functions;
	struct hash_table written_mappings;
	struct hash_table written_locations;
	bool failed; /* memory ran out */
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	gzfwrite(bytes, 1, size, container_of(buffer, struct writer, buffer)->file);
}

static void write_part(struct writer *writer, const Pprof__Profile *part)
{
	pprof__profile__pack_to_buffer(part, &writer->buffer);
}

/* Writes a profile that has one entry in one of its lists. */
#define WRITE_ENTRY(writer, list, entry)                     \
	do {                                                 \
		Pprof__Profile part_ = PPROF__PROFILE__INIT; \
		typeof(*part_.list) entry_ = (entry);        \
		part_.n_##list = 1;                          \
		part_.list = &entry_;                        \
		write_part(writer, &part_);                  \
	} while (0)

/* Returns whether the bytes are new. */
static bool intern(struct writer *writer, struct interner *interner, const void *bytes, size_t size,
		   uint32_t *index)
{
	size_t count = interner_count(interner);

	*index = 0;
	writer->failed |= !bytes || interner_add(interner, bytes, size, index);
	return interner_count(interner) > count;
}

static bool is_new(struct writer *writer, struct hash_table *written, uint64_t id)
{
	bool added = false;

	writer->failed |= !hash_table_insert(written, id, &added);
	return added;
}

static uint32_t string_index(struct writer *writer, const char *bytes)
{
	CLEANUP(free) char *text = text_printable(bytes);
	uint32_t index;

	if (intern(writer, &writer->strings, text, text ? strlen(text) : 0, &index))
		WRITE_ENTRY(writer, string_table, text);
	return index;
}

static uint64_t mapping_id(struct writer *writer, uint32_t module_index)
{
	const struct catalog *catalog = writer->findings->catalog;
	const struct module *module = catalog_module(catalog, module_index);
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	if (module_index == MODULE_NONE || !is_new(writer, &writer->written_mappings, module_index))
		return module_index;
	mapping.id = module_index;
	mapping.memory_start = module_index * MODULE_SPAN;
	mapping.memory_limit = mapping.memory_start + MODULE_SPAN;
	mapping.filename = string_index(writer, catalog_string(catalog, module->path));
	mapping.build_id = string_index(writer, catalog_string(catalog, module->build_id));
	/* Keeps readers from looking for the files. */
	mapping.has_functions = mapping.has_filenames = true;
	mapping.has_line_numbers = mapping.has_inline_frames = true;
	WRITE_ENTRY(writer, mapping, &mapping);
	return module_index;
}

static uint64_t function_id(struct writer *writer, uint32_t label, const char *full_name,
			    const char *file)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	uint32_t index;

	function.name = string_index(writer, naming_label(writer->findings->naming, label)->name);
	function.system_name = string_index(writer, full_name);
	function.filename = string_index(writer, file);
	/* Given one name twice, readers shorten it by their own rules, which cut into ours. */
	if (function.system_name == function.name)
		function.system_name = 0;

	const int64_t key[] = { function.name, function.system_name, function.filename };
	bool added = intern(writer, &writer->functions, key, sizeof(key), &index);

	function.id = index + 1;
	if (added)
		WRITE_ENTRY(writer, function, &function);
	return function.id;
}

/* A location without the inlined frames before its `nth`. */
static uint64_t location_id(struct writer *writer, const struct location *source, uint32_t nth)
{
	Pprof__Location location = PPROF__LOCATION__INIT;

	location.id = LABEL_FIRST_FRAME + source->first_frame + nth + 1;
	if (!is_new(writer, &writer->written_locations, location.id))
		return location.id;

	CLEANUP(free) Pprof__Line *lines = calloc(source->frame_count, sizeof(*lines));
	CLEANUP(free) Pprof__Line **pointers = calloc(source->frame_count, sizeof(*pointers));

	writer->failed |= !lines || !pointers;
	for (; !writer->failed && nth < source->frame_count; nth++) {
		struct stack_frame frame = frame_at(writer->findings->catalog, source, nth);

		pprof__line__init(&lines[nth]);
		lines[nth].function_id = function_id(writer, LABEL_FIRST_FRAME + frame.index,
						     frame.function, frame.file);
		lines[nth].line = frame.line;
		pointers[location.n_line++] = &lines[nth];
	}
	location.line = pointers;
	location.mapping_id = mapping_id(writer, source->module);
	location.address = location.mapping_id * MODULE_SPAN + source->offset;
	WRITE_ENTRY(writer, location, &location);
	return location.id;
}

/* For LABEL_NO_STACK and LABEL_TRUNCATED. */
static uint64_t marker_id(struct writer *writer, uint32_t label)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;

	location.id = label + 1;
	if (is_new(writer, &writer->written_locations, location.id)) {
		line.function_id = function_id(writer, label, "", "");
		location.n_line = 1;
		location.line = &lines;
		WRITE_ENTRY(writer, location, &location);
	}
	return location.id;
}

/* The stack starts at the frame that names the site, so that flat figures go to the site. */
static size_t list_locations(struct writer *writer, uint32_t site,
			     uint64_t ids[STACK_MAX_DEPTH + 1])
{
	const struct catalog *catalog = writer->findings->catalog;
	struct stack stack = catalog_stack(catalog, site);
	uint32_t site_label = naming_site(writer->findings->naming, site).label;
	size_t count = 0;

	for (size_t i = 0; i < stack.depth; i++) {
		const struct location *location = &catalog->locations.items[stack.locations[i]];
		uint32_t nth = count ? 0 : site_label - LABEL_FIRST_FRAME - location->first_frame;

		if (nth < location->frame_count)
			ids[count++] = location_id(writer, location, nth);
	}
	if (stack.truncated || !stack.depth)
		ids[count++] = marker_id(writer, stack.depth ? LABEL_TRUNCATED : LABEL_NO_STACK);
	return count;
}

static void write_sample(struct writer *writer, const struct site *site)
{
	const struct totals *totals = &site->totals;
	int64_t values[] = { totals->allocations, totals->bytes, totals->unfreed_blocks,
			     totals->unfreed_bytes, totals_figure(totals, writer->by) };
	uint64_t ids[STACK_MAX_DEPTH + 1];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	sample.n_location_id = list_locations(writer, site->stack, ids);
	sample.location_id = ids;
	sample.n_value = writer->type_count;
	sample.value = values;
	WRITE_ENTRY(writer, sample, &sample);
}

static Pprof__ValueType value_type(struct writer *writer, const struct sample_type *type)
{
	Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;

	value.type = string_index(writer, type->name);
	value.unit = string_index(writer, type->unit);
	return value;
}

static void write_header(struct writer *writer)
{
	const struct sample_type *types[] = { &figure_types[FIGURE_ALLOCATIONS],
					      &figure_types[FIGURE_BYTES], &unfreed_blocks_type,
					      &figure_types[FIGURE_UNFREED],
					      &figure_types[writer->by] };
	Pprof__Profile header = PPROF__PROFILE__INIT;

	string_index(writer, "");
	for (size_t i = 0; i < writer->type_count; i++) {
		Pprof__ValueType type = value_type(writer, types[i]);

		WRITE_ENTRY(writer, sample_type, &type);
	}

	Pprof__ValueType period_type =
		value_type(writer, &(struct sample_type){ "space", "bytes" });

	header.period_type = &period_type;
	header.period = 1;
	header.duration_nanos = replay_elapsed_ns(writer->findings->replay);
	header.default_sample_type = string_index(writer, figure_types[writer->by].name);
	write_part(writer, &header);
}

/* Readers take the first mapping for the program. */
static void write_main_mapping(struct writer *writer)
{
	const struct catalog *catalog = writer->findings->catalog;

	vector_for_each(site, &writer->findings->sites) {
		struct stack stack = catalog_stack(catalog, site->stack);

		if (!stack.depth || stack.truncated)
			continue;

		uint32_t module = catalog->locations.items[stack.locations[stack.depth - 1]].module;

		if (!strstr(catalog_string(catalog, catalog_module(catalog, module)->path),
			    ".so")) {
			mapping_id(writer, module);
			return;
		}
	}
}

static void write_profile(struct writer *writer)
{
	const char *caveat = findings_caveat(writer->findings);

	write_header(writer);
	if (caveat)
		WRITE_ENTRY(writer, comment, string_index(writer, caveat));
	vector_for_each(line, &writer->findings->warnings.lines)
		WRITE_ENTRY(writer, comment, string_index(writer, *line));
	write_main_mapping(writer);
	vector_for_each(site, &writer->findings->sites)
		write_sample(writer, site);
}

static int finish(struct export_job *job, struct error *err)
{
	enum figure by = job->by_given ? job->by : FIGURE_UNFREED;
	int fd = fcntl(fileno(job->out), F_DUPFD_CLOEXEC, 0);
	struct writer writer = {
		.buffer.append = append,
		.file = gzdopen(fd, "wb"),
		.findings = job->findings,
		.by = by,
		.type_count = GO_SAMPLE_TYPES + (by == FIGURE_PEAK || by == FIGURE_TEMPORARY),
		.written_mappings = HASH_TABLE_OF(bool),
		.written_locations = HASH_TABLE_OF(bool),
	};

	if (!writer.file) {
		cleanup_close(&fd);
		return error_no_memory(err);
	}
	write_profile(&writer);
	interner_fini(&writer.strings);
	interner_fini(&writer.functions);
	hash_table_fini(&writer.written_mappings);
	hash_table_fini(&writer.written_locations);
	if (gzclose(writer.file) != Z_OK)
		return error_set(err, errno ?: EIO, "cannot write the profile");
	return writer.failed ? error_no_memory(err) : 0;
}

const struct export_format export_pprof = {
	.name = "pprof",
	.suffix = ".pb.gz",
	.reader = "go tool pprof",
	.binary = true,
	.finish = finish,
};
