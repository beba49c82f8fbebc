// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_ALLOCATOR_H
#define MEMPROBE_PROBE_ALLOCATOR_H

/* What the definitions hold: one allocator for each section of a file. See memprobe-probes(5). */

#include "probe/definitions.h"
#include "util/interner.h"
#include "util/vector.h"

enum role {
	ROLE_ALIGN,
	ROLE_PTR,
	ROLE_COUNT,
	ROLE_SIZE,
	ROLE_OUT,
	ROLES
};

enum {
	MAX_ARGUMENTS = 16
};

struct argument {
	bool present;
	unsigned int position;
	const char *parameter; /* a DWARF name that overrides the position, or NULL */
};

struct function_definition {
	const char *symbol;
	enum call_kind call;
	struct argument arguments[ROLES];
	unsigned int line;
};

/* What a section says about uretprobes. */
enum return_advice {
	ADVICE_NONE,
	ADVICE_URETPROBE, /* known to be safe */
	ADVICE_SITES, /* known to throw */
};

struct words {
	VECTOR(const char *) list;
};

struct allocator {
	const char *source; /* the file that defines it */
	unsigned int line;
	bool built_in;
	const char *name;
	const char *heap;
	struct words libraries, excluded, known_as; /* globs on a file's name */
	struct words required, prefixes, unless_calling, always_with; /* symbols */
	enum return_advice returns;
	bool compact; /* no code but the allocator's own lies between its functions */
	bool installed; /* `memprobe install` makes Qt Creator's events from it */
	VECTOR(struct function_definition) functions;
};

struct definitions {
	VECTOR(struct allocator) allocators;
	struct interner strings; /* owns every string above */
};

/* The files of probes/, which the build compiles in. A NULL name ends them. */
struct built_in_file {
	const char *name;
	const char *text;
};
extern const struct built_in_file built_in_files[];

/* Adds the sections of a file's text, or nothing if any of it is wrong. */
int definitions_parse(struct definitions *definitions, const char *source, const char *text,
		      bool built_in, struct error *err);

/* Parses "name(role, ...)" for the call kind already set. Errors do not name the line. */
int signature_parse(struct function_definition *function, const char *text,
		    struct interner *strings, struct error *err);

void allocator_fini(struct allocator *allocator);

/* Whether `library` and `exclude` let the allocator apply to a file. `own_name` may be NULL. */
bool allocator_accepts_names(const struct allocator *allocator, const char *file_name,
			     const char *own_name);

#endif
