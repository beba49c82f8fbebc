// SPDX-License-Identifier: GPL-2.0-only
#include "import/perf_events.h"

#include "stack/call_chain.h"
#include "util/macros.h"
#include "util/units.h"

struct recorded_event {
	struct memory_event memory;
	const struct trace_format *format;
	struct trace_field fields[MEMORY_FIELDS];
	bool is_return_probe;
	bool is_probe; /* or else memprobe has exported it */
};

void perf_events_fini(struct perf_events *events)
{
	vector_fini(&events->by_attr);
	silences_fini(&events->silences);
}

static void describe(struct recorded_event *event, const struct trace_format *format,
		     const struct definitions *definitions)
{
	unsigned int present = 0;

	for (int field = 0; field < MEMORY_FIELDS; field++) {
		event->fields[field] = trace_format_field(format, memory_field_names[field]);
		present |= (event->fields[field].size > 0) << field;
	}
	event->format = format;
	event->memory = memory_event_of(definitions, trace_format_name(format), present);
	event->is_return_probe = trace_format_field(format, "__probe_ret_ip").size;
	event->is_probe = event->is_return_probe || trace_format_field(format, "__probe_ip").size;
}

/* Matches the attrs and formats that a pipe has added since the last call. */
static int catch_up(struct perf_events *events, const struct perf_metadata *metadata,
		    const struct definitions *definitions)
{
	size_t attrs_seen = events->by_attr.count;

	if (attrs_seen == metadata->attrs.count && events->formats_seen == metadata->formats.count)
		return 0;
	if (vector_resize(&events->by_attr, metadata->attrs.count))
		return -ENOMEM;
	for (size_t i = 0; i < metadata->attrs.count; i++) {
		const struct perf_event_attr *attr = &metadata->attrs.items[i];
		struct recorded_event *event = &events->by_attr.items[i];

		for (size_t j = i < attrs_seen ? events->formats_seen : 0;
		     j < metadata->formats.count && !event->format; j++)
			if (attr->type == PERF_TYPE_TRACEPOINT &&
			    attr->config == trace_format_id(metadata->formats.items[j]))
				describe(event, metadata->formats.items[j], definitions);
		events->exported |= event->memory.role != MEMORY_NONE && !event->is_probe;
	}
	events->formats_seen = metadata->formats.count;
	return 0;
}

/* The file at the probe tells which CPU's code it is, on whatever machine it is read. */
static const struct arch *arch_of(const struct catalog *catalog, const struct address_space *space,
				  uint64_t address)
{
	const struct image *image = address_space_image(space, address);
	const struct module *module =
		catalog_module(catalog, image ? image_module(image) : MODULE_NONE);

	return arch_for_elf(module->elf_machine, module->word_size);
}

/*
 * On a function's first instruction, a walk along the frame pointers skips the caller. The chain
 * of a return probe starts in the caller, so that one is used wherever there is no stack dump.
 */
static int find_stack(struct importer *importer, const struct recorded_event *event,
		      const struct perf_event_attr *attr, const struct sample *sample,
		      const struct thread *thread, struct error *err)
{
	struct unwound *stack = &importer->stack;
	const struct arch *arch =
		arch_of(importer->emitter.catalog, thread->process->space, sample->ip);
	bool is_request = event->memory.role == MEMORY_REQUEST;
	bool is_dumped = arch && sample->stack.left;
	enum return_addresses returns = !event->is_probe ? RETURNS_NONE
					: is_request	 ? RETURNS_BUT_FIRST
							 : RETURNS_ALL;
	struct cursor own_address = cursor_over(&sample->ip, sizeof(sample->ip));

	stack->depth = 0;
	if (is_request && is_dumped)
		return tasks_unwind(thread, arch, attr->sample_regs_user, sample, stack, err);
	if (!is_request && (is_dumped || !event->is_return_probe))
		return 0;
	if (call_chain_locate(thread->process->space, sample->callchain, returns, stack) ||
	    (!stack->depth &&
	     call_chain_locate(thread->process->space, own_address, returns, stack)))
		return error_no_memory(err);
	return 0;
}

static bool read_values(const struct recorded_event *event, struct cursor raw, struct hit *hit)
{
	for (int field = 0; field < MEMORY_FIELDS; field++)
		if (memory_event_has(&event->memory, field) &&
		    !trace_format_read(event->format, event->fields[field], 0, raw,
				       &hit->values[field]))
			return false;
	return true;
}

int perf_events_take(struct perf_events *events, const struct perf_metadata *metadata,
		     const struct kernel_record *record, struct importer *importer,
		     struct error *err)
{
	int index = perf_metadata_attr_of(metadata, record);

	if (catch_up(events, metadata, importer->definitions))
		return error_no_memory(err);
	if (index < 0) {
		events->bad_samples++;
		return 0;
	}

	const struct perf_event_attr *attr = &metadata->attrs.items[index];
	const struct recorded_event *event = &events->by_attr.items[index];
	struct hit hit = { .event = &event->memory, .event_number = index };
	struct sample sample;

