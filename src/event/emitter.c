// SPDX-License-Identifier: GPL-2.0-only
#include "event/emitter.h"

#include <stdarg.h>

int emit_warning(struct emitter *emitter, bool incomplete, struct error *err, const char *format,
		 ...)
{
	struct event event = { .kind = EVENT_WARNING, .warning.incomplete = incomplete };
	size_t known_strings = interner_count(&emitter->catalog->strings);
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (catalog_add_string(emitter->catalog, text, &event.warning.text))
		return error_no_memory(err);
	return event.warning.text < known_strings ? 0 : emit(emitter, event, err);
}
