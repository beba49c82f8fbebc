// SPDX-License-Identifier: GPL-2.0-only
/*
 * The bulk of the HTML report. Sites that read the same once folded become one stack, and stacks
 * are sorted so that each repeats the start of the one before. What is too large to send or to draw
 * is made again more coarsely; no figure is ever dropped.
 */
#include <inttypes.h>
#include <resolv.h>
#include <string.h>
#include <zlib.h>

#include "output/html.h"
#include "output/json_values.h"
#include "util/units.h"

#define LARGEST_PLAIN_BYTES (512 * KIB)
#define PAGE_BYTES (100 * KIB) /* enough for the rest of the file */
#define FIRST_MINOR_SHARE 1e-6

enum {
	MAX_FRAMES = 16 << 20,
	MAX_COHORTS = 800000,
	FEWEST_SLICES = 32,
	MINOR_LABEL = 0, /* stands for the callers left out of a minor stack */
};

struct detail {
	const struct findings *findings;
	const struct slices *slices;
	double minor_share; /* a stack is minor if it has less than this of every figure */
	FILE *out;

	VECTOR(uint32_t) labels; /* the naming's, by our number less one */
	struct hash_table label_numbers; /* by line */
	struct interner stacks; /* our labels outermost first, then the via label plus one */
	size_t frame_count;
	VECTOR(uint32_t) order; /* of the stacks */
	VECTOR(uint32_t) stack_of_site;
	struct hash_table cohorts; /* by a stack's place in the order */
};

static void cleanup_detail_fini(struct detail *detail)
{
	vector_fini(&detail->labels);
	hash_table_fini(&detail->label_numbers);
	interner_fini(&detail->stacks);
	vector_fini(&detail->order);
	vector_fini(&detail->stack_of_site);
	hash_table_fini(&detail->cohorts);
}

/* Returns 0 without memory. */
static uint32_t label_number(struct detail *detail, uint32_t label)
{
	uint32_t key = naming_label(detail->findings->naming, label)->keys[GRAIN_LINE];
	uint32_t *number = hash_table_insert(&detail->label_numbers, key, NULL);

	if (number && !*number && vector_push(&detail->labels, label) == 0)
		*number = detail->labels.count;
	return number ? *number : 0;
}

static bool is_minor(const struct detail *detail, const struct totals *totals)
{
	struct totals all = replay_totals(detail->findings->replay);

	for (enum figure figure = 0; figure < FIGURE_KINDS; figure++)
		if (totals_figure(totals, figure) >
		    detail->minor_share * totals_figure(&all, figure))
			return false;
	return detail->minor_share > 0;
}

static int add_site(struct detail *detail, uint32_t site, struct path *path, struct path *coded)
{
	struct totals totals = replay_site(detail->findings->replay, site).totals;

	if (naming_path(detail->findings->naming, site, path) ||
	    vector_resize(&coded->labels, path->labels.count + 1))
		return -ENOMEM;

	bool shorten = path->labels.count > 2 && is_minor(detail, &totals);
	uint32_t *numbers = coded->labels.items;
	size_t count = 0, known = interner_count(&detail->stacks);

	if (shorten)
		numbers[count++] = MINOR_LABEL;
	for (size_t i = shorten ? 2 : path->labels.count; i--;)
		if (!(numbers[count++] = label_number(detail, path->labels.items[i])))
			return -ENOMEM;
	numbers[count++] = path->via ? label_number(detail, path->via) + 1 : 0;
	if (interner_add(&detail->stacks, numbers, count * sizeof(*numbers),
			 &detail->stack_of_site.items[site]))
		return -ENOMEM;
	if (interner_count(&detail->stacks) > known)
		detail->frame_count += count;
	return 0;
}

static size_t depth_of(const struct interned *stack)
{
	return stack->size / sizeof(uint32_t) - 1;
}

static size_t shared_frames(const struct interned *a, const struct interned *b)
{
	const uint32_t *left = a->bytes, *right = b->bytes;
	size_t shared = 0, most = MIN(depth_of(a), depth_of(b));

	while (shared < most && left[shared] == right[shared])
		shared++;
	return shared;
}

