// SPDX-License-Identifier: GPL-2.0-only
#include "store/excerpt.h"

#include "store/recording.h"
#include "util/macros.h"
#include "util/units.h"

struct excerpt {
	struct sink sink;
	const struct catalog *source;
	struct catalog *catalog;
	struct recording_writer *writer;
	/* By index in the source: the index here plus 1, or 0 until the entry is needed. */
	VECTOR(uint32_t) stacks;
	VECTOR(uint32_t) locations;
};

/* Each copy_ function turns an index in the source into one here, and returns 0 or -ENOMEM. */

static int copy_string(struct excerpt *excerpt, uint32_t *index)
{
	return catalog_add_string(excerpt->catalog, catalog_string(excerpt->source, *index), index);
}

static int copy_module(struct excerpt *excerpt, uint32_t *index)
{
	struct module module = *catalog_module(excerpt->source, *index);

	if (copy_string(excerpt, &module.path) || copy_string(excerpt, &module.build_id))
		return -ENOMEM;
	return catalog_add_module(excerpt->catalog, &module, index);
}

static int copy_new_location(struct excerpt *excerpt, uint32_t *index)
{
	struct location location = excerpt->source->locations.items[*index];
	CLEANUP(vector_fini) VECTOR(struct frame) frames = { 0 };

	for (size_t i = 0; i < location.frame_count; i++) {
		struct frame frame = excerpt->source->frames.items[location.first_frame + i];

		if (copy_string(excerpt, &frame.function) || copy_string(excerpt, &frame.file) ||
		    vector_push(&frames, frame))
			return -ENOMEM;
	}
	if (copy_module(excerpt, &location.module))
		return -ENOMEM;
	return catalog_add_location(excerpt->catalog, location.module, location.offset,
				    frames.items, frames.count, index);
}

/* `known` is the entry's place in `stacks` or `locations`. */
static int copy_once(struct excerpt *excerpt, uint32_t *known, uint32_t *index,
		     int (*copy_new)(struct excerpt *, uint32_t *))
{
	if (*known)
		*index = *known - 1;
	else if (copy_new(excerpt, index))
		return -ENOMEM;
	*known = *index + 1;
	return 0;
}

static int copy_new_stack(struct excerpt *excerpt, uint32_t *index)
{
	struct stack stack = catalog_stack(excerpt->source, *index);
	uint32_t locations[STACK_MAX_DEPTH];

	if (vector_resize(&excerpt->locations, excerpt->source->locations.count))
		return -ENOMEM;
	for (size_t i = 0; i < stack.depth; i++) {
		locations[i] = stack.locations[i];
		if (copy_once(excerpt, &excerpt->locations.items[locations[i]], &locations[i],
			      copy_new_location))
			return -ENOMEM;
	}
	stack.locations = locations;
	return catalog_add_stack(excerpt->catalog, &stack, index);
}

static int copy_stack(struct excerpt *excerpt, uint32_t *index)
{
	if (*index >= excerpt->stacks.count && vector_resize(&excerpt->stacks, *index + 1))
		return -ENOMEM;
	return copy_once(excerpt, &excerpt->stacks.items[*index], index, copy_new_stack);
}

/* Every heap is kept, under its old index, so that --heap finds it in every excerpt. */
static int add_heaps(struct excerpt *excerpt)
{
	const struct catalog *source = excerpt->source;

	for (size_t i = excerpt->catalog->heaps.count; i < source->heaps.count; i++) {
		const struct heap *heap = &source->heaps.items[i];
		uint16_t index;

		if (catalog_add_heap(excerpt->catalog, catalog_string(source, heap->name),
				     heap->ranges, &index))
			return -ENOMEM;
	}
	return 0;
}

static int copy_references(struct excerpt *excerpt, struct event *event)
{
	switch (event->kind) {
	case EVENT_ALLOCATION:
		return copy_stack(excerpt, &event->block.stack);
	case EVENT_PROCESS_START:
	case EVENT_PROCESS_EXEC:
	case EVENT_THREAD_NAME:
		return copy_string(excerpt, &event->task.name);
	case EVENT_MAPPING:
		return copy_module(excerpt, &event->mapping.module);
	case EVENT_WARNING:
		return copy_string(excerpt, &event->warning.text);
	default:
		return 0;
	}
}

static int write_event(struct excerpt *excerpt, const struct event *event, struct error *err)
{
	struct sink *sink = recording_writer_sink(excerpt->writer);

	return sink->take(sink, event, err);
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct excerpt *excerpt = container_of(sink, struct excerpt, sink);
	struct event copy = *event;

	if (add_heaps(excerpt) || copy_references(excerpt, &copy))
		return error_no_memory(err);
	return write_event(excerpt, &copy, err);
}

static int tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	struct excerpt *excerpt = container_of(sink, struct excerpt, sink);

	return sink_tick(recording_writer_sink(excerpt->writer), time_ns, err);
}

struct excerpt *excerpt_new(int fd, const char *name, const struct catalog *source)
{
	CLEANUP(excerpt_free) struct excerpt *excerpt = calloc(1, sizeof(*excerpt));

	if (!excerpt)
		return NULL;
	excerpt->sink = (struct sink){ take, tick };
	excerpt->source = source;
	excerpt->catalog = catalog_new();
	excerpt->writer = recording_writer_new(fd, name, excerpt->catalog);
	return excerpt->catalog && excerpt->writer ? TAKE(excerpt) : NULL;
}

void excerpt_free(struct excerpt *excerpt)
{
	if (!excerpt)
		return;
	recording_writer_free(excerpt->writer);
	catalog_free(excerpt->catalog);
	vector_fini(&excerpt->stacks);
	vector_fini(&excerpt->locations);
	free(excerpt);
}

static int warn_of_late_start(struct excerpt *excerpt, struct error *err)
{
	struct event event = { .kind = EVENT_WARNING, .time_ns = excerpt->catalog->run.start_ns };
	char text[256];

	snprintf(
		text, sizeof(text),
		"this recording starts %s into its run: earlier blocks that were still live count towards peak and unfreed, but not as allocations",
		units_duration(event.time_ns - excerpt->source->run.start_ns).text);
	if (catalog_add_string(excerpt->catalog, text, &event.warning.text))
		return error_no_memory(err);
	return write_event(excerpt, &event, err);
}

int excerpt_start(struct excerpt *excerpt, const struct checkpoint *checkpoint, uint64_t start_ns,
		  struct error *err)
{
	const struct run *whole = &excerpt->source->run;
	struct run *run = &excerpt->catalog->run;

	run->mode = whole->mode;
	run->start_ns = start_ns;
	for (size_t i = 0; i < whole->command.count; i++) {
		uint32_t word = whole->command.items[i];

		if (copy_string(excerpt, &word) || vector_push(&run->command, word))
			return error_no_memory(err);
	}

	int result = start_ns > whole->start_ns ? warn_of_late_start(excerpt, err) : 0;

	return result ?: checkpoint_yield(checkpoint, start_ns, &excerpt->sink, err);
}

struct sink *excerpt_sink(struct excerpt *excerpt)
{
	return &excerpt->sink;
}

int excerpt_finish(struct excerpt *excerpt, uint64_t end_ns, struct error *err)
{
	excerpt->catalog->run.end_ns = end_ns;
	excerpt->catalog->run.cut_short = excerpt->source->run.cut_short;
	if (add_heaps(excerpt))
		return error_no_memory(err);
	return recording_writer_finish(excerpt->writer, err);
}
