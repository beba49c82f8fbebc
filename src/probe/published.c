// SPDX-License-Identifier: GPL-2.0-only
#include "probe/probe_set.h"

int probe_set_open_installed(struct probe_set **set, struct error *err)
{
	*set = NULL;
	error_explain(err, EACCES, "recording needs root");
	return error_remedy(err, "run the command with sudo");
}
