// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/report_options.h"
#include "output/export.h"
#include "util/macros.h"
#include "util/output_file.h"
#include "util/text.h"

#define RECORDING_SUFFIX ".memprobe"
#define DEFAULT_HTML_BYTES (9 * MIB)
#define DEFAULT_LARGE_BYTES (128 * KIB)

static const struct export_format *const formats[] = {
	&export_html,	&export_svg,	   &export_folded, &export_pprof,     &export_chrome,
	&export_massif, &export_heaptrack, &export_perf,   &export_perf_pipe,
};

enum {
	OPTION_BOTTOM_UP = OPTION_FIRST_OWN,
	OPTION_LARGE,
	OPTION_MAX_SIZE,
};

struct request {
	struct report_options shared;
	const struct export_format *format;
	struct input input;
	const char *output; /* "-" for stdout */
	char chosen_input[NAME_MAX + 1];
	char chosen_output[NAME_MAX + 1];
	struct export_job job;
};

static int complain_about_format(const char *name)
{
	char names[256] = "";

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t used = strlen(names);

		snprintf(names + used, sizeof(names) - used, "%s%s", i ? ", " : "",
			 formats[i]->name);
	}
	if (!name)
		return cli_usage_error(&command_export, "choose a format with --format: %s", names);
	return cli_usage_error(&command_export, "there is no format '%s'; there are: %s", name,
			       names);
}

static int take_format(struct request *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(optarg, formats[i]->name) == 0) {
			request->format = formats[i];
			return OPTIONS_GO_ON;
		}
	}
	return complain_about_format(optarg);
}

static int take_option(struct request *request, int option, char **argv)
{
	switch (option) {
	case 'f':
		return take_format(request);
	case 'o':
		request->output = optarg;
		return *optarg ? OPTIONS_GO_ON
			       : cli_usage_error(&command_export,
						 "-o takes a file's name, or - for stdout");
	case OPTION_BOTTOM_UP:
		request->job.bottom_up = true;
		return OPTIONS_GO_ON;
	case OPTION_LARGE:
		return report_options_take_size(&command_export, "large",
						&request->job.large_bytes);
	case OPTION_MAX_SIZE:
		return report_options_take_size(&command_export, "max-size",
						&request->job.html_bytes);
	case OPTION_JSON:
	case OPTION_TOP:
		return cli_usage_error(&command_export, "--%s is an option of 'memprobe report'",
				       option == OPTION_JSON ? "json" : "top");
	default:
		return report_options_take(&request->shared, &command_export, option, argv);
	}
}

static const struct export_format *format_by_suffix(const char *path)
{
	for (size_t i = 0; path && i < ARRAY_SIZE(formats); i++)
		if (text_ends_with(path, formats[i]->suffix))
			return formats[i];
	return NULL;
}

static int check_request(const struct request *request)
{
	const struct export_format *format = request->format;

	if (!format)
		return complain_about_format(NULL);
	if (format->binary && request->output && !strcmp(request->output, "-") &&
	    isatty(STDOUT_FILENO))
		return cli_usage_error(
			&command_export,
			"the %s format is binary, and stdout is a terminal: name a file with -o",
			format->name);
	return OPTIONS_GO_ON;
}

static int parse(struct request *request, int argc, char **argv)
{
	static const struct option long_options[] = {
		REPORT_LONG_OPTIONS,
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ "pid", required_argument, NULL, OPTION_PROCESS },
		{ "bottom-up", no_argument, NULL, OPTION_BOTTOM_UP },
		{ "large", required_argument, NULL, OPTION_LARGE },
		{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, ":hf:o:", long_options, NULL)) != -1;) {
		int status = take_option(request, option, argv);

		if (status != OPTIONS_GO_ON)
			return status;
	}
	if (argc - optind > 1)
		return cli_usage_error(&command_export,
				       "export reads one file; name the one to write with -o");
	request->input = (struct input){ argv[optind], request->shared.sysroot };
	request->format = request->format ?: format_by_suffix(request->output);
	return check_request(request);
}

static bool stdout_is_redirected(void)
{
	struct stat status;

	return fstat(STDOUT_FILENO, &status) == 0 && !S_ISCHR(status.st_mode);
}

