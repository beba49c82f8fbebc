// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sites are written one at a time, a line each, and each distinct frame is encoded only once:
 * a large recording has millions of frames on its stacks but few different ones.
 */
#include "output/json.h"

#include "analysis/frames.h"
#include "output/json_values.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	FORMAT_VERSION = 1,
	/* Escaping all but ASCII keeps a traced program's control characters off the terminal. */
	STYLE = JSON_ENSURE_ASCII,
};

struct stack_writer {
	const struct findings *findings;
	VECTOR(char *) encoded_frames;
};

static void cleanup_stack_writer_fini(struct stack_writer *writer)
{
	vector_for_each(text, &writer->encoded_frames)
		free(*text);
	vector_fini(&writer->encoded_frames);
}

static json_t *string_or_null(const char *bytes)
{
	return *bytes ? json_of_bytes(bytes) : json_null();
}

/* These three take over their arguments, and give NULL if any of them is NULL. */
static json_t *appended(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value) == 0)
		return array;
	json_decref(array);
	return NULL;
}

static json_t *joined(json_t *object, json_t *more)
{
	int failed = json_object_update(object, more);

	json_decref(more);
	if (!failed)
		return object;
	json_decref(object);
	return NULL;
}

static char *encoded(json_t *value, size_t flags)
{
	char *text = json_dumps(value, STYLE | flags);

	json_decref(value);
	return text;
}

/* Writes an object's members and leaves it open for one more. */
static int open_object(FILE *out, json_t *object)
{
	CLEANUP(free) char *members = encoded(object, JSON_EMBED);

	if (!members)
		return -ENOMEM;
	fprintf(out, "{%s,", members);
	return 0;
}

/* A failed call has no stack, so a site has none. */
static json_t *site_figures_of(const struct totals *totals, const struct totals *baseline)
{
	json_t *figures = json_of_totals(totals, baseline);

	json_object_del(figures, "failed");
	return figures;
}

static json_t *quality_of(const struct findings *findings)
{
	const struct quality *quality = &replay_overview(findings->replay)->quality;

#define MEMBER(name) #name, json_of_number(quality->name)
	return json_pack("{sb sI sI sI sI sI sI so}", "complete",
			 replay_is_complete(findings->replay), MEMBER(lost_events),
			 MEMBER(truncated_stacks), MEMBER(unmatched_frees), MEMBER(missed_frees),
			 MEMBER(inherited_frees), MEMBER(pre_attach_frees), "warnings",
			 json_of_notes(&findings->warnings));
#undef MEMBER
}

static json_t *summary_of(const struct findings *findings)
{
	const struct catalog *catalog = findings->catalog;
	bool estimate = findings_are_estimates(findings);
	struct totals totals = replay_totals(findings->replay);
	json_t *command = json_array();

	vector_for_each(word, &catalog->run.command)
		command = appended(command, json_of_bytes(catalog_string(catalog, *word)));
	return json_pack("{so ss ss* so sI so so}", "command", command, "mode",
			 estimate ? "growth" : "exact", "caveat", estimate ? GROWTH_LABEL : NULL,
			 "heap", json_of_bytes(replay_heap_name(findings->replay)), "duration_ns",
			 json_of_number(replay_elapsed_ns(findings->replay)), "quality",
			 quality_of(findings), "totals", json_of_totals(&totals, NULL));
}

static json_t *processes_of(const struct findings *findings)
{
	json_t *array = json_array();

	for (size_t i = 0; i < replay_process_count(findings->replay); i++) {
		struct replay_process process = replay_process(findings->replay, i);
		struct totals totals = replay_process_totals(findings->replay, i);

		if (!process.counted)
			continue;
		array = appended(
			array,
			json_pack("{sI so so}", "pid", json_of_number(process.pid), "name",
				  json_of_bytes(catalog_string(findings->catalog, process.name)),
				  "totals", json_of_totals(&totals, NULL)));
	}
	return array;
}

static json_t *suppressed_of(const struct suppressions *suppressions)
{
	json_t *rules = json_array();

	vector_for_each(rule, &suppressions->rules)
		if (rule->blocks || !rule->built_in)
			rules = appended(rules, json_pack("{so sb sI sI}", "pattern",
							  json_of_bytes(rule->pattern), "built_in",
							  rule->built_in, "bytes",
							  json_of_number(rule->bytes), "blocks",
							  json_of_number(rule->blocks)));
	return json_pack("{sI sI so}", "bytes", json_of_number(suppressions->bytes), "blocks",
			 json_of_number(suppressions->blocks), "rules", rules);
}

