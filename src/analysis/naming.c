// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/naming.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/frames.h"
#include "analysis/pattern.h"
#include "analysis/runtime.h"
#include "analysis/short_name.h"
#include "analysis/wrappers.h"
#include "util/hash.h"
#include "util/macros.h"
#include "util/text.h"

struct naming {
	const struct replay *replay;
	const struct catalog *catalog;
	struct naming_options options;
	VECTOR(bool) skips_used;
	size_t locations_labelled;
	VECTOR(struct label) labels;
	struct interner texts; /* a function's key is the index of its name here */
	struct interner lines;
	VECTOR(struct function_traits) functions; /* by key */
	VECTOR(struct site_name) sites;
};

static int add_text(struct naming *naming, const char *bytes, const char **text, uint32_t *key)
{
	/* Most texts come again and again, and what is here already is printable. */
	if (!interner_find(&naming->texts, bytes, strlen(bytes), key)) {
		CLEANUP(free) char *printable = text_printable(bytes);

		if (!printable || interner_add(&naming->texts, printable, strlen(printable), key))
			return -ENOMEM;
	}
	*text = interner_get(&naming->texts, *key)->bytes;
	return 0;
}

static int add_label(struct naming *naming, struct label label)
{
	uint32_t line[2];

	if (add_text(naming, label.name, &label.name, &line[0]) ||
	    add_text(naming, label.source, &label.source, &line[1]) ||
	    add_text(naming, label.module, &label.module, &label.keys[GRAIN_MODULE]) ||
	    interner_add(&naming->lines, line, sizeof(line), &label.keys[GRAIN_LINE]) ||
	    vector_resize(&naming->functions, interner_count(&naming->texts)))
		return -ENOMEM;
	label.keys[GRAIN_FUNCTION] = line[0];
	naming->functions.items[line[0]] = (struct function_traits){
		.sounds_like_allocator =
			!label.unnamed && runtime_sounds_like_allocator(label.name),
		.unnamed = label.unnamed,
		.is_main = strcmp(label.name, "main") == 0,
	};
	return vector_push(&naming->labels, label);
}

/* Only a pattern that looks like a path is tried on files: `app` must not skip all of ./app. */
static bool skip_matches(const char *pattern, const struct stack_frame *frame, const char *name)
{
	return pattern_matches(pattern, name) ||
	       (strpbrk(pattern, "(<") && pattern_matches(pattern, frame->function)) ||
	       (strpbrk(pattern, "./") &&
		(pattern_matches(pattern, frame->file) || pattern_matches(pattern, frame->module)));
}

static bool apply_skips(struct naming *naming, const struct stack_frame *frame, const char *name)
{
	bool skipped = false;

	for (size_t i = 0; i < naming->options.skip_count; i++)
		if (skip_matches(naming->options.skip[i], frame, name))
			skipped = naming->skips_used.items[i] = true;
	return skipped;
}

static int label_frame(struct naming *naming, const struct stack_frame *frame)
{
	CLEANUP(free) char *function = short_name(frame->function);
	const char *module = text_file_name(frame->module);
	char address[300], source[300] = "";
	const char *name = *frame->function ? function : address;

	if (!function)
		return -ENOMEM;
	snprintf(address, sizeof(address), "%.255s%s0x%" PRIx64, module, *module ? "+" : "",
		 frame->offset);
	if (*frame->file)
		snprintf(source, sizeof(source), frame->line ? "%.255s:%u" : "%.255s",
			 text_file_name(frame->file), frame->line);

	bool folded = apply_skips(naming, frame, name) ||
		      (!naming->options.no_fold && runtime_owns(frame, function));

	return add_label(naming, (struct label){ name, source, module, .unnamed = !*frame->function,
						 .folded = folded });
}

