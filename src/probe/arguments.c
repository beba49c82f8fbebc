// SPDX-License-Identifier: GPL-2.0-only
#include "probe/arguments.h"

#include "elf/parameters.h"

static const struct parameter *find_named(const struct parameters *parameters, const char *name,
					  struct error *err)
{
	char known[256] = "";

	for (size_t i = 0; i < parameters->count; i++) {
		size_t used = strlen(known);

		if (strcmp(parameters->list[i].name, name) == 0)
			return &parameters->list[i];
		snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "",
			 parameters->list[i].name);
	}
	error_explain(err, ENOENT, "it has no parameter '%s', only (%s)", name, known);
	return NULL;
}

static int take_parameter(const struct binary *binary, const struct parameters *parameters,
			  const struct argument *argument, enum role role,
			  struct arguments *arguments, struct error *err)
{
	const struct parameter *parameter = &parameters->list[argument->position];

	if (argument->parameter)
		parameter = find_named(parameters, argument->parameter, err);
	else if (argument->position >= parameters->count)
		return error_explain(err, ENOENT, "it has no argument %u", argument->position + 1);
	if (!parameter)
		return -err->code;
	if (!place_fetch(binary->arch, parameter->place).text[0])
		return error_explain(
			err, ENOENT,
			"its parameter '%s' is not an integer or pointer in a known place",
			parameter->name);
	arguments->places[role] = parameter->place;
	arguments->sizes[role] = parameter->size;
	arguments->names[role] = parameter->name;
	return 0;
}

int arguments_locate(struct binary *binary, const struct match *match, enum argument_source source,
		     struct arguments *arguments, struct error *err)
{
	const struct argument *wanted = match->definition->arguments;
	bool needs_dwarf = source == ARGUMENTS_BY_DWARF;
	struct parameters parameters = { 0 };

	*arguments = (struct arguments){ 0 };
	for (enum role role = 0; role < ROLES; role++)
		needs_dwarf |= wanted[role].parameter != NULL;
	if ((needs_dwarf || source == ARGUMENTS_BY_DWARF_IF_ANY) &&
	    !parameters_read(binary, match->symbol.address, &parameters) && needs_dwarf) {
		error_explain(err, ENODATA, "no debug information names its parameters");
		return error_remedy(err, "build it with -g, or give the roles by position");
	}

	for (enum role role = 0; role < ROLES; role++) {
		const struct argument *argument = &wanted[role];
		bool described = argument->position < parameters.count &&
				 parameters.list[argument->position].place.kind != PLACE_NONE;

		if (!argument->present)
			continue;
		arguments->places[role] = place_of_argument(binary->arch, argument->position);
		arguments->sizes[role] = binary->arch->word_size;
		if ((argument->parameter || source == ARGUMENTS_BY_DWARF || described) &&
		    take_parameter(binary, &parameters, argument, role, arguments, err))
			return -err->code;
	}
	return 0;
}
