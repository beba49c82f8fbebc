// SPDX-License-Identifier: GPL-2.0-only
#include "probe/sightings.h"

#include <ctype.h>

#include "probe/detours.h"
#include "probe/match.h"
#include "stack/function_name.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	MAX_SUGGESTIONS = 3,
	MAX_COMPARED_LENGTH = 200,
	/* Looking for near names costs a comparison for each function and symbol. */
	MAX_FUNCTIONS_WITH_SUGGESTIONS = 32,
};

struct suggestion {
	const char *name;
	size_t distance;
};

struct sighting {
	const struct allocator *allocator;
	const struct function_definition *function;
	bool found;
	bool library_seen;
	const char *found_elsewhere; /* in a file that `library` rules out */
	struct suggestion suggestions[MAX_SUGGESTIONS]; /* nearest first */
};

struct sightings {
	VECTOR(struct sighting) list;
	struct detours detours;
	struct interner strings;
};

struct sightings *sightings_new(const struct definitions *definitions)
{
	CLEANUP(sightings_free) struct sightings *sightings = calloc(1, sizeof(*sightings));

	if (!sightings)
		return NULL;
	vector_for_each(allocator, &definitions->allocators) {
		vector_for_each(function, &allocator->functions) {
			struct sighting sighting = { .allocator = allocator, .function = function };

			if (!allocator->built_in && vector_push(&sightings->list, sighting))
				return NULL;
		}
	}
	return TAKE(sightings);
}

void sightings_free(struct sightings *sightings)
{
	if (!sightings)
		return;
	detours_fini(&sightings->detours);
	vector_fini(&sightings->list);
	interner_fini(&sightings->strings);
	free(sightings);
}

/* Levenshtein's, ignoring letter case; anything past `limit` is given as limit + 1. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length,
			    size_t limit)
{
	size_t row[MAX_COMPARED_LENGTH + 1];

	if (b_length > MAX_COMPARED_LENGTH || a_length > b_length + limit ||
	    b_length > a_length + limit)
		return limit + 1;
	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 0; i < a_length; i++) {
		size_t diagonal = row[0]++, least = row[0];

		for (size_t j = 0; j < b_length; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)a[i]) !=
						      tolower((unsigned char)b[j]));

			diagonal = row[j + 1];
			row[j + 1] = MIN(replaced, MIN(row[j], row[j + 1]) + 1);
			least = MIN(least, row[j + 1]);
		}
		if (least > limit)
			return limit + 1;
	}
	return MIN(row[b_length], limit + 1);
}

/* A mangled name is as near as the nearest of its words, each of which follows its length. */
static size_t distance_to(const struct symbol *symbol, const char *wanted, size_t length,
			  size_t limit)
{
	const char *end = symbol->name + symbol->name_length;
	size_t least = edit_distance(wanted, length, symbol->name, symbol->name_length, limit);
	char *word;

	if (!symbol_is_mangled(symbol->name))
		return least;
	for (const char *at = symbol->name; (at = strpbrk(at, "123456789")) && at < end;
	     at = word) {
		size_t size = strtoul(at, &word, 10);
		size_t distance = size <= (size_t)(end - word)
					  ? edit_distance(wanted, length, word, size, limit)
					  : least;

		least = MIN(least, distance);
	}
	return least;
}

static int suggest(struct sightings *sightings, struct sighting *sighting,
		   const struct symbol *symbol)
{
	size_t length, at = 0;
	const char *wanted = telling_word(sighting->function->symbol, &length);
	size_t limit = MIN(length / 4 + 1, 4);
	size_t distance = distance_to(symbol, wanted, length, limit);
	struct suggestion *best = sighting->suggestions;
	struct function_name name;

	/* A longer name around the wanted one comes last: it has a prefix or a suffix. */
	if (!length ||
	    (distance > limit && !memmem(symbol->name, symbol->name_length, wanted, length)))
		return 0;
	while (at < MAX_SUGGESTIONS && best[at].name && best[at].distance <= distance)
		at++;
	if (at == MAX_SUGGESTIONS)
		return 0;
	if (symbol_is_mangled(symbol->name))
		function_name_from_symbol(&name, symbol->name);
	else
		snprintf(name.text, sizeof(name.text), "%.*s", (int)symbol->name_length,
			 symbol->name);
	for (size_t i = 0; i < at; i++) {
		if (strcmp(best[i].name, name.text) == 0)
			return 0;
	}
	memmove(&best[at + 1], &best[at], (MAX_SUGGESTIONS - at - 1) * sizeof(*best));
	best[at].distance = distance;
	best[at].name = interner_keep(&sightings->strings, name.text, strlen(name.text));
	return best[at].name ? 0 : -ENOMEM;
}

static int look_for(struct sightings *sightings, struct sighting *sighting,
		    const struct binary *binary, bool suggestions)
{
	const char *file_name = text_file_name(binary->path);
	bool accepted = allocator_accepts_binary(sighting->allocator, binary);

	sighting->library_seen |= accepted;
	vector_for_each(symbol, &binary->symbols.list) {
		if (!definition_names(sighting->allocator, sighting->function, symbol))
			continue;
		sighting->found = accepted;
		sighting->found_elsewhere =
			interner_keep(&sightings->strings, file_name, strlen(file_name));
		return 0;
	}
	vector_for_each(symbol, &binary->symbols.list) {
		if (accepted && suggestions && suggest(sightings, sighting, symbol))
			return -ENOMEM;
	}
	return 0;
}

int sightings_look_at(struct sightings *sightings, const struct binary *binary)
{
	size_t missing = 0;

	vector_for_each(sighting, &sightings->list) {
		if (!sighting->found && look_for(sightings, sighting, binary,
						 missing++ < MAX_FUNCTIONS_WITH_SUGGESTIONS))
			return -ENOMEM;
	}
	return 0;
}

static void describe(const struct sighting *sighting, struct error *description)
{
	const struct suggestion *near = sighting->suggestions;
	char hint[sizeof(description->message)];

	if (sighting->found_elsewhere)
		snprintf(hint, sizeof(hint), "%s does, but the 'library' line rules it out",
			 sighting->found_elsewhere);
	else if (!sighting->library_seen)
		snprintf(hint, sizeof(hint), "no file that was loaded matches the 'library' line");
	else if (near[0].name)
		snprintf(hint, sizeof(hint), "did you mean %s%s%s%s%s?", near[0].name,
			 near[1].name ? " or " : "", near[1].name ?: "", near[2].name ? " or " : "",
			 near[2].name ?: "");
	else
		snprintf(hint, sizeof(hint), "it may be inlined, or its file stripped");
	error_explain(description, ENOENT, "%s:%u: no probed file defines %s; %s",
		      sighting->allocator->source, sighting->function->line,
		      sighting->function->symbol, hint);
}

bool sightings_missing(const struct sightings *sightings, size_t index, struct error *description)
{
	vector_for_each(sighting, &sightings->list) {
		if (!sighting->found && index-- == 0) {
			describe(sighting, description);
			return true;
		}
	}
	return detours_missing(&sightings->detours, index, description);
}

struct detours *sightings_detours(struct sightings *sightings)
{
	return sightings && sightings->list.count ? &sightings->detours : NULL;
}