/* Stdout if that leads to a file or a pipe; otherwise the recording's name with another suffix. */
static const char *choose_output(struct request *request)
{
	const char *path = request->input.path;
	const char *name = strcmp(path, "-") != 0 ? text_file_name(path) : "memprobe";
	size_t length = strlen(name);

	if (stdout_is_redirected())
		return "-";
	if (text_ends_with(name, RECORDING_SUFFIX))
		length -= strlen(RECORDING_SUFFIX);
	snprintf(request->chosen_output, sizeof(request->chosen_output), "%.*s%s",
		 (int)MIN(length, NAME_MAX - strlen(request->format->suffix)), name,
		 request->format->suffix);
	return request->chosen_output;
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static int open_output(const struct request *request, struct output_file *file, FILE **out,
		       struct error *err)
{
	const char *path = request->output;
	bool to_stdout = strcmp(path, "-") == 0;

	if (!to_stdout && is_same_file(request->input.path, path)) {
		error_explain(err, EEXIST, "will not write over '%s', the file being read", path);
		return error_remedy(err, "name another file with -o");
	}

	int result = to_stdout ? 0 : output_file_open(file, path, 0666, err);

	if (result)
		return result;

	int fd = to_stdout ? STDOUT_FILENO : file->fd;

	if (request->format->binary && isatty(fd)) {
		error_explain(err, EINVAL, "the %s format is binary, and '%s' is a terminal",
			      request->format->name, path);
		return error_remedy(err, "name a file with -o");
	}
	fd = dup(fd);
	*out = fd < 0 ? NULL : fdopen(fd, "w");
	if (*out)
		return 0;
	result = error_set(err, errno, "cannot write '%s'", path);
	cleanup_close(&fd);
	return result;
}

static int convert(struct request *request, struct findings *findings, struct error *err)
{
	const struct export_format *format = request->format;
	struct report_options *shared = &request->shared;
	struct export_job *job = &request->job;

	shared->findings.naming.no_fold |= format->unfolded;
	job->findings = findings;

	int result = findings_init(findings, &shared->findings, err);

	if (!result && format->begin)
		result = format->begin(job, err);
	if (!result)
		result = input_replay(&request->input, findings->catalog, findings->replay,
				      job->sink, err);
	if (!result)
		result = report_options_conclude(shared, findings, err);
	if (result)
		return result;
	job->by = shared->text.by;
	job->by_given = shared->text.by_given;
	result = format->finish(job, err);
	if (!result && (fflush(job->out) || ferror(job->out)))
		return error_set(err, errno ?: EIO, "cannot write '%s'", request->output);
	return result;
}

static void tell_outcome(const struct request *request)
{
	const struct findings *findings = request->job.findings;
	const char *reader = request->format->reader;

	if (findings_are_estimates(findings))
		cli_say("these figures are an " GROWTH_LABEL ", not a count of allocations");
	if (!replay_is_complete(findings->replay))
		cli_say("warning: the recording is incomplete");
	vector_for_each(line, &findings->warnings.lines)
		cli_say("warning: %s", *line);
	vector_for_each(line, &request->job.remarks.lines)
		cli_say("%s", *line);
	if (strcmp(request->output, "-") == 0)
		return;
	if (reader)
		cli_say("wrote %s; open it with %s", request->output, reader);
	else
		cli_say("wrote %s", request->output);
}

static int export(struct request *request)
{
	CLEANUP(output_file_close) struct output_file file = OUTPUT_FILE_CLOSED;
	CLEANUP(findings_fini) struct findings findings = { 0 };
	struct export_job *job = &request->job;
	struct error err;

	if (input_choose(&request->input, request->chosen_input, &err))
		return cli_fail(&err);
	request->output = request->output ?: choose_output(request);

	int result = open_output(request, &file, &job->out, &err);

	result = result ?: convert(request, &findings, &err);
	result = result ?: output_file_publish(&file, NULL, &err);
	if (!result)
		tell_outcome(request);
	if (job->state)
		request->format->release(job->state);
	notes_fini(&job->remarks);
	cleanup_fclose(&job->out);
	return result ? cli_fail(&err) : STATUS_OK;
}

static int run(int argc, char **argv)
{
	struct request request = { .job.html_bytes = DEFAULT_HTML_BYTES,
				   .job.large_bytes = DEFAULT_LARGE_BYTES };
	int status = parse(&request, argc, argv);

	if (status == OPTIONS_GO_ON)
		status = export(&request);
	report_options_fini(&request.shared);
	return status;
}

const struct command command_export = {
	.name = "export",
	.summary = "write a recording as an HTML report, a flame graph, or for another tool",
	.help = "Usage: memprobe export [FILE] --format FORMAT [-o OUT] [OPTION...]\n"
		"\n"
		"Without FILE, reads the newest recording in the current folder.\n"
		"\n"
		"What to write\n"
		"  -f, --format FORMAT  html        a report to explore in a browser and send on\n"
		"                       svg         a flame graph\n"
		"                       folded      for flamegraph.pl, inferno and speedscope\n"
		"                       pprof       for go tool pprof, Parca and Pyroscope\n"
		"                       chrome      trace events, for Perfetto\n"
		"                       massif      for ms_print and massif-visualizer\n"
		"                       heaptrack   for heaptrack_print and heaptrack_gui\n"
		"                       perf        perf.data, for perf and Qt Creator\n"
		"                       perf-pipe   the same as a stream\n"
		"  -o, --output OUT     a file, or - for stdout. The default is stdout if that is\n"
		"                       redirected, and otherwise a file named after the recording\n"
		"  --by FIGURE          peak, unfreed, allocations, bytes or temporary\n"
		"  --bottom-up          start flame graphs at the sites, not at main\n"
		"  --large SIZE         chrome: show allocations from this size up (128K)\n"
		"  --max-size SIZE      html: give up detail to stay within this size (9M)\n"
		"  --skip PATTERN       fold matching functions into their callers\n"
		"  --no-fold            keep allocators, standard libraries and wrappers\n"
		"\n"
		"What to count\n"
		"  --heap NAME          malloc (the default), mmap, or a heap of your own\n"
		"  --pid PID            one process\n"
		"  --from S, --to S     blocks allocated between these seconds since the start\n"
		"  --older-than S       as unfreed, only blocks at least this old\n"
		"  --sysroot DIR        where the files named by an imported trace are\n",
	.run = run,
};
