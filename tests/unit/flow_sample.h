// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_TESTS_FLOW_SAMPLE_H
#define MEMPROBE_TESTS_FLOW_SAMPLE_H

/* A piece of machine code as a file would present it, and the answers about it as text. */

#include "arch/flow.h"

enum {
	SAMPLE_START = 0x1000, /* where the code is loaded, and the function under test begins */
	SAMPLE_GOT = 0x2000,
};

struct sample {
	const struct arch *arch;
	struct cursor code;
	/* Where each function ends, and the next starts. With none, the file gives no bounds. */
	uint64_t ends[4];
	struct code_link link; /* in the slot at SAMPLE_GOT */
};

#define CODE(bytes)                                         \
	{                                                   \
		(const uint8_t *)(bytes), sizeof(bytes) - 1 \
	}

struct code_reader sample_reader(const struct sample *sample);

enum entry_use {
	AS_ALLOCATOR,
	AS_RELEASE,
	UNDER_URETPROBE,
};

/* Each text lasts until the next call. The value that is followed is the first argument. */
const char *sample_entry(const struct sample *sample, enum entry_use use);
const char *sample_returns(const struct sample *sample);
const char *sample_stores(const struct sample *sample);
const char *sample_callees(const struct sample *sample);

#endif