static json_t *details_of(const struct findings *findings)
{
	const struct overview *overview = replay_overview(findings->replay);

	return json_pack("{sI sI so so so}", "peak_ns", json_of_number(overview->peak_ns),
			 "peak_resident_bytes", json_of_number(overview->peak_resident_bytes),
			 "hints", json_of_notes(&findings->hints), "suppressed",
			 suppressed_of(&findings->suppressions), "processes",
			 processes_of(findings));
}

static json_t *frame_of(const struct stack_frame *frame)
{
	return json_pack("{so so so so sI sb}", "function", string_or_null(frame->function), "file",
			 string_or_null(frame->file), "line",
			 frame->line ? json_integer(frame->line) : json_null(), "module",
			 string_or_null(text_file_name(frame->module)), "offset",
			 json_of_number(frame->offset), "inlined", frame->inlined);
}

static int write_stack(FILE *out, struct stack_writer *writer, uint32_t stack)
{
	const struct catalog *catalog = writer->findings->catalog;
	struct frame_walk walk = frame_walk_start(catalog, stack);
	struct stack_frame frame;

	if (vector_resize(&writer->encoded_frames, catalog->frames.count))
		return -ENOMEM;
	for (const char *separator = ""; frame_walk_next(&walk, &frame); separator = ", ") {
		char **text = &writer->encoded_frames.items[frame.index];

		*text = *text ?: encoded(frame_of(&frame), 0);
		if (!*text)
			return -ENOMEM;
		fputs_unlocked(separator, out);
		fputs_unlocked(*text, out);
	}
	return 0;
}

/* Takes over `members`. */
static int write_site(FILE *out, struct stack_writer *writer, size_t nth, json_t *members,
		      uint32_t stack)
{
	const struct findings *findings = writer->findings;
	uint32_t label = naming_site(findings->naming, stack).label;
	json_t *identity =
		json_pack("{sb ss}", "truncated", catalog_stack(findings->catalog, stack).truncated,
			  "name", naming_label(findings->naming, label)->name);

	fputs(nth ? ",\n" : "\n", out);
	if (open_object(out, joined(members, identity)))
		return -ENOMEM;
	fputs(" \"stack\": [", out);

	int result = write_stack(out, writer, stack);

	fputs("]}", out);
	return result;
}

static int open_document(FILE *out, json_t *members)
{
	int result = open_object(out, joined(json_pack("{si}", "format", FORMAT_VERSION), members));

	fputs("\n\"sites\": [", out);
	return result;
}

int json_write_report(FILE *out, const struct findings *findings, size_t top)
{
	CLEANUP(stack_writer_fini) struct stack_writer writer = { .findings = findings };
	int result = open_document(out, joined(summary_of(findings), details_of(findings)));

	for (size_t i = 0; !result && i < MIN(findings->sites.count, top ?: SIZE_MAX); i++) {
		const struct site *site = &findings->sites.items[i];
		json_t *members = joined(site_figures_of(&site->totals, NULL),
					 json_pack("{sb}", "suppressed", site->suppressed));

		result = write_site(out, &writer, i, members, site->stack);
	}
	fputs("\n]}\n", out);
	return result;
}

int json_write_diff(FILE *out, const struct diff *diff, size_t top)
{
	CLEANUP(stack_writer_fini) struct stack_writer old = { .findings = diff->sides[DIFF_OLD] };
	CLEANUP(stack_writer_fini) struct stack_writer new = { .findings = diff->sides[DIFF_NEW] };
	struct totals before = replay_totals(old.findings->replay);
	struct totals after = replay_totals(new.findings->replay);
	int result = open_document(out, json_pack("{so so so}", "old", summary_of(old.findings),
						  "new", summary_of(new.findings), "totals",
						  json_of_totals(&after, &before)));

	for (size_t i = 0; !result && i < MIN(diff->count, top ?: SIZE_MAX); i++) {
		const struct diff_entry *entry = &diff->items[i];
		const struct totals *totals = entry->totals;
		json_t *sides =
			json_pack("{so so}", "old", site_figures_of(&totals[DIFF_OLD], NULL), "new",
				  site_figures_of(&totals[DIFF_NEW], NULL));

		result = write_site(
			out, entry->side == DIFF_NEW ? &new : &old, i,
			joined(site_figures_of(&totals[DIFF_NEW], &totals[DIFF_OLD]), sides),
			entry->stack);
	}
	fputs("\n]}\n", out);
	return result;
}
