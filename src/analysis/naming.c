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
	size_t locations_labelled;
	VECTOR(struct label) labels;
	struct interner texts; /* a function's key is the index of its name here */
	struct interner lines;
	VECTOR(struct function_traits) functions; /* by key */
};

static int add_text(struct naming *naming, const char *bytes, const char **text, uint32_t *key)
{
	CLEANUP(free) char *printable = text_printable(bytes);

	if (!printable || interner_add(&naming->texts, printable, strlen(printable), key))
		return -ENOMEM;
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
static bool is_skipped(const struct naming *naming, const struct stack_frame *frame,
		       const char *name)
{
	for (size_t i = 0; i < naming->options.skip_count; i++) {
		const char *pattern = naming->options.skip[i];

		if (pattern_matches(pattern, name) ||
		    (strpbrk(pattern, "(<") && pattern_matches(pattern, frame->function)) ||
		    (strpbrk(pattern, "./") && (pattern_matches(pattern, frame->file) ||
						pattern_matches(pattern, frame->module))))
			return true;
	}
	return false;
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

	bool folded = is_skipped(naming, frame, name) ||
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

/* How many frames belong to the allocator function. A page fault's stack has none. */
static size_t allocator_frames(const struct naming *naming, const struct stack *stack)
{
	if (naming->options.no_fold || naming->catalog->run.mode == MODE_GROWTH || !stack->depth)
		return 0;
	return naming->catalog->locations.items[stack->locations[0]].frame_count;
}

static int expand(const struct naming *naming, const struct stack *stack, struct path *path)
{
	path->labels.count = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		const struct location *location =
			&naming->catalog->locations.items[stack->locations[i]];

		for (uint32_t nth = 0; nth < location->frame_count; nth++)
			if (vector_push(&path->labels,
					LABEL_FIRST_FRAME + location->first_frame + nth))
				return -ENOMEM;
	}
	return 0;
}

static int chain_of(const struct naming *naming, uint32_t site, struct path *scratch,
		    struct call_chain *chain)
{
	struct stack stack = catalog_stack(naming->catalog, site);

	if (expand(naming, &stack, scratch))
		return -ENOMEM;
	for (size_t i = allocator_frames(naming, &stack);
	     i < scratch->labels.count && chain->depth < CALL_CHAIN_DEPTH; i++) {
		const struct label *label = naming_label(naming, scratch->labels.items[i]);
		uint32_t function = label->keys[GRAIN_FUNCTION];

		if (!label->folded &&
		    (!chain->depth || chain->functions[chain->depth - 1] != function))
			chain->functions[chain->depth++] = function;
	}
	return 0;
}

static int find_wrappers(struct naming *naming)
{
	CLEANUP(vector_fini) VECTOR(struct call_chain) chains = { 0 };
	CLEANUP(vector_fini) struct path scratch = { 0 };

	for (uint32_t site = 0; site < replay_site_count(naming->replay); site++) {
		struct totals totals = replay_site(naming->replay, site).totals;
		struct call_chain chain = { .allocations =
						    totals.allocations ?: totals.unfreed_blocks };

		if (chain.allocations &&
		    (chain_of(naming, site, &scratch, &chain) || vector_push(&chains, chain)))
			return -ENOMEM;
	}
	return wrappers_find(chains.items, chains.count, naming->functions.items,
			     naming->functions.count);
}

int naming_update(struct naming *naming)
{
	return label_new_locations(naming) ?: naming->options.no_fold ? 0 : find_wrappers(naming);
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
	if (add_label(naming, (struct label){ .name = "[no stack]", "", "" }) ||
	    add_label(naming, (struct label){ .name = "[stack truncated]", "", "" }) ||
	    naming_update(naming))
		return NULL;
	return TAKE(naming);
}

void naming_free(struct naming *naming)
{
	if (!naming)
		return;
	vector_fini(&naming->labels);
	vector_fini(&naming->functions);
	interner_fini(&naming->texts);
	interner_fini(&naming->lines);
	free(naming);
}

const struct label *naming_label(const struct naming *naming, uint32_t label)
{
	return &naming->labels.items[label];
}

/* The first frame that is neither folded nor a wrapper; failing that, the last wrapper; or `end`.
 */
static size_t find_site_frame(const struct naming *naming, const uint32_t *labels, size_t start,
			      size_t end)
{
	size_t found = end;

	for (size_t i = start; i < end; i++) {
		const struct label *label = naming_label(naming, labels[i]);

		if (label->folded)
			continue;
		found = i;
		if (!naming->functions.items[label->keys[GRAIN_FUNCTION]].wrapper)
			break;
	}
	return found;
}

/* Under a Rust program's own main there is one of the compiler's making, which starts the runtime.
 */
static size_t without_generated_main(const struct naming *naming, const uint32_t *labels,
				     size_t count)
{
	for (size_t i = count - 1; i > 0 && !naming->options.no_fold; i--) {
		const struct label *label = naming_label(naming, labels[i]);

		if (!label->folded)
			return strcmp(label->name, "main") == 0 &&
					       text_starts_with(
						       naming_label(naming, labels[i - 1])->name,
						       "std::rt::")
				       ? i
				       : count;
	}
	return count;
}

static void fold(const struct naming *naming, struct path *path, size_t allocator_end)
{
	uint32_t *labels = path->labels.items;
	size_t count = path->labels.count;
	size_t first = find_site_frame(naming, labels, allocator_end, count);
	/* Where nothing is the user's, the runtime's own frames are all there is to show. */
	bool keep_all = first == count;

	if (keep_all)
		first = MIN(allocator_end, count - 1);
	count = MAX(without_generated_main(naming, labels, count), first + 1);
	/* Which runtime function first touches a page is chance, and must not divide a site. */
	if (first > allocator_end && naming->catalog->run.mode != MODE_GROWTH)
		path->via = labels[first - 1];
	path->labels.count = 0;
	for (size_t i = first; i < count; i++)
		if (keep_all || !naming_label(naming, labels[i])->folded)
			labels[path->labels.count++] = labels[i];
}

int naming_path(const struct naming *naming, uint32_t site, struct path *path)
{
	struct stack stack = catalog_stack(naming->catalog, site);

	path->via = 0;
	if (expand(naming, &stack, path))
		return -ENOMEM;
	if (!stack.depth)
		return vector_push(&path->labels, LABEL_NO_STACK);
	fold(naming, path, allocator_frames(naming, &stack));
	return stack.truncated ? vector_push(&path->labels, LABEL_TRUNCATED) : 0;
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
