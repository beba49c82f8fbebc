// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_SESSION_H
#define MEMPROBE_CLI_SESSION_H

/*
 * A live capture as the commands run it: the launched program, signals, the time limit and the
 * exit status. Prepare, start, step while it is running, finish, close.
 */

#include "capture/capture.h"

enum {
	STATUS_OWN_FAILURE = 125
};

struct session {
	/* Set by the command. */
	struct capture_options options;
	const char *user; /* who runs the program; NULL for whoever ran sudo */
	uint64_t duration_ns; /* 0 for no limit */

	/* For the command to read. */
	struct capture *capture;
	struct launch launch;
	uint32_t main_pid; /* see capture_main_pid */
	bool snapshot_wanted; /* SIGUSR1 has come; the command clears this */

	struct account account;
	sigset_t handled_signals;
	sigset_t original_mask;
	uint64_t deadline_ns;
	int stop_signal;
	bool leave_program;
	bool started;
};

/* Parses "PID[,PID...]" into the options and sets the target. False if it is no such list. */
bool session_add_pids(struct session *session, const char *list);

/* Takes over the signals, and forks if there is a command. Open no files before this. */
int session_prepare(struct session *session, struct error *err);

/* Sets the probes and lets the program run. The catalog and the sink must outlive the session. */
int session_start(struct session *session, struct catalog *catalog, struct sink *sink,
		  struct error *err);

bool session_is_running(struct session *session);
int session_step(struct session *session, struct error *err);

/* Acts as SIGINT does: a launched program is sent the signal, and gets a moment to end. */
void session_interrupt(struct session *session, int signal_number);

/* Yields the last events and removes the probes. */
int session_finish(struct session *session, struct error *err);

/*
 * Valid at any stage. Waits for a launched program that should still be waited for, and returns
 * the exit status: the program's, or STATUS_OWN_FAILURE if the command has `failed`.
 */
int session_close(struct session *session, bool failed);

#endif
