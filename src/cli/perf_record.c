// SPDX-License-Identifier: GPL-2.0-only
#include <getopt.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/perf.h"
#include "cli/progress.h"
#include "cli/session.h"
#include "event/qt_names.h"
#include "event/tee.h"
#include "store/perf_writer.h"
#include "util/clock.h"
#include "util/output_file.h"
#include "util/text.h"

/* Qt Creator 9 overlooks what perf writes at start-up until more follows it. */
#define SHORTEST_STREAM_NS (500 * NS_PER_MS)

struct request {
	bool memory_events;
	bool other_events;
	const char *output;
	const char *pids;
	bool other_target;
	bool lacks_value;
	char **command;
};

struct stream {
	struct session session;
	struct launch timer; /* with --pid, a command that only sets how long to record */
	struct output_file file;
	struct catalog *catalog;
	struct perf_writer *writer;
	struct progress *progress;
	struct tee tee;
};

static void take_events(struct request *request, const char *list)
{
	CLEANUP(free) char *copy = strdup(list);

	for (char *rest = copy; rest;) {
		const char *event = strsep(&rest, ",");

		event += strspn(event, "{ ");
		if (text_starts_with(event, QT_GROUP ":" QT_EVENT_PREFIX) ||
		    text_starts_with(event, QT_EVENT_PREFIX))
			request->memory_events = true;
		else if (*event)
			request->other_events = true;
	}
}

/* Of perf's other options, all that matters is which of them take the next word. */
static struct request parse(int argc, char **argv)
{
	/* clang-format off */
#define VALUED(name, letter) { name, required_argument, NULL, letter }
	static const struct option options[] = {
		VALUED("event", 'e'), VALUED("output", 'o'), VALUED("pid", 'p'), VALUED("tid", 't'),
		VALUED("uid", 'u'), VALUED("cgroup", 'G'), { "all-cpus", no_argument, NULL, 'a' },
		VALUED("affinity", 0), VALUED("branch-filter", 0), VALUED("call-graph", 0),
		VALUED("clockid", 0), VALUED("control", 0), VALUED("count", 0), VALUED("cpu", 0),
		VALUED("delay", 0), VALUED("filter", 0), VALUED("freq", 0), VALUED("max-size", 0),
		VALUED("mmap-flush", 0), VALUED("mmap-pages", 0), VALUED("proc-map-timeout", 0),
		VALUED("realtime", 0), VALUED("synth", 0), VALUED("vmlinux", 0), { 0 }
	};
#undef VALUED
	/* clang-format on */
	struct request request = { .output = "perf.data" };

	optind = 0;
	for (int option;
	     (option = getopt_long(argc, argv, "+:e:o:p:t:u:G:ac:C:D:F:j:k:m:r:I::S::z::", options,
				   NULL)) != -1;) {
		if (option == 'e')
			take_events(&request, optarg);
		else if (option == 'o')
			request.output = optarg;
		else if (option == 'p')
			request.pids = optarg;
		else if (option == ':')
			request.lacks_value = true;
		else if (option && strchr("tuGa", option))
			request.other_target = true;
	}
	request.command = optind < argc ? argv + optind : NULL;
	return request;
}

bool perf_record_is_ours(int argc, char **argv)
{
	return parse(argc, argv).memory_events;
}

static bool is_piped(const struct request *request)
{
	return strcmp(request->output, "-") == 0;
}

static int choose_target(struct session *session, const struct request *request)
{
	if (request->lacks_value)
		return cli_usage_error(&command_perf, "the last option needs a value");
	if (request->other_target)
		return cli_usage_error(
			&command_perf,
			"-a, -G, -t and -u do not apply to memory events: give a command or --pid, or use 'memprobe record' and 'memprobe export'");
	if (is_piped(request) && isatty(STDOUT_FILENO))
		return cli_usage_error(&command_perf,
				       "-o - would write binary data to the terminal");
	if (request->pids && !session_add_pids(session, request->pids))
		return cli_usage_error(&command_perf, "'%s' is not a list of process ids",
				       request->pids);
	if (!request->pids && !request->command)
		return cli_usage_error(&command_perf, "give a command to record, or --pid");
	if (!request->pids)
		session->options.target = TARGET_COMMAND;
	session->options.launch.command = request->command;
	session->options.launch.stdout_to_stderr = is_piped(request);
	return STATUS_OK;
}

