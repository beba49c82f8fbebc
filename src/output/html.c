// SPDX-License-Identifier: GPL-2.0-only
/* The HTML report: a template whose {{blanks}} take the style, the script and the data. */
#include "output/html.h"

#include <string.h>

#include "output/json_values.h"
#include "util/text.h"

enum {
	MAX_PROCESSES = 30
};

struct process_row {
	struct totals totals;
	uint32_t pid;
	uint32_t name;
};

static json_t *list_intervals(const struct timeline *timeline)
{
	json_t *list = json_array();

	for (size_t i = 0; i < timeline->count; i++) {
		const struct interval *interval = &timeline->intervals[i];

		if (json_array_append_new(
			    list, json_pack("[III]", json_of_number(interval->highest_bytes),
					    json_of_number(interval->highest_resident_bytes),
					    json_of_number(interval->allocations))))
			json_decrefp(&list);
	}
	return list;
}

static int compare_processes(const void *left, const void *right)
{
	const struct process_row *a = left, *b = right;

	return totals_compare(&a->totals, &b->totals, FIGURE_PEAK) ?: COMPARE(a->pid, b->pid);
}

static json_t *describe_processes(const struct findings *findings)
{
	CLEANUP(vector_fini) VECTOR(struct process_row) processes = { 0 };
	json_t *list = json_array();

	for (size_t i = 0; i < replay_process_count(findings->replay); i++) {
		struct replay_process process = replay_process(findings->replay, i);
		struct process_row row = { replay_process_totals(findings->replay, i), process.pid,
					   process.name };

		if (process.counted && vector_push(&processes, row))
			json_decrefp(&list);
	}
	vector_sort(&processes, compare_processes);
	for (size_t i = 0; i < MIN(processes.count, MAX_PROCESSES); i++) {
		const struct process_row *process = &processes.items[i];
		const char *name = catalog_string(findings->catalog, process->name);

		if (json_array_append_new(list,
					  json_pack("{sI so so}", "pid", (json_int_t)process->pid,
						    "name", json_of_printable(name), "totals",
						    json_of_totals(&process->totals, NULL))))
			json_decrefp(&list);
	}
	return json_pack("{sI so}", "process_count", (json_int_t)processes.count, "processes",
			 list);
}

static json_t *describe_filter(const struct replay_filter *filter)
{
	return json_pack("{sI sI sI sI}", "pid", (json_int_t)filter->pid, "from_ns",
			 json_of_number(filter->from_ns), "to_ns", json_of_number(filter->to_ns),
			 "older_than_ns", json_of_number(filter->older_than_ns));
}

static int write_summary(struct export_job *job)
{
	const struct findings *findings = job->findings;
	const struct timeline *timeline = &replay_overview(findings->replay)->timeline;
	json_auto_t *common = json_of_gist(findings);
	json_auto_t *processes = describe_processes(findings);
	json_t *summary = json_pack(
		"{si sb so so so sI so}", "figure", job->by, "bottom_up", job->bottom_up, "filter",
		describe_filter(replay_filter(findings->replay)), "warnings",
		json_of_notes(&findings->warnings), "hints", json_of_notes(&findings->hints),
		"interval_ns", json_of_number(timeline_interval_ns(timeline)), "timeline",
		list_intervals(timeline));

	if (json_object_update(summary, common) || json_object_update(summary, processes))
		json_decrefp(&summary);
	return json_write_embeddable(job->out, summary);
}

static int write_title(struct export_job *job)
{
	CLEANUP(free) char *command = findings_command(job->findings);

	if (!command)
		return -ENOMEM;
	export_markup(job->out, command, strlen(command));
	return 0;
}

static int fill_blank(struct export_job *job, const char *blank)
{
	if (text_starts_with(blank, "{{title}}"))
		return write_title(job);
	if (text_starts_with(blank, "{{summary}}"))
		return write_summary(job);
	if (text_starts_with(blank, "{{detail}}"))
		return html_write_detail(job, job->state);
	fputs(text_starts_with(blank, "{{style}}") ? html_style : html_script, job->out);
	return 0;
}

static int finish(struct export_job *job, struct error *err)
{
	const char *rest = html_template;

	if (slices_finish(job->state))
		return error_no_memory(err);
	for (const char *blank; (blank = strstr(rest, "{{")); rest = strstr(blank, "}}") + 2) {
		fwrite(rest, 1, blank - rest, job->out);
		if (fill_blank(job, blank))
			return error_no_memory(err);
	}
	fputs(rest, job->out);
	return 0;
}

static int begin(struct export_job *job, struct error *err)
{
	job->state = slices_new(job->findings->replay, SLICES_MAX);
	return job->state ? 0 : error_no_memory(err);
}

static void release(void *state)
{
	slices_free(state);
}

const struct export_format export_html = {
	.name = "html",
	.suffix = ".html",
	.reader = "a browser",
	.begin = begin,
	.finish = finish,
	.release = release,
};