static int compare_stacks(const void *left, const void *right, void *stacks)
{
	const struct interned *a = interner_get(stacks, *(const uint32_t *)left);
	const struct interned *b = interner_get(stacks, *(const uint32_t *)right);

	return memcmp(a->bytes, b->bytes, MIN(a->size, b->size)) ?: COMPARE(a->size, b->size);
}

static int gather_stacks(struct detail *detail)
{
	CLEANUP(vector_fini) struct path path = { 0 };
	CLEANUP(vector_fini) struct path coded = { 0 };

	if (vector_resize(&detail->stack_of_site, replay_site_count(detail->findings->replay)))
		return -ENOMEM;
	hash_table_for_each(const struct cohort, cohort, &detail->slices->cohorts[COHORTS_BY_STACK])
		detail->stack_of_site.items[cohort->subject] = true;
	for (uint32_t site = 0; site < detail->stack_of_site.count; site++)
		if (detail->stack_of_site.items[site] && add_site(detail, site, &path, &coded))
			return -ENOMEM;
	if (vector_resize(&detail->order, interner_count(&detail->stacks)))
		return -ENOMEM;
	for (size_t i = 0; i < detail->order.count; i++)
		detail->order.items[i] = i;
	if (detail->order.count)
		qsort_r(detail->order.items, detail->order.count, sizeof(uint32_t), compare_stacks,
			&detail->stacks);
	return 0;
}

static int gather_cohorts(struct detail *detail)
{
	CLEANUP(vector_fini) VECTOR(uint32_t) places = { 0 };

	if (vector_resize(&places, detail->order.count))
		return -ENOMEM;
	for (size_t i = 0; i < detail->order.count; i++)
		places.items[detail->order.items[i]] = i;
	hash_table_for_each(const struct cohort, cohort,
			    &detail->slices->cohorts[COHORTS_BY_STACK]) {
		struct cohort merged = *cohort;

		merged.subject = places.items[detail->stack_of_site.items[cohort->subject]];
		if (cohorts_add(&detail->cohorts, &merged))
			return -ENOMEM;
	}
	return 0;
}

static int write_labels(const struct detail *detail)
{
	fputs("\"labels\":[[\"[callers of minor stacks]\",\"\",\"\",1]", detail->out);
	vector_for_each(index, &detail->labels) {
		const struct label *label = naming_label(detail->findings->naming, *index);

		fputc(',', detail->out);
		if (json_write_embeddable(detail->out,
					  json_pack("[sssi]", label->name, label->source,
						    label->module,
						    label->unnamed || *index < LABEL_FIRST_FRAME)))
			return -ENOMEM;
	}
	fputs("],", detail->out);
	return 0;
}

/* Long lists of numbers go straight out: as JSON values they would take ten times the memory. */
static void write_stacks(const struct detail *detail)
{
	const struct interned *previous = NULL;

	fputs("\"stacks\":[", detail->out);
	vector_for_each(index, &detail->order) {
		const struct interned *stack = interner_get(&detail->stacks, *index);
		const uint32_t *numbers = stack->bytes;
		size_t depth = depth_of(stack),
		       shared = previous ? shared_frames(previous, stack) : 0;

		fprintf(detail->out, "%s%u,%zu,%zu", previous ? "," : "", numbers[depth], shared,
			depth - shared);
		for (size_t i = shared; i < depth; i++)
			fprintf(detail->out, ",%u", numbers[i]);
		previous = stack;
	}
	fputs("],", detail->out);
}

static int compare_cohorts(const void *left, const void *right)
{
	const struct cohort *a = *(const struct cohort *const *)left;
	const struct cohort *b = *(const struct cohort *const *)right;

	return COMPARE(hash_table_key(a), hash_table_key(b));
}