static int prepare(struct stream *stream, const struct request *request, struct error *err)
{
	struct session *session = &stream->session;
	struct launch_options timer = session->options.launch;
	int result = session_prepare(session, err);

	timer.signal_mask = &session->original_mask;
	if (!result && request->pids && request->command)
		result = launch_prepare(&stream->timer, &timer, err);
	if (result || is_piped(request))
		return result;
	result = output_file_open(&stream->file, request->output, 0600, err);

	struct account owner;

	if (!result && stream->file.temporary_name[0] && account_of_sudo(&owner) &&
	    fchown(stream->file.fd, owner.uid, owner.gid))
		return error_set(err, errno, "cannot hand '%s' to the user who ran sudo",
				 request->output);
	return result;
}

static int start(struct stream *stream, const struct request *request, struct error *err)
{
	int fd = is_piped(request) ? STDOUT_FILENO : stream->file.fd;
	bool is_file = !is_piped(request) && stream->file.temporary_name[0];
	struct perf_writer_options options = { .form = is_file ? PERF_FORM_FILE : PERF_FORM_PIPE };

	stream->catalog = catalog_new();
	if (!stream->catalog)
		return error_no_memory(err);
	stream->writer = perf_writer_new(fd, "the samples", stream->catalog, &options);
	stream->progress = progress_new(stream->catalog);
	if (!stream->writer || !stream->progress)
		return error_no_memory(err);
	tee_init(&stream->tee, perf_writer_sink(stream->writer), progress_sink(stream->progress));

	int result = session_start(&stream->session, stream->catalog, &stream->tee.sink, err);

	return result || !stream->timer.pid ? result : launch_start(&stream->timer, err);
}

static void sleep_until(uint64_t time_ns)
{
	struct timespec time = { time_ns / NS_PER_SECOND, time_ns % NS_PER_SECOND };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static int record(struct stream *stream, const struct request *request, struct error *err)
{
	struct session *session = &stream->session;
	int result = prepare(stream, request, err) ?: start(stream, request, err);

	result = result ?: sink_tick(perf_writer_sink(stream->writer), 0, err);

	uint64_t first_write_ns = clock_now_ns();

	while (!result && session_is_running(session) &&
	       !(stream->timer.pid && launch_has_exited(&stream->timer)))
		result = session_step(session, err);
	result = result ?: session_finish(session, err);
	if (result)
		return result;
	if (!is_piped(request))
		return perf_writer_finish(stream->writer, err)
			       ?: output_file_publish(&stream->file, NULL, err);
	sleep_until(first_write_ns + SHORTEST_STREAM_NS);
	return perf_writer_finish(stream->writer, err);
}

static int close_stream(struct stream *stream, bool failed)
{
	if (stream->timer.pid && !launch_has_exited(&stream->timer))
		kill(stream->timer.pid, SIGTERM);
	launch_fini(&stream->timer);

	int status = session_close(&stream->session, failed);

	output_file_close(&stream->file);
	progress_free(stream->progress);
	perf_writer_free(stream->writer);
	catalog_free(stream->catalog);
	return status;
}

int perf_record(int argc, char **argv)
{
	struct stream stream = { .file = OUTPUT_FILE_CLOSED };
	struct request request = parse(argc, argv);
	struct error err;

	if (choose_target(&stream.session, &request)) {
		capture_options_fini(&stream.session.options);
		return STATUS_USAGE;
	}
	if (request.other_events)
		cli_say("warning: only the memory events are recorded; give the others a run of their own");

	int result = record(&stream, &request, &err);

	if (stream.progress)
		progress_clear(stream.progress);
	if (result == -EPIPE) {
		cli_say("the reader has closed the pipe; stopping");
		session_interrupt(&stream.session, SIGTERM);
	} else if (result) {
		cli_fail(&err);
	} else {
		progress_summarise(stream.progress);
	}
	return close_stream(&stream, result && result != -EPIPE);
}
