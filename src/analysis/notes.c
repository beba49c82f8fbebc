// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/notes.h"

#include <stdarg.h>
#include <string.h>

#include "analysis/frames.h"
#include "analysis/pattern.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

enum {
	PYTHON_POOLED_SIZE = 512,
	PYTHON_CONSTRUCTOR_DEPTH = 6,
};

void notes_fini(struct notes *notes)
{
	vector_for_each(line, &notes->lines)
		free(*line);
	vector_fini(&notes->lines);
}

int notes_add(struct notes *notes, const char *format, ...)
{
	va_list args;
	char *line;

	if (vector_reserve(&notes->lines, notes->lines.count + 1))
		return -ENOMEM;
	va_start(args, format);

	int length = vasprintf(&line, format, args);

	va_end(args);
	return length < 0 ? -ENOMEM : vector_push(&notes->lines, line);
}

#define add_if(notes, wanted, ...) ((wanted) ? notes_add(notes, __VA_ARGS__) : 0)

static const char *heap_name(const struct catalog *catalog, size_t heap)
{
	return catalog_string(catalog, catalog->heaps.items[heap].name);
}

static bool has_any_allocation(const struct replay *replay)
{
	for (size_t heap = 0; heap < HEAP_MAX_COUNT; heap++)
		if (replay_overview(replay)->heap_allocations[heap])
			return true;
	return false;
}

static const char *why_empty(const struct replay *replay)
{
	const struct replay_filter *filter = replay_filter(replay);

	if (filter->pid || filter->from_ns || filter->to_ns)
		return "none passes --pid, --from and --to";
	if (!replay_is_complete(replay))
		return "the recording is incomplete";
	if (replay_catalog(replay)->run.mode == MODE_GROWTH)
		return has_any_allocation(replay)
			       ? "growth mode probes no allocator"
			       : "the program touched no new memory while it was recorded";
	return "the program made none while it was recorded, or it uses an allocator that was not probed (see --probes, --symbols and --mmap in 'memprobe record --help')";
}

int notes_add_warnings(struct notes *notes, const struct replay *replay)
{
	const struct catalog *catalog = replay_catalog(replay);
	const struct quality *quality = &replay_overview(replay)->quality;
	struct totals totals = replay_totals(replay);
	int failed = 0;

	failed |= add_if(
		notes, quality->lost_events,
		"events were lost (%s), so the figures are unreliable: allocations are missing, and freed blocks may show as unfreed",
		units_count(quality->lost_events).text);
	failed |= add_if(
		notes, catalog->run.cut_short,
		"the recording is cut short: the figures cover only its start, and what was live then shows as unfreed");
	vector_for_each(text, &quality->warnings)
		failed |= notes_add(notes, "%s", catalog_string(catalog, *text));
	failed |= add_if(
		notes, quality->unmatched_frees,
		"some releases (%s) were of blocks never seen allocated: an allocating function was not probed, or the program freed a block twice",
		units_count(quality->unmatched_frees).text);
	failed |= add_if(
		notes, quality->missed_frees,
		"some blocks (%s) were still live when their address was handed out again: their release was not seen, and they count as neither freed nor unfreed",
		units_count(quality->missed_frees).text);
	failed |= add_if(notes, !totals.allocations && !totals.peak_bytes,
			 "no allocations in the %s heap: %s", replay_heap_name(replay),
			 why_empty(replay));
	return failed;
}

static bool makes_python_objects(const char *function)
{
	static const char *const constructors[] = {
		"PyObject_Malloc$", "PyObject_New$", "PyObject_GC_New", "PyType_GenericAlloc$",
		"^PyUnicode_New$",  "^PyTuple_New$", "^PyLong_From",	"^PyBytes_From",
	};

	for (size_t i = 0; i < ARRAY_SIZE(constructors); i++)
		if (pattern_matches(constructors[i], function))
			return true;
	return false;
}

static bool is_python(const char *module_path)
{
	const char *name = text_file_name(module_path);

	return text_starts_with(name, "python") || text_starts_with(name, "libpython");
}

static bool maps_python(const struct catalog *catalog)
{
	for (size_t i = 0; i < interner_count(&catalog->modules); i++)
		if (is_python(catalog_string(catalog, catalog_module(catalog, i)->path)))
			return true;
	return false;
}

/*
 * A recording holds no environment, but Python's pools give themselves away: with them on, no
 * small block ever comes from malloc to a function that makes objects.
 */
static bool python_pools_hide_objects(const struct replay *replay)
{
	bool allocates = false;

	for (uint32_t site = 0; site < replay_site_count(replay); site++) {
		struct frame_walk walk = frame_walk_start(replay_catalog(replay), site);
		struct totals totals = replay_site(replay, site).totals;
		struct stack_frame frame;

		for (int depth = 0; totals.allocations && depth < PYTHON_CONSTRUCTOR_DEPTH &&
				    frame_walk_next(&walk, &frame);
		     depth++) {
			if (!is_python(frame.module))
				continue;
			allocates = true;
			if (totals.bytes / totals.allocations < PYTHON_POOLED_SIZE / 8 &&
			    makes_python_objects(frame.function))
				return false;
		}
	}
	return allocates;
}

int notes_add_hints(struct notes *notes, const struct replay *replay)
{
	const struct catalog *catalog = replay_catalog(replay);
	const struct overview *overview = replay_overview(replay);
	const char *shown = replay_heap_name(replay);
	uint64_t age_ns = replay_filter(replay)->older_than_ns;
	int failed = 0;

	for (size_t heap = 0; heap < catalog->heaps.count; heap++) {
		const char *name = heap_name(catalog, heap);

		failed |=
			add_if(notes, overview->heap_allocations[heap] && strcmp(name, shown) != 0,
			       "the %s heap is counted apart (allocations: %s): see --heap %s",
			       name, units_count(overview->heap_allocations[heap]).text, name);
	}
	failed |= add_if(
		notes,
		catalog->run.mode == MODE_EXACT &&
			!strcmp(shown, heap_name(catalog, HEAP_MALLOC)) && maps_python(catalog) &&
			python_pools_hide_objects(replay),
		"Python keeps small objects (up to %d bytes) in its own pools, where they are not seen: record with PYTHONMALLOC=malloc in its environment",
		PYTHON_POOLED_SIZE);
	failed |= add_if(
		notes, age_ns > replay_elapsed_ns(replay) && !replay_totals(replay).unfreed_blocks,
		"no block can be as old as --older-than asks: the recording lasts %s",
		units_duration(replay_elapsed_ns(replay)).text);
	return failed;
}
