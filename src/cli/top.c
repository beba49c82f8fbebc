// SPDX-License-Identifier: GPL-2.0-only
#include <langinfo.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/top_options.h"
#include "cli/top_transcript.h"
#include "event/tee.h"
#include "output/terminal.h"
#include "output/top_view.h"
#include "util/clock.h"
#include "util/macros.h"

#define UPDATE_EVERY_NS (500 * NS_PER_MS)
#define KEY_POLL_NS (30 * NS_PER_MS)

enum {
	/* With many sites, updates wait this many times as long as they take: events come first. */
	UPDATE_PATIENCE = 10,
	CONTROL_D = 4,
};

struct top {
	struct session session;
	struct top_options options;
	struct findings findings;
	struct destination *destination;
	struct tee tee;
	struct transcript transcript;
	struct activity activity;
	struct top_view view;
	FILE *screen;
	char *title;
	uint64_t next_update_ns;
	bool quitting;
};

static int open_sinks(struct top *top, struct sink **sink, struct error *err)
{
	struct findings *findings = &top->findings;
	int result = findings_init(findings, &top->options.shown.findings, err);

	if (result)
		return result;
	*sink = replay_sink(findings->replay);
	if (!top->options.output.path)
		return 0;
	result = destination_open(&top->options.output, &top->session, findings->catalog,
				  &top->destination, err);
	if (!result)
		*sink = tee_init(&top->tee, destination_sink(top->destination), *sink);
	return result;
}

static int start(struct top *top, struct error *err)
{
	struct findings *findings = &top->findings;
	struct sink *sink = NULL;
	int result = transcript_prepare(&top->transcript, &top->session, err);

	result = result ?: open_sinks(top, &sink, err);
	result = result ?: terminal_open(top->screen, isatty(STDIN_FILENO) ? stdin : NULL, err);
	result = result ?: session_start(&top->session, findings->catalog, sink, err);
	if (result)
		return result;
	findings->naming = naming_new(findings->replay, &findings->naming_options);
	top->title = findings_command(findings);
	top->activity = (struct activity){ .replay = findings->replay, .naming = findings->naming };
	top->view = (struct top_view){ .activity = &top->activity,
				       .title = top->title,
				       .unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 };
	return findings->naming && top->title ? 0 : error_no_memory(err);
}

static int draw(struct top *top, struct error *err)
{
	if (top->activity.ended)
		top->view.state = "ended";
	else if (top->session.stop_signal)
		top->view.state = "stopping";
	else
		top->view.state = top->destination ? "recording" : "running";
	top->view.output = transcript_tail(&top->transcript);
	return top_view_draw(&top->view) ? error_no_memory(err) : 0;
}

static int update(struct top *top, struct error *err)
{
	const struct replay *replay = top->findings.replay;
	uint64_t start_ns = clock_now_ns();
	/* That nothing has been allocated is no news in the first moment. */
	bool early = !top->activity.ended && replay_elapsed_ns(replay) < NS_PER_SECOND;

	notes_fini(&top->view.warnings);
	if (activity_update(&top->activity) ||
	    (!early && notes_add_warnings(&top->view.warnings, replay)))
		return error_no_memory(err);

	uint64_t end_ns = clock_now_ns();

	top->next_update_ns = end_ns + MAX(UPDATE_EVERY_NS, UPDATE_PATIENCE * (end_ns - start_ns));
	return draw(top, err);
}

/* A launched program ends with us: it has no terminal to go on with. */
static void quit(struct top *top)
{
	top->quitting = true;
	if (!top->activity.ended)
		session_interrupt(&top->session, SIGTERM);
}

static bool time_is_up(const struct top *top)
{
	uint64_t limit_ns = top->options.duration_ns;

	return limit_ns && !top->quitting && replay_elapsed_ns(top->findings.replay) >= limit_ns;
}

static int take_keys(struct top *top, struct error *err)
{
	int result = 0;

	for (int key; !result && (key = terminal_key()) != TERMINAL_NO_KEY;) {
		if (key == 'q' || key == 'Q' || key == CONTROL_D || key == TERMINAL_GONE) {
			quit(top);
			break;
		}
		top_view_press(&top->view, key);
		result = draw(top, err);
	}
	return result;
}