	if (event->memory.role == MEMORY_NONE)
		return 0;
	if (!sample_parse(record->body, attr, &sample) || !sample.pid || !sample.tid ||
	    !read_values(event, sample.raw, &hit)) {
		events->bad_samples++;
		return 0;
	}

	silences_see_call(&events->silences, sample.pid);

	int result = importer_add_thread(importer, sample.pid, sample.tid, "", err);

	if (result)
		return result;

	struct thread *thread = tasks_thread(&importer->tasks, sample.tid);

	/* An export gives a vfork child's calls to the process whose heap it uses. */
	if (events->exported && tasks_process(&importer->tasks, sample.pid))
		thread->caller.pid = sample.pid;
	return find_stack(importer, event, attr, &sample, thread, err)
		       ?: importer_hit(importer, sample.tid, &hit, err);
}

static bool has_event(const struct perf_events *events, enum memory_role role, const char *function)
{
	vector_for_each(event, &events->by_attr)
		if (event->memory.role == role &&
		    (!function || strcmp(event->memory.function, function) == 0))
			return true;
	return false;
}

/* An event whose samples carry their period is sampled at every hit, unless it has a frequency. */
static bool is_subsampled(const struct perf_event_attr *attr)
{
	return attr->freq || (attr->sample_period > 1 && !(attr->sample_type & PERF_SAMPLE_PERIOD));
}

static int judge_event(const struct perf_events *events, const struct recorded_event *event,
		       const struct perf_event_attr *attr, struct emitter *emitter,
		       struct error *err)
{
	const struct memory_event *memory = &event->memory;
	bool is_request = memory->role == MEMORY_REQUEST;
	int result = 0;

	if (is_subsampled(attr))
		result = emit_warning(
			emitter, true, err,
			"perf ran with %s %ju, which keeps only a sample of the calls, so the figures are unreliable: record with -c 1",
			attr->freq ? "-F" : "-c", (uintmax_t)attr->sample_period);
	if (result || memory->role == MEMORY_RELEASE ||
	    has_event(events, is_request ? MEMORY_RESULT : MEMORY_REQUEST, memory->function))
		return result;
	return emit_warning(emitter, false, err, "perf recorded no event for the %s of %s",
			    is_request ? "return" : "entry", memory->function);
}

static int warn_of_absent_functions(const struct perf_events *events, struct emitter *emitter,
				    struct error *err)
{
	static const char *const common[] = { "malloc", "calloc", "realloc", "posix_memalign" };
	char absent[64] = "";

	for (size_t i = 0; i < ARRAY_SIZE(common); i++) {
		size_t used = strlen(absent);

		if (!has_event(events, MEMORY_REQUEST, common[i]))
			snprintf(absent + used, sizeof(absent) - used, "%s%s", used ? ", " : "",
				 common[i]);
	}
	if (!absent[0] || events->exported)
		return 0;
	return emit_warning(
		emitter, false, err,
		"perf did not record calls of %s: any that the program made are missing", absent);
}

static int refuse(const struct perf_metadata *metadata, const struct importer *importer,
		  struct error *err)
{
	const char *name = importer->source->name;

	if (!metadata->has_tracing_data && importer->emitter.catalog->run.cut_short)
		return error_explain(err, EBADMSG, "'%s' is cut short before its first sample",
				     name);
	error_explain(err, ENODATA, "'%s' is a perf.data without memory events", name);
	return error_remedy(err, "after 'sudo memprobe install', use perf record -c 1 -e '" QT_GROUP
				 ":" QT_EVENT_PREFIX "*'; or use 'memprobe record'");
}

int perf_events_judge(struct perf_events *events, const struct perf_metadata *metadata,
		      struct importer *importer, struct error *err)
{
	struct emitter *emitter = &importer->emitter;
	bool any = false, follows_command = false;
	int result = catch_up(events, metadata, importer->definitions) ? error_no_memory(err) : 0;

	for (size_t i = 0; !result && i < events->by_attr.count; i++) {
		if (events->by_attr.items[i].memory.role == MEMORY_NONE)
			continue;
		any = true;
		follows_command |= metadata->attrs.items[i].enable_on_exec;
		result = judge_event(events, &events->by_attr.items[i], &metadata->attrs.items[i],
				     emitter, err);
	}
	if (result || !any)
		return result ?: refuse(metadata, importer, err);
	if (!has_event(events, MEMORY_RELEASE, NULL))
		result = emit_warning(
			emitter, true, err,
			"perf recorded no event for free, so freed blocks show as unfreed");
	if (!result && events->bad_samples)
		result = emit_warning(emitter, true, err,
				      "some samples (%s) are damaged or lack their fields",
				      units_count(events->bad_samples).text);
	if (!result && follows_command)
		result = silences_warn(&events->silences, emitter, err);
	return result ?: warn_of_absent_functions(events, emitter, err);
}