static int label_new_locations(struct naming *naming)
{
	const struct catalog *catalog = naming->catalog;

	for (; naming->locations_labelled < catalog->locations.count;
	     naming->locations_labelled++) {
		const struct location *location =
			&catalog->locations.items[naming->locations_labelled];

		for (uint32_t nth = 0; nth < location->frame_count; nth++) {
			struct stack_frame frame = frame_at(catalog, location, nth);

			if (label_frame(naming, &frame))
				return -ENOMEM;
		}
	}
	return 0;
}

/* The labels of a stack's frames, from the inside out. */
struct label_walk {
	const struct location *locations;
	struct stack rest;
	uint32_t next;
	uint32_t end; /* of the location that `next` is in */
};

static struct label_walk label_walk_start(const struct naming *naming, uint32_t site)
{
	return (struct label_walk){ .locations = naming->catalog->locations.items,
				    .rest = catalog_stack(naming->catalog, site) };
}

/* 0 past the outermost frame. */
static uint32_t label_walk_next(struct label_walk *walk)
{
	if (walk->next == walk->end) {
		if (!walk->rest.depth)
			return 0;

		const struct location *location = &walk->locations[*walk->rest.locations++];

		walk->rest.depth--;
		walk->next = LABEL_FIRST_FRAME + location->first_frame;
		walk->end = walk->next + location->frame_count;
	}
	return walk->next++;
}

/* Steps a new walk past the allocator function, and returns its label. A page fault has none. */
static uint32_t pass_allocator(const struct naming *naming, struct label_walk *walk)
{
	if (naming->options.no_fold || naming->catalog->run.mode == MODE_GROWTH ||
	    !label_walk_next(walk))
		return 0;
	walk->next = walk->end;
	return walk->end - 1;
}

static void follow_chain(const struct naming *naming, uint32_t site, struct call_chain *chain)
{
	struct label_walk walk = label_walk_start(naming, site);

	pass_allocator(naming, &walk);
	for (uint32_t at; chain->depth < CALL_CHAIN_DEPTH && (at = label_walk_next(&walk));) {
		const struct label *label = naming_label(naming, at);
		uint32_t function = label->keys[GRAIN_FUNCTION];

		if (!label->folded &&
		    (!chain->depth || chain->functions[chain->depth - 1] != function))
			chain->functions[chain->depth++] = function;
	}
}

static int find_wrappers(struct naming *naming)
{
	CLEANUP(vector_fini) VECTOR(struct call_chain) chains = { 0 };

	for (uint32_t site = 0; site < replay_site_count(naming->replay); site++) {
		struct totals totals = replay_site(naming->replay, site).totals;
		struct call_chain chain = { .allocations =
						    totals.allocations ?: totals.unfreed_blocks };

		if (!chain.allocations)
			continue;
		follow_chain(naming, site, &chain);
		if (vector_push(&chains, chain))
			return -ENOMEM;
	}
	return wrappers_find(chains.items, chains.count, naming->functions.items,
			     naming->functions.count);
}

/*
 * Steps a new walk past the frame that names the site: the first that is neither folded nor a
 * wrapper; failing that, the last wrapper. Where nothing is the user's, the runtime's own frames
 * are all there is to show, and `in_runtime` says so.
 */
static struct site_name find_site(const struct naming *naming, struct label_walk *walk,
				  bool *in_runtime)
{
	uint32_t allocator = pass_allocator(naming, walk);
	struct label_walk ahead = *walk;
	struct site_name site = { 0 };

	for (uint32_t callee = 0, at; (at = label_walk_next(&ahead)); callee = at) {
		const struct label *label = naming_label(naming, at);

		if (label->folded)
			continue;
		/* Which function first touches a page is chance, and must not divide a site. */
		site = (struct site_name){ at,
					   naming->catalog->run.mode == MODE_GROWTH ? 0 : callee };
		*walk = ahead;
		if (!naming->functions.items[label->keys[GRAIN_FUNCTION]].wrapper)
			break;
	}
	*in_runtime = !site.label;
	if (*in_runtime)
		site.label = label_walk_next(walk) ?: allocator;
	return site;
}

