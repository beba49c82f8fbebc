// SPDX-License-Identifier: GPL-2.0-only
#include "scene.h"

#include <check.h>
#include <string.h>
#include <xxhash.h>

#include "util/macros.h"

/* Check's own assertions write to a pipe even when they pass, which is too slow for each event. */
#define MUST(call)                                        \
	do {                                              \
		if (call)                                 \
			ck_abort_msg("%s failed", #call); \
	} while (0)

void scene_init(struct scene *scene, const struct findings_options *options)
{
	struct error err;

	*scene = (struct scene){ .time_ns = SCENE_START_NS, .next_address = 0x1000 };
	MUST(findings_init(&scene->findings, options ?: &(struct findings_options){ 0 }, &err));
	scene->findings.catalog->run.start_ns = SCENE_START_NS;
	scene_start(scene, SCENE_PID, PROCESS_LAUNCHED);
}

void scene_fini(struct scene *scene)
{
	findings_fini(&scene->findings);
}

static uint32_t location_of(struct catalog *catalog, char *text)
{
	uint64_t offset = XXH3_64bits(text, strlen(text)) % 0x10000;
	struct module module = { 0 };
	struct frame frame = { .line = 7 };
	uint32_t module_index, index;

	MUST(catalog_add_string(catalog, strsep(&text, ";"), &frame.function));
	MUST(catalog_add_string(catalog, strsep(&text, ";"), &frame.file));
	MUST(catalog_add_string(catalog, text ?: "/opt/app", &module.path));
	MUST(catalog_add_module(catalog, &module, &module_index));
	for (index = 0; index < catalog->locations.count; index++)
		if (catalog->locations.items[index].offset == offset)
			return index;
	MUST(catalog_add_location(catalog, module_index, offset, &frame, 1, &index));
	return index;
}

uint32_t scene_stack(struct scene *scene, const char *frames)
{
	CLEANUP(free) char *copy = strdup(frames);
	uint32_t locations[32], index;
	struct stack stack = { .locations = locations };

	for (char *rest = copy; rest && stack.depth < ARRAY_SIZE(locations);)
		locations[stack.depth++] = location_of(scene->findings.catalog, strsep(&rest, "|"));
	MUST(catalog_add_stack(scene->findings.catalog, &stack, &index));
	return index;
}

void scene_send(struct scene *scene, struct event event)
{
	struct sink *sink = replay_sink(scene->findings.replay);
	struct error err;

	event.pid = scene->pid;
	event.tid = scene->tid;
	event.time_ns = scene->time_ns;
	MUST(sink->take(sink, &event, &err));
}

void scene_start(struct scene *scene, uint32_t pid, enum process_origin origin)
{
	struct event event = { EVENT_PROCESS_START,
			       .task = { .parent_pid = scene->pid, .origin = origin } };

	scene->pid = scene->tid = pid;
	scene_send(scene, event);
}

static void send_block(struct scene *scene, enum event_kind kind, uint64_t address, uint32_t stack,
		       uint64_t size, uint16_t flags)
{
	scene_send(scene, (struct event){ kind, .block = { .address = address,
							   .size = size,
							   .stack = stack,
							   .heap = scene->heap,
							   .flags = flags } });
}

uint64_t scene_allocate(struct scene *scene, uint32_t stack, uint64_t size)
{
	send_block(scene, EVENT_ALLOCATION, ++scene->next_address, stack, size, 0);
	return scene->next_address;
}

uint64_t scene_resize(struct scene *scene, uint64_t address, uint32_t stack, uint64_t size)
{
	send_block(scene, EVENT_RELEASE, address, STACK_NONE, 0, BLOCK_RESIZED);
	send_block(scene, EVENT_ALLOCATION, ++scene->next_address, stack, size, BLOCK_RESIZED);
	return scene->next_address;
}

void scene_release(struct scene *scene, uint64_t address)
{
	send_block(scene, EVENT_RELEASE, address, STACK_NONE, 0, 0);
}

void scene_finish(struct scene *scene)
{
	struct error err;

	scene->findings.catalog->run.end_ns = scene->time_ns;
	MUST(replay_finish(scene->findings.replay, &err));
	MUST(findings_conclude(&scene->findings, FIGURE_PEAK, &err));
}

const char *scene_path(const struct scene *scene, uint32_t stack)
{
	const struct naming *naming = scene->findings.naming;
	CLEANUP(vector_fini) struct path path = { 0 };
	static char text[1024];
	size_t used = 0;

	MUST(naming_path(naming, stack, &path));
	vector_for_each(label, &path.labels)
		used += snprintf(text + used, sizeof(text) - used, "%s%s", used ? "|" : "",
				 naming_label(naming, *label)->name);
	if (path.via)
		snprintf(text + used, sizeof(text) - used, " via %s",
			 naming_label(naming, path.via)->name);
	return text;
}
