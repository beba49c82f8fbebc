# SPDX-License-Identifier: GPL-2.0-only
AM_CPPFLAGS = -include config.h -I$(srcdir)/src -Isrc $(DEPS_CFLAGS) $(LIBPERF_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wno-format-nonliteral -Wno-format-truncation $(WERROR_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr
LDADD = libmemprobe.a $(LIBPERF_LIBS) $(DEPS_LIBS) -lm
AM_DISTCHECK_CONFIGURE_FLAGS = --with-linux-source='$(LINUX_SOURCE)'

bin_PROGRAMS = memprobe
noinst_LIBRARIES = libmemprobe.a
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = bootstrap m4/build-libperf tests/programs tests/trace
dist_man_MANS =
nodist_libmemprobe_a_SOURCES =

memprobe_SOURCES = \
	src/cli/cli.c src/cli/cli.h \
	src/cli/commands.h \
	src/cli/main.c

libmemprobe_a_SOURCES = \
	src/event/catalog.c src/event/catalog.h \
	src/event/emitter.c src/event/emitter.h \
	src/event/event.h \
	src/event/tee.c src/event/tee.h \
	src/util/buffer.c src/util/buffer.h \
	src/util/cleanup.h \
	src/util/clock.h \
	src/util/cursor.h \
	src/util/error.c src/util/error.h \
	src/util/file.c src/util/file.h \
	src/util/hash.h \
	src/util/hash_table.c src/util/hash_table.h \
	src/util/interner.c src/util/interner.h \
	src/util/macros.h \
	src/util/output_file.c src/util/output_file.h \
	src/util/text.c src/util/text.h \
	src/util/units.c src/util/units.h \
	src/util/vector.c src/util/vector.h

if BUILD_LIBPERF
BUILT_SOURCES += libperf/libperf.a
libperf/libperf.a:
	$(AM_V_GEN)CC='$(CC)' AR='$(AR)' $(srcdir)/m4/build-libperf '$(LINUX_SOURCE)' libperf
endif

distclean-local:
	rm -rf libperf

# Tests

TEST_EXTENSIONS = .py
PY_LOG_COMPILER = python3 -B
AM_TESTS_ENVIRONMENT = export MEMPROBE_BUILD='$(abs_builddir)' MEMPROBE_SOURCE='$(abs_srcdir)';
TESTS = tests/unit/run
check_PROGRAMS = tests/unit/run

tests_unit_run_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) -Wno-error
tests_unit_run_LDADD = $(LDADD) $(CHECK_LIBS)
tests_unit_run_SOURCES = \
	tests/unit/containers.c \
	tests/unit/run.c tests/unit/unit.h

if !HAVE_CHECK
$(tests_unit_run_OBJECTS): missing-check
missing-check:
	@echo 'The tests need Check: install the package check and configure again.' >&2; exit 1
endif

include m4/arch.am
include m4/probe.am
include m4/stack.am
include m4/recording.am
include m4/report.am
include m4/export.am
include m4/perf.am
include m4/capture.am
include m4/memory.am
include m4/vm.am
include m4/trust.am
