// SPDX-License-Identifier: GPL-2.0-only
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/record_options.h"
#include "event/tee.h"
#include "util/clock.h"
#include "util/text.h"

/* How long children may outlast the program before the user is told why memprobe waits. */
#define LINGER_NOTICE_NS NS_PER_SECOND

struct recorder {
	struct session session;
	struct destination_options output;
	struct catalog *catalog;
	struct destination *destination;
	struct progress *progress;
	struct tee tee;
	uint64_t program_ended_ns;
	bool linger_told;
};

static void say_started(const struct session *session)
{
	switch (session->options.target) {
	case TARGET_PIDS:
		cli_say("attached; recording until Ctrl-C%s",
			session->duration_ns ? " or the time is up" : " or the target exits");
		break;
	case TARGET_AWAITED:
		cli_say("waiting for a process named '%s'", session->options.awaited_name);
		break;
	case TARGET_CGROUP:
	case TARGET_MACHINE:
		cli_say("attached; recording until Ctrl-C%s",
			session->duration_ns ? " or the time is up" : "");
		if (session->options.mode == MODE_EXACT)
			cli_say("every process that uses the probed files is slowed meanwhile, recorded or not");
		break;
	default:
		break;
	}
}

/* Children that outlast the program are still recorded. */
static void watch_program(struct recorder *recorder)
{
	struct session *session = &recorder->session;

	if (!session->launch.exited || recorder->linger_told)
		return;
	if (!recorder->program_ended_ns)
		recorder->program_ended_ns = clock_now_ns();
	if (clock_now_ns() - recorder->program_ended_ns < LINGER_NOTICE_NS ||
	    !capture_has_survivors(session->capture))
		return;
	recorder->linger_told = true;
	session->snapshot_wanted = true;
	progress_clear(recorder->progress);
	cli_say("the program has ended; recording its remaining children until they do, or until Ctrl-C");
}

static void write_snapshot(struct recorder *recorder)
{
	struct error err;

	recorder->session.snapshot_wanted = false;
	if (!recorder->output.ring_bytes)
		return;
	progress_clear(recorder->progress);
	if (destination_snapshot(recorder->destination, &err))
		cli_fail(&err);
	else
		cli_say("wrote %s; still recording", destination_path(recorder->destination));
}

static int start(struct recorder *recorder, struct error *err)
{
	struct session *session = &recorder->session;
	int result = session_prepare(session, err);

	if (result)
		return result;
	recorder->catalog = catalog_new();
	recorder->progress = recorder->catalog ? progress_new(recorder->catalog) : NULL;
	if (!recorder->progress)
		return error_no_memory(err);
	result = destination_open(&recorder->output, session, recorder->catalog,
				  &recorder->destination, err);
	if (result)
		return result;
	tee_init(&recorder->tee, destination_sink(recorder->destination),
		 progress_sink(recorder->progress));
	return session_start(session, recorder->catalog, &recorder->tee.sink, err);
}

static int record(struct recorder *recorder, struct error *err)
{
	struct session *session = &recorder->session;
	int result = start(recorder, err);

	if (!result)
		say_started(session);
	if (!result && recorder->output.ring_bytes)
		cli_say("'%skill -USR1 %d' writes the history so far", getuid() ? "" : "sudo ",
			getpid());
	while (!result && session_is_running(session)) {
		result = session_step(session, err);
		watch_program(recorder);
		if (!result && session->snapshot_wanted)
			write_snapshot(recorder);
	}
	result = result ?: session_finish(session, err);
	return result ?: destination_finish(recorder->destination, err);
}

static void say_next_command(const char *path)
{
	CLEANUP(free) char *word = text_shell_word(path);

	cli_say("next: memprobe report %s%s", path[0] == '-' ? "./" : "", word ?: path);
}

static int run_record(int argc, char **argv)
{
	struct recorder recorder = { 0 };
	struct error err;
	int status;

	if (!record_options_parse(argc, argv, &recorder.session, &recorder.output, &status)) {
		capture_options_fini(&recorder.session.options);
		return status ? STATUS_OWN_FAILURE : STATUS_OK;
	}

	bool failed = record(&recorder, &err);

	if (recorder.progress)
		progress_clear(recorder.progress);
	if (failed) {
		cli_fail(&err);
	} else {
		progress_summarise(recorder.progress);
		say_next_command(destination_path(recorder.destination));
	}
	status = session_close(&recorder.session, failed);
	destination_close(recorder.destination);
	progress_free(recorder.progress);
	catalog_free(recorder.catalog);
	return status;
}

const struct command command_record = {
	.name = "record",
	.summary = "trace a program's allocations into a recording",
	.help = "Usage: memprobe record [OPTION...] [--] COMMAND [ARGUMENT...]\n"
		"       memprobe record [OPTION...] -p PID[,PID...] | --wait-for NAME | --cgroup DIR | --all\n"
		"\n"
		"  -o, --output FILE    where to write (default: NAME.PID.memprobe)\n"
		"  --user NAME          who runs COMMAND (default under sudo: the invoking user)\n"
		"  --duration SECONDS   stop recording after this long\n"
		"  --mode exact|growth  every allocator call, or a cheap estimate of resident growth\n"
		"  --probes FILE        also probe the allocators that FILE describes\n"
		"  --lib FILE           probe this library alone\n"
		"  --mmap               also record anonymous mappings, as the heap 'mmap'\n"
		"  --switches           also record when threads run and wait\n"
		"  --returns auto|uretprobe|sites\n"
		"                       how to see a function's result\n"
		"  --symbols FILE       symbols for a stripped program\n"
		"  --debuginfod         fetch debug information from DEBUGINFOD_URLS\n"
		"  --no-pacing          without root: risk losing events rather than ptrace the target\n"
		"  --ring SIZE          keep only the latest history; write it at the end and on SIGUSR1\n"
		"  --split SECONDS      write successive recordings that each open alone\n",
	.run = run_record,
};