static int write_cohorts(FILE *out, const struct hash_table *cohorts, const char *ending)
{
	CLEANUP(vector_fini) VECTOR(const struct cohort *) sorted = { 0 };
	uint32_t subject = 0;

	hash_table_for_each(const struct cohort, cohort, cohorts)
		if (vector_push(&sorted, cohort))
			return -ENOMEM;
	vector_sort(&sorted, compare_cohorts);
	fputc('[', out);
	for (size_t i = 0; i < sorted.count; i++) {
		struct cohort cohort = *sorted.items[i];

		/* Mostly 0 this way, which packs well. */
		cohort.sums[SUM_NET] -= cohort.sums[SUM_KEPT_BYTES];
		fprintf(out, "%s%u,%u,%u", i ? "," : "", cohort.subject - subject, cohort.first,
			cohort.last - cohort.first);
		for (size_t sum = 0; sum < COHORT_SUMS; sum++)
			fprintf(out, ",%" PRId64, (int64_t)cohort.sums[sum]);
		subject = cohort.subject;
	}
	fprintf(out, "]%s", ending);
	return 0;
}

static int write_json(const struct detail *detail)
{
	const struct slices *slices = detail->slices;
	FILE *out = detail->out;

	fprintf(out, "{\"minor_share\":%g,\"slice_ns\":%" PRIu64 ",\"slices\":[",
		detail->minor_share, UINT64_C(1) << slices->width_log2);
	for (size_t i = 0; i < slices->count; i++)
		fprintf(out, "%s[%" PRIu64 ",%" PRIu64 "]", i ? "," : "",
			slices->items[i].highest_bytes, slices->items[i].highest_ns);
	fputs("],", out);
	if (write_labels(detail))
		return -ENOMEM;
	write_stacks(detail);
	fputs("\"cohorts\":[", out);
	return write_cohorts(out, &detail->cohorts, ",")
		       ?: write_cohorts(out, &slices->cohorts[COHORTS_BY_SIZE], ",")
				  ?: write_cohorts(out, &slices->cohorts[COHORTS_BY_LIFETIME], "]}");
}

static int write_packed(FILE *out, const char *json, size_t size, uint64_t room)
{
	uLongf packed_size = compressBound(size);
	CLEANUP(free) uint8_t *packed = malloc(packed_size);

	if (!packed || compress(packed, &packed_size, (const uint8_t *)json, size) != Z_OK)
		return -ENOMEM;

	size_t text_size = (packed_size + 2) / 3 * 4 + 1;

	if (text_size > room)
		return -EFBIG;

	CLEANUP(free) char *text = malloc(text_size);

	if (!text || b64_ntop(packed, packed_size, text, text_size) < 0)
		return -ENOMEM;
	fprintf(out, "\"%s\"", text);
	return 0;
}

/* Writes nothing and returns -EFBIG if it would be too much to send or to draw. */
static int attempt(struct export_job *job, const struct slices *slices, double minor_share)
{
	CLEANUP(detail_fini)
	struct detail detail = { job->findings, slices, minor_share,
				 .label_numbers = HASH_TABLE_OF(uint32_t),
				 .cohorts = HASH_TABLE_OF(struct cohort) };
	CLEANUP(free) char *json = NULL;
	bool must_fit = minor_share < 1;
	uint64_t room = must_fit ? job->html_bytes - MIN(PAGE_BYTES, job->html_bytes) : UINT64_MAX;
	size_t size;

	if (gather_stacks(&detail) || gather_cohorts(&detail))
		return -ENOMEM;
	if (must_fit && (detail.cohorts.count > MAX_COHORTS || detail.frame_count > MAX_FRAMES))
		return -EFBIG;
	detail.out = open_memstream(&json, &size);
	if (!detail.out)
		return -ENOMEM;

	int failed = write_json(&detail);

	if (fclose(detail.out) || failed)
		return -ENOMEM;
	if (size > MIN(room, LARGEST_PLAIN_BYTES))
		return write_packed(job->out, json, size, room);
	fputs(json, job->out);
	return 0;
}

int html_write_detail(struct export_job *job, struct slices *slices)
{
	for (double minor_share = 0;;) {
		int result = attempt(job, slices, minor_share);

		if (result == 0 && minor_share)
			return notes_add(
				&job->remarks,
				minor_share < 1
					? "to keep the report small, minor stacks are cut to two frames; a larger --max-size keeps more"
					: "every stack is cut to two frames, and the report may still be larger than --max-size");
		if (result != -EFBIG)
			return result;
		if (slices->count < 2 * FEWEST_SLICES)
			minor_share = minor_share ? MIN(8 * minor_share, 1) : FIRST_MINOR_SHARE;
		else if (slices_halve(slices))
			return -ENOMEM;
	}
}