static int watch(struct top *top, struct error *err)
{
	struct session *session = &top->session;
	int result = 0;

	while (!result && session_is_running(session)) {
		result = session_step(session, err) ?: take_keys(top, err);
		if (time_is_up(top))
			quit(top);
		if (!result && clock_now_ns() >= top->next_update_ns)
			result = update(top, err);
	}
	/* Only a target that ends by itself leaves its figures on the screen. */
	top->quitting |= session->stop_signal || !isatty(STDIN_FILENO);
	result = result ?: session_finish(session, err);
	if (!result && top->destination)
		result = destination_finish(top->destination, err);
	top->activity.ended = true;
	return result ?: replay_finish(top->findings.replay, err) ?: update(top, err);
}

static int linger(struct top *top, struct error *err)
{
	const struct timespec pause = { .tv_nsec = KEY_POLL_NS };
	int result = 0;

	while (!result && !top->quitting) {
		int signal_number = sigtimedwait(&top->session.handled_signals, NULL, &pause);

		top->quitting = signal_number > 0 && signal_number != SIGCHLD;
		result = take_keys(top, err);
	}
	return result;
}

static void summarise(const struct top *top)
{
	const struct launch *launch = &top->session.launch;
	struct totals totals = replay_totals(top->findings.replay);
	const char *caveat = findings_caveat(&top->findings);

	if (launch->exited && launch->status && !top->session.stop_signal)
		cli_say("the program ended with status %d", launch->status);
	cli_say("%s%s%s; peak %s; %s unfreed", caveat ?: "", caveat ? ": " : "",
		page_counted(totals.allocations, "allocation").text,
		units_bytes(totals.peak_bytes).text, units_bytes(totals.unfreed_bytes).text);
	vector_for_each(line, &top->view.warnings.lines)
		cli_say("warning: %s", *line);
	if (top->destination && destination_path(top->destination))
		cli_say("wrote %s; read it with 'memprobe report'",
			destination_path(top->destination));
}

static int show(struct top *top)
{
	struct error err;

	/* With stdout redirected, the program writes there and the screen is on stderr. */
	top->screen = isatty(STDOUT_FILENO) ? stdout : stderr;
	if (!isatty(fileno(top->screen))) {
		cli_say("top needs a terminal; without one, use 'memprobe record' and 'memprobe report'");
		return STATUS_FAILED;
	}

	bool failed = start(top, &err) || watch(top, &err) || linger(top, &err);

	terminal_close();
	transcript_close(&top->transcript, top->screen);
	if (failed)
		cli_fail(&err);
	else
		summarise(top);
	if (failed && !top->quitting)
		quit(top);
	top->session.leave_program = true;
	session_close(&top->session, failed);
	return failed ? STATUS_FAILED : STATUS_OK;
}

static int run(int argc, char **argv)
{
	struct top top = { 0 };
	int status = top_options_parse(argc, argv, &top.session, &top.options);

	if (status == OPTIONS_GO_ON)
		status = show(&top);
	top_view_fini(&top.view);
	activity_fini(&top.activity);
	free(top.title);
	destination_close(top.destination);
	findings_fini(&top.findings);
	report_options_fini(&top.options.shown);
	capture_options_fini(&top.session.options);
	return status;
}

const struct command command_top = {
	.name = "top",
	.summary = "watch a program's heap as it runs: what holds, grows and churns",
	.help = "Usage: memprobe top [OPTION...] [--] COMMAND [ARGUMENT...]\n"
		"       memprobe top [OPTION...] -p PID[,PID...]\n"
		"\n"
		"  -p, --pid PID,...    attach to running processes\n"
		"  -o, --output FILE    record as well\n"
		"  --user NAME          who runs COMMAND (default under sudo: the invoking user)\n"
		"  --duration SECONDS   quit after this long\n"
		"  --mode exact|growth  every allocator call, or a cheap estimate of resident growth\n"
		"  --probes FILE        also probe the allocators that FILE describes\n"
		"  --heap NAME          malloc (the default), mmap, or a heap of your own\n"
		"  --debuginfod         fetch debug information from DEBUGINFOD_URLS\n"
		"  --skip PATTERN       fold matching functions into their callers\n"
		"  --no-fold            keep allocators, standard libraries and wrappers\n"
		"\n"
		"Keys: Up and Down choose a site, Enter shows its stacks, Left and Right choose the\n"
		"column to sort by, o shows the program's output, q quits and ends COMMAND.\n",
	.run = run,
};
