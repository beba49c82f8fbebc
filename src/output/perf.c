// SPDX-License-Identifier: GPL-2.0-only
#include "output/export.h"
#include "store/perf_writer.h"

static int begin(struct export_job *job, enum perf_form form, struct error *err)
{
	const struct replay_filter *filter = replay_filter(job->findings->replay);
	struct perf_writer_options options = { form, filter->heap, filter->pid, filter->from_ns,
					       filter->to_ns };

	if (filter->older_than_ns)
		return error_explain(
			err, EINVAL,
			"--older-than does not go with perf's formats, whose readers find the unfreed blocks themselves");
	job->state =
		perf_writer_new(fileno(job->out), "the export", job->findings->catalog, &options);
	if (!job->state)
		return error_no_memory(err);
	job->sink = perf_writer_sink(job->state);
	return 0;
}

static int begin_file(struct export_job *job, struct error *err)
{
	return begin(job, PERF_FORM_FILE, err);
}

static int begin_pipe(struct export_job *job, struct error *err)
{
	return begin(job, PERF_FORM_PIPE, err);
}

static int finish(struct export_job *job, struct error *err)
{
	return perf_writer_finish(job->state, err);
}

static void release(void *state)
{
	perf_writer_free(state);
}

const struct export_format export_perf = {
	.name = "perf",
	.suffix = ".perf.data",
	.reader = "Qt Creator, hotspot or 'perf report -i'",
	.binary = true,
	.begin = begin_file,
	.finish = finish,
	.release = release,
};

const struct export_format export_perf_pipe = {
	.name = "perf-pipe",
	.suffix = ".perf-pipe.data",
	.reader = "Qt Creator, hotspot or 'perf report -i'",
	.binary = true,
	.begin = begin_pipe,
	.finish = finish,
	.release = release,
};
