// SPDX-License-Identifier: GPL-2.0-only
#include "capture/memory_calls.h"

int memory_calls_new(enum run_mode mode, struct tasks *tasks, struct taps *taps,
		     struct memory_calls **calls, struct error *err)
{
	(void)mode, (void)tasks, (void)taps, (void)calls;
	return error_explain(err, ENOTSUP, "--mmap and --mode growth are not available yet");
}

void memory_calls_free(struct memory_calls *calls)
{
	(void)calls;
}

int memory_calls_take(struct memory_calls *calls, const struct fed_record *fed, struct error *err)
{
	(void)calls, (void)fed, (void)err;
	return 0;
}
