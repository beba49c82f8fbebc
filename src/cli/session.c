// SPDX-License-Identifier: GPL-2.0-only
#include "cli/session.h"

#include "cli/cli.h"
#include "util/clock.h"
#include "util/macros.h"
#include "util/units.h"

/* How long a program that was told to end is still recorded, so that its clean-up is seen. */
#define GRACE_NS (2 * NS_PER_SECOND)

bool session_add_pids(struct session *session, const char *list)
{
	CLEANUP(free) char *copy = strdup(list);
	char *rest = copy;
	uint64_t pid;

	session->options.target = TARGET_PIDS;
	while (rest) {
		if (!units_parse_count(strsep(&rest, ", "), &pid) || !pid || pid > INT32_MAX ||
		    vector_push(&session->options.pids, pid))
			return false;
	}
	return copy;
}

/* Every signal that would end us unasked is taken in turn instead, so the probes always go. */
static void take_signals(struct session *session)
{
	static const int numbers[] = { SIGINT,	SIGTERM, SIGQUIT, SIGHUP,  SIGUSR1, SIGUSR2,
				       SIGALRM, SIGXCPU, SIGPIPE, SIGXFSZ, SIGCHLD };
	struct sigaction hangup;

	sigemptyset(&session->handled_signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&session->handled_signals, numbers[i]);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
		sigdelset(&session->handled_signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &session->handled_signals, &session->original_mask);
}

int session_prepare(struct session *session, struct error *err)
{
	struct launch_options *launch = &session->options.launch;

	take_signals(session);
	if (session->options.target != TARGET_COMMAND)
		return 0;

	int result = session->user ? account_look_up(session->user, &session->account, err) : 0;

	if (session->user || account_of_sudo(&session->account))
		launch->account = &session->account;
	launch->signal_mask = &session->original_mask;
	return result ?: launch_prepare(&session->launch, launch, err);
}

int session_start(struct session *session, struct catalog *catalog, struct sink *sink,
		  struct error *err)
{
	int result = capture_open(&session->options, &session->launch, catalog, sink,
				  &session->capture, err);

	if (!result && session->launch.pid)
		result = launch_start(&session->launch, err);
	session->started = !result;
	session->main_pid = result ? 0 : capture_main_pid(session->capture);
	session->deadline_ns = UINT64_MAX;
	return result;
}

static bool program_runs(struct session *session)
{
	return session->started && session->launch.pid && !launch_has_exited(&session->launch);
}

static void stop_on(struct session *session, int signal_number)
{
	bool repeated = session->stop_signal;

	session->stop_signal = signal_number;
	session->deadline_ns =
		MIN(session->deadline_ns,
		    repeated || !program_runs(session) ? 0 : clock_now_ns() + GRACE_NS);
}

void session_interrupt(struct session *session, int signal_number)
{
	if (program_runs(session))
		kill(session->launch.pid, signal_number);
	session->leave_program = true;
	stop_on(session, signal_number);
}

static void take_signal(struct session *session, const siginfo_t *info)
{
	switch (info->si_signo) {
	case SIGINT:
	case SIGQUIT:
	case SIGTERM:
		/* The terminal has signalled the program too, which may live on in it. */
		if (info->si_code == SI_KERNEL)
			stop_on(session, info->si_signo);
		else
			session_interrupt(session, info->si_signo);
		break;
	case SIGHUP:
	case SIGALRM:
	case SIGXCPU:
		session->stop_signal = info->si_signo;
		session->leave_program = true;
		session->deadline_ns = 0;
		break;
	case SIGUSR1:
		session->snapshot_wanted = true;
		break;
	default:
		break;
	}
}

static void take_signals_for(struct session *session, uint64_t wait_ns)
{
	struct timespec timeout = { .tv_nsec = wait_ns };
	siginfo_t info;

	for (; sigtimedwait(&session->handled_signals, &info, &timeout) > 0; timeout.tv_nsec = 0)
		take_signal(session, &info);
}

bool session_is_running(struct session *session)
{
	take_signals_for(session, 0);
	return clock_now_ns() < session->deadline_ns &&
	       (program_runs(session) || !capture_is_over(session->capture));
}

int session_step(struct session *session, struct error *err)
{
	bool awaiting = session->options.target == TARGET_AWAITED && !session->main_pid;

	if (session->duration_ns && !awaiting && session->deadline_ns == UINT64_MAX)
		session->deadline_ns = clock_now_ns() + MIN(session->duration_ns, UINT64_MAX / 2);

	int result = capture_step(session->capture, err);

	session->main_pid = capture_main_pid(session->capture);
	return result;
}

int session_finish(struct session *session, struct error *err)
{
	int signal_number = session->stop_signal, result = 0;
	bool asked_to_stop = !signal_number || signal_number == SIGINT ||
			     signal_number == SIGTERM || signal_number == SIGQUIT;

	if (session->options.target == TARGET_AWAITED && !session->main_pid) {
		error_explain(err, ESRCH, "no process named '%s' appeared",
			      session->options.awaited_name);
		return error_remedy(
			err,
			"--wait-for takes the next one to start; attach to a running one with -p");
	}
	if (!asked_to_stop && !capture_is_over(session->capture))
		result = capture_warn(
			session->capture, true,
			"a signal ended the recorder while the target was still running", err);
	result = result ?: capture_finish(session->capture, err);
	capture_close(TAKE(session->capture));
	return result;
}

int session_close(struct session *session, bool failed)
{
	capture_close(TAKE(session->capture));
	if (program_runs(session))
		cli_say("process %d is no longer recorded, and runs on", session->launch.pid);
	while (program_runs(session) &&
	       !(session->leave_program && clock_now_ns() >= session->deadline_ns))
		take_signals_for(session, 100 * NS_PER_MS);

	int status = failed ? STATUS_OWN_FAILURE : STATUS_OK;

	if (session->launch.exited && !(failed && session->started))
		status = session->launch.status;
	else if (program_runs(session) && !failed)
		status = STATUS_SIGNALLED + session->stop_signal;
	launch_fini(&session->launch);
	capture_options_fini(&session->options);
	return status;
}
