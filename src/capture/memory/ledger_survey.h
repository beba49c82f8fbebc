// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_LEDGER_SURVEY_H
#define MEMPROBE_CAPTURE_LEDGER_SURVEY_H

#include "capture/memory/ledger.h"

/*
 * Fills an empty ledger from /proc with a running process's mapped files and break, and with
 * `with_pages`, the anonymous pages that it has already. A process that is gone leaves it empty.
 */
int ledger_survey(struct ledger *ledger, uint32_t tid, bool with_pages, struct error *err);

#endif