/* In the catalog's order the stacks come from the cache, which in order of rank they do not. */
static int name_sites(struct naming *naming)
{
	if (vector_resize(&naming->sites, replay_site_count(naming->replay)))
		return -ENOMEM;
	for (uint32_t site = 0; site < naming->sites.count; site++) {
		struct label_walk walk = label_walk_start(naming, site);
		bool in_runtime;

		naming->sites.items[site] = find_site(naming, &walk, &in_runtime);
	}
	return 0;
}

int naming_update(struct naming *naming)
{
	if (label_new_locations(naming) || (!naming->options.no_fold && find_wrappers(naming)))
		return -ENOMEM;
	return name_sites(naming);
}

struct naming *naming_new(const struct replay *replay, const struct naming_options *options)
{
	CLEANUP(naming_free) struct naming *naming = calloc(1, sizeof(*naming));

	if (!naming)
		return NULL;
	naming->replay = replay;
	naming->catalog = replay_catalog(replay);
	if (options)
		naming->options = *options;
	if (vector_resize(&naming->skips_used, naming->options.skip_count) ||
	    add_label(naming, (struct label){ .name = "[no stack]", "", "" }) ||
	    add_label(naming, (struct label){ .name = "[stack truncated]", "", "" }) ||
	    naming_update(naming))
		return NULL;
	return TAKE(naming);
}

void naming_free(struct naming *naming)
{
	if (!naming)
		return;
	vector_fini(&naming->skips_used);
	vector_fini(&naming->labels);
	vector_fini(&naming->functions);
	vector_fini(&naming->sites);
	interner_fini(&naming->texts);
	interner_fini(&naming->lines);
	free(naming);
}

bool naming_skip_matched(const struct naming *naming, size_t nth)
{
	return naming->skips_used.items[nth];
}

const struct label *naming_label(const struct naming *naming, uint32_t label)
{
	return &naming->labels.items[label];
}

struct site_name naming_site(const struct naming *naming, uint32_t site)
{
	return naming->sites.items[site];
}

/* Outside a Rust program's own main is one of the compiler's making, which starts the runtime. */
static bool is_generated_main(const struct naming *naming, uint32_t label, uint32_t callee)
{
	return !naming->options.no_fold && strcmp(naming_label(naming, label)->name, "main") == 0 &&
	       text_starts_with(naming_label(naming, callee)->name, "std::rt::");
}

int naming_path(const struct naming *naming, uint32_t site, struct path *path)
{
	struct label_walk walk = label_walk_start(naming, site);
	bool in_runtime;
	struct site_name name = find_site(naming, &walk, &in_runtime);
	uint32_t callee_of_outermost = 0;

	path->via = name.via;
	path->labels.count = 0;
	if (vector_push(&path->labels, name.label))
		return -ENOMEM;
	for (uint32_t callee = name.label, at; (at = label_walk_next(&walk)); callee = at) {
		if (!in_runtime && naming_label(naming, at)->folded)
			continue;
		if (vector_push(&path->labels, at))
			return -ENOMEM;
		callee_of_outermost = callee;
	}
	path->labels.count -= is_generated_main(naming, path->labels.items[path->labels.count - 1],
						callee_of_outermost);
	if (walk.rest.truncated && name.label != LABEL_NO_STACK)
		return vector_push(&path->labels, LABEL_TRUNCATED);
	return 0;
}

int naming_site_key(const struct naming *naming, uint32_t site, bool with_caller, uint64_t *key)
{
	CLEANUP(vector_fini) struct path path = { 0 };

	if (naming_path(naming, site, &path))
		return -ENOMEM;

	const uint32_t *labels = path.labels.items;

	*key = hash_pair(naming_label(naming, labels[0])->keys[GRAIN_LINE],
			 naming_label(naming, labels[with_caller && path.labels.count > 1])
				 ->keys[GRAIN_LINE]);
	return 0;
}
