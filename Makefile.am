# SPDX-License-Identifier: GPL-2.0-only
AM_CPPFLAGS = -include config.h -I$(srcdir)/src -Isrc $(DEPS_CFLAGS) $(LIBPERF_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wno-format-nonliteral -Wno-format-truncation $(WERROR_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr
LDADD = libmemprobe.a $(LIBPERF_LIBS) $(DEPS_LIBS) -lm -lresolv
AM_DISTCHECK_CONFIGURE_FLAGS = --with-linux-source='$(LINUX_SOURCE)'

bin_PROGRAMS = memprobe
noinst_LIBRARIES = libmemprobe.a
nodist_libmemprobe_a_SOURCES =
BUILT_SOURCES =
CLEANFILES =

memprobe_SOURCES = \
	src/cli/cli.c src/cli/cli.h \
	src/cli/commands.h \
	src/cli/destination.c src/cli/destination.h \
	src/cli/diff.c \
	src/cli/doctor.c \
	src/cli/export.c \
	src/cli/input.c src/cli/input.h \
	src/cli/install.c \
	src/cli/list.c \
	src/cli/main.c \
	src/cli/perf.c src/cli/perf.h \
	src/cli/perf_record.c \
	src/cli/progress.c src/cli/progress.h \
	src/cli/record.c \
	src/cli/record_options.c src/cli/record_options.h \
	src/cli/report.c \
	src/cli/report_options.c src/cli/report_options.h \
	src/cli/session.c src/cli/session.h \
	src/cli/session_options.c src/cli/session_options.h \
	src/cli/top.c \
	src/cli/top_options.c src/cli/top_options.h \
	src/cli/top_transcript.c src/cli/top_transcript.h \
	src/cli/uninstall.c

libmemprobe_a_SOURCES = \
	src/analysis/activity.c src/analysis/activity.h \
	src/analysis/call_tree.c src/analysis/call_tree.h \
	src/analysis/chains.c src/analysis/chains.h \
	src/analysis/diff.c src/analysis/diff.h \
	src/analysis/findings.c src/analysis/findings.h \
	src/analysis/frames.c src/analysis/frames.h \
	src/analysis/histogram.h \
	src/analysis/lookahead.c src/analysis/lookahead.h \
	src/analysis/naming.c src/analysis/naming.h \
	src/analysis/notes.c src/analysis/notes.h \
	src/analysis/pattern.c src/analysis/pattern.h \
	src/analysis/replay.c src/analysis/replay.h \
	src/analysis/replay_blocks.c \
	src/analysis/replay_figures.c \
	src/analysis/replay_state.h \
	src/analysis/runtime.c src/analysis/runtime.h \
	src/analysis/short_name.c src/analysis/short_name.h \
	src/analysis/sites.c src/analysis/sites.h \
	src/analysis/slices.c src/analysis/slices.h \
	src/analysis/suppressions.c src/analysis/suppressions.h \
	src/analysis/tally.c src/analysis/tally.h \
	src/analysis/timeline.c src/analysis/timeline.h \
	src/analysis/totals.c src/analysis/totals.h \
	src/analysis/trends.c src/analysis/trends.h \
	src/analysis/wrappers.c src/analysis/wrappers.h \
	src/arch/aarch64.c \
	src/arch/arch.c src/arch/arch.h \
	src/arch/arm.c \
	src/arch/code.c src/arch/code.h \
	src/arch/decode_aarch64.c \
	src/arch/decode_x86.c \
	src/arch/flow.h \
	src/arch/flow_callees.c \
	src/arch/flow_entry.c \
	src/arch/flow_frame.c src/arch/flow_frame.h \
	src/arch/flow_sites.c \
	src/arch/host.c \
	src/arch/i386.c \
	src/arch/instruction.h \
	src/arch/place.c src/arch/place.h \
	src/arch/ppc64le.c \
	src/arch/registers.c src/arch/registers.h \
	src/arch/riscv64.c \
	src/arch/s390x.c \
	src/arch/state.c src/arch/state.h \
	src/arch/system_calls.c src/arch/system_calls.h \
	src/arch/walk.c src/arch/walk.h \
	src/arch/x86_64.c \
	src/capture/account.c src/capture/account.h \
	src/capture/allocators.c src/capture/allocators.h \
	src/capture/anchors.c src/capture/anchors.h \
	src/capture/backlog.c src/capture/backlog.h \
	src/capture/candidates.c src/capture/candidates.h \
	src/capture/capture.c src/capture/capture.h \
	src/capture/capture_setup.c \
	src/capture/capture_state.h \
	src/capture/census.c src/capture/census.h \
	src/capture/coverage.c src/capture/coverage.h \
	src/capture/cpu_watch.c src/capture/cpu_watch.h \
	src/capture/drainer.c src/capture/drainer.h \
	src/capture/drainer_lock.h \
	src/capture/feed.c src/capture/feed.h \
	src/capture/fitter.c src/capture/fitter.h \
	src/capture/follower.c src/capture/follower.h \
	src/capture/guardian.c src/capture/guardian.h \
	src/capture/hits.c src/capture/hits.h \
	src/capture/kernel_record.c src/capture/kernel_record.h \
	src/capture/launch.c src/capture/launch.h \
	src/capture/memory/call_taps.c src/capture/memory/call_taps.h \
	src/capture/memory/fault_taps.c src/capture/memory/fault_taps.h \
	src/capture/memory/growth.c \
	src/capture/memory/ledger.c src/capture/memory/ledger.h \
	src/capture/memory/ledger_survey.c src/capture/memory/ledger_survey.h \
	src/capture/memory/mapped_heap.c \
	src/capture/memory/memory_calls.c src/capture/memory/memory_calls.h \
	src/capture/memory/memory_rules.h \
	src/capture/nesting.c src/capture/nesting.h \
	src/capture/openings.c src/capture/openings.h \
	src/capture/pacer.c src/capture/pacer.h \
	src/capture/pairing.c src/capture/pairing.h \
	src/capture/pause.c src/capture/pause.h \
	src/capture/procfs.c src/capture/procfs.h \
	src/capture/ring.c src/capture/ring.h \
	src/capture/taps.c src/capture/taps.h \
	src/capture/target.c src/capture/target.h \
	src/capture/tasks.c src/capture/tasks.h \
	src/capture/trace_format.c src/capture/trace_format.h \
	src/elf/binary.c src/elf/binary.h \
	src/elf/debug_file.c src/elf/debug_file.h \
	src/elf/dependencies.c src/elf/dependencies.h \
	src/elf/elf_file.c src/elf/elf_file.h \
	src/elf/libcs.c src/elf/libcs.h \
	src/elf/listing.c src/elf/listing.h \
	src/elf/loader_paths.c src/elf/loader_paths.h \
	src/elf/mapped_elf.c src/elf/mapped_elf.h \
	src/elf/parameters.c src/elf/parameters.h \
	src/elf/root.c src/elf/root.h \
	src/elf/symbols.c src/elf/symbols.h \
	src/event/catalog.c src/event/catalog.h \
	src/event/emitter.c src/event/emitter.h \
	src/event/event.h \
	src/event/qt_names.h \
	src/event/tee.c src/event/tee.h \
	src/import/ftrace.c \
	src/import/ftrace_line.c src/import/ftrace_line.h \
	src/import/import.h \
	src/import/importer.c src/import/importer.h \
	src/import/memory_event.c src/import/memory_event.h \
	src/import/perf_data.c \
	src/import/perf_events.c src/import/perf_events.h \
	src/import/releases.c src/import/releases.h \
	src/import/silences.c src/import/silences.h \
	src/output/chrome.c \
	src/output/export.c src/output/export.h \
	src/output/folded.c \
	src/output/heaptrack.c \
	src/output/html.c src/output/html.h \
	src/output/html_detail.c \
	src/output/json.c src/output/json.h \
	src/output/json_values.c src/output/json_values.h \
	src/output/massif.c \
	src/output/perf.c \
	src/output/pprof.c \
	src/output/probe_list.c src/output/probe_list.h \
	src/output/svg.c \
	src/output/terminal.c src/output/terminal.h \
	src/output/text.c src/output/text.h \
	src/output/text_charts.c \
	src/output/text_diff.c \
	src/output/text_frames.c \
	src/output/text_page.c src/output/text_page.h \
	src/output/text_patterns.c \
	src/output/text_printer.h \
	src/output/text_sites.c \
	src/output/text_summary.c \
	src/output/text_tables.c \
	src/output/text_trees.c \
	src/output/top_view.c src/output/top_view.h \
	src/probe/allocator.h \
	src/probe/arguments.c src/probe/arguments.h \
	src/probe/definitions.c src/probe/definitions.h \
	src/probe/detours.c src/probe/detours.h \
	src/probe/fused.h \
	src/probe/group_access.c src/probe/group_access.h \
	src/probe/installation.c src/probe/installation.h \
	src/probe/installed_set.c \
	src/probe/match.c src/probe/match.h \
	src/probe/ownership.c src/probe/ownership.h \
	src/probe/parser.c \
	src/probe/placement.c src/probe/placement.h \
	src/probe/plan.c src/probe/plan.h \
	src/probe/probe_set.c src/probe/probe_set.h \
	src/probe/publication.c src/probe/publication.h \
	src/probe/published_file.c src/probe/published_file.h \
	src/probe/qt_events.c src/probe/qt_events.h \
	src/probe/sightings.c src/probe/sightings.h \
	src/probe/signature.c \
	src/probe/tracing.c src/probe/tracing.h \
	src/probe/wrappers.c src/probe/wrappers.h \
	src/stack/address_space.c src/stack/address_space.h \
	src/stack/call_chain.c src/stack/call_chain.h \
	src/stack/expression.c src/stack/expression.h \
	src/stack/frame_from_code.c src/stack/frame_from_code.h \
	src/stack/frame_rule.c src/stack/frame_rule.h \
	src/stack/function_name.c src/stack/function_name.h \
	src/stack/image.c src/stack/image.h \
	src/stack/image_cache.c \
	src/stack/mappings.h \
	src/stack/range_index.c src/stack/range_index.h \
	src/stack/scope_tree.c src/stack/scope_tree.h \
	src/stack/source_map.c src/stack/source_map.h \
	src/stack/symbol_table.c src/stack/symbol_table.h \
	src/stack/unwind.c \
	src/stack/vdso.c src/stack/vdso.h \
	src/store/catalog_codec.c src/store/catalog_codec.h \
	src/store/checkpoint.c src/store/checkpoint.h \
	src/store/chunk.c src/store/chunk.h \
	src/store/event_codec.h \
	src/store/event_decode.c \
	src/store/event_details.c src/store/event_details.h \
	src/store/event_encode.c \
	src/store/event_model.h \
	src/store/excerpt.c src/store/excerpt.h \
	src/store/format.h \
	src/store/history_ring.c src/store/history_ring.h \
	src/store/perf_encode.c src/store/perf_encode.h \
	src/store/perf_format.h \
	src/store/perf_layout.c src/store/perf_layout.h \
	src/store/perf_metadata.c src/store/perf_metadata.h \
	src/store/perf_order.c src/store/perf_order.h \
	src/store/perf_reader.c src/store/perf_reader.h \
	src/store/perf_writer.c src/store/perf_writer.h \
	src/store/recent.h \
	src/store/recording.h \
	src/store/recording_reader.c \
	src/store/recording_writer.c \
	src/store/split.c src/store/split.h \
	src/util/blocks.c src/util/blocks.h \
	src/util/buffer.c src/util/buffer.h \
	src/util/cleanup.h \
	src/util/clock.h \
	src/util/cursor.h \
	src/util/error.c src/util/error.h \
	src/util/file.c src/util/file.h \
	src/util/hash.h \
	src/util/hash_table.c src/util/hash_table.h \
	src/util/interner.c src/util/interner.h \
	src/util/kernel.h \
	src/util/macros.h \
	src/util/output_file.c src/util/output_file.h \
	src/util/text.c src/util/text.h \
	src/util/units.c src/util/units.h \
	src/util/vector.c src/util/vector.h

dist_man_MANS = \
	man/memprobe-diff.1 \
	man/memprobe-doctor.1 \
	man/memprobe-export.1 \
	man/memprobe-install.1 \
	man/memprobe-list.1 \
	man/memprobe-perf.1 \
	man/memprobe-probes.5 \
	man/memprobe-qtcreator.1 \
	man/memprobe-record.1 \
	man/memprobe-recording.5 \
	man/memprobe-report.1 \
	man/memprobe-suppressions.5 \
	man/memprobe-top.1 \
	man/memprobe-uninstall.1 \
	man/memprobe.1

EXTRA_DIST = \
	$(html_files) \
	bootstrap \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/docs \
	debian/rules \
	debian/source/format debian/source/options \
	docs \
	m4/build-libperf \
	probes/memprobe.service.in \
	src/cli/memprobe-qtcreator.in \
	src/output/html/tsconfig.json \
	src/output/pprof.proto \
	tests/bench \
	tests/fixtures \
	tests/fuzz \
	tests/package \
	tests/programs \
	tests/trace \
	tests/vm

distclean-local: clean-vm
	rm -rf libperf sanitized threads fuzz go-cache

# Generated sources

if BUILD_LIBPERF
BUILT_SOURCES += libperf/libperf.a
libperf/libperf.a:
	$(AM_V_GEN)CC='$(CC)' AR='$(AR)' $(srcdir)/m4/build-libperf '$(LINUX_SOURCE)' libperf
endif

# In order of precedence: the first to name a function defines it.
probesdir = $(pkgdatadir)/probes
dist_probes_DATA = \
	probes/glibc.ini \
	probes/musl.ini \
	probes/jemalloc.ini \
	probes/tcmalloc.ini \
	probes/mimalloc.ini \
	probes/other.ini \
	probes/operator-new.ini

nodist_libmemprobe_a_SOURCES += src/probe/built_in.c
CLEANFILES += src/probe/built_in.c
src/probe/built_in.c: $(dist_probes_DATA) Makefile
	$(AM_V_GEN)$(MKDIR_P) src/probe && { \
		echo '#include "probe/allocator.h"'; \
		echo 'const struct built_in_file built_in_files[] = {'; \
		for file in $(dist_probes_DATA); do \
			echo "{ \"$$file\","; \
			$(SED) -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n"/' $(srcdir)/$$file || exit; \
			echo '},'; \
		done; \
		echo '{ NULL, NULL } };'; \
	} >$@.tmp && mv $@.tmp $@

pprof_generated = src/output/pprof.pb-c.c src/output/pprof.pb-c.h
nodist_libmemprobe_a_SOURCES += $(pprof_generated)
BUILT_SOURCES += $(pprof_generated)
CLEANFILES += $(pprof_generated)

src/output/pprof.pb-c.c: src/output/pprof.proto
	$(AM_V_GEN)$(MKDIR_P) src/output && \
		$(PROTOC_C) --proto_path=$(srcdir)/src/output --c_out=src/output pprof.proto
src/output/pprof.pb-c.h: src/output/pprof.pb-c.c ;
src/output/pprof.$(OBJEXT): src/output/pprof.pb-c.h

html_template = src/output/html/report.html
html_style = src/output/html/report.css
html_script = \
	src/output/html/page.js \
	src/output/html/model.js \
	src/output/html/timeline.js \
	src/output/html/flame.js \
	src/output/html/sites.js \
	src/output/html/main.js
html_files = $(html_template) $(html_style) $(html_script)

nodist_libmemprobe_a_SOURCES += src/output/html_files.c
CLEANFILES += src/output/html_files.c

src/output/html_files.c: $(html_files)
	$(AM_V_GEN)$(MKDIR_P) src/output && ( \
		embed() { \
			echo "const char $$1[] ="; shift; \
			LC_ALL=C $(SED) -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' "$$@" && echo ';'; \
		}; \
		cd $(srcdir) && echo '#include "output/html.h"' && \
		embed html_template $(html_template) && \
		embed html_style $(html_style) && \
		embed html_script $(html_script) \
	) >$@.tmp && mv $@.tmp $@

# Installed beside the program

systemdunitdir = $(prefix)/lib/systemd/system
nodist_systemdunit_DATA = memprobe.service
CLEANFILES += memprobe.service
memprobe.service: probes/memprobe.service.in Makefile
	$(AM_V_GEN)$(SED) 's|@bindir[@]|$(bindir)|' $(srcdir)/probes/memprobe.service.in >$@

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
dist_bashcompletion_DATA = src/cli/completion/memprobe
dist_zshcompletion_DATA = src/cli/completion/_memprobe

# Qt Creator finds perf on its PATH alone, so a private folder holds a link of that name.

bin_SCRIPTS = memprobe-qtcreator
CLEANFILES += memprobe-qtcreator libexec/perf

memprobe-qtcreator: src/cli/memprobe-qtcreator.in Makefile
	$(AM_V_at)$(MKDIR_P) libexec && ln -sf ../memprobe libexec/perf
	$(AM_V_GEN)sed 's|@pkglibexecdir[@]|$(pkglibexecdir)|' \
		$(srcdir)/src/cli/memprobe-qtcreator.in >$@ && chmod +x $@

install-exec-local:
	$(MKDIR_P) '$(DESTDIR)$(pkglibexecdir)'
	ln -sfr '$(DESTDIR)$(bindir)/memprobe' '$(DESTDIR)$(pkglibexecdir)/perf'

uninstall-local:
	rm -f '$(DESTDIR)$(pkglibexecdir)/perf'

# Tests

TEST_EXTENSIONS = .py
PY_LOG_COMPILER = python3 -B
AM_TESTS_ENVIRONMENT = export MEMPROBE_BUILD='$(abs_builddir)' MEMPROBE_SOURCE='$(abs_srcdir)';
check_PROGRAMS = tests/unit/run

TESTS = \
	tests/trace/test_allocators.py \
	tests/trace/test_attach.py \
	tests/trace/test_completion.py \
	tests/trace/test_diff.py \
	tests/trace/test_dry_run.py \
	tests/trace/test_export.py \
	tests/trace/test_faults.py \
	tests/trace/test_growth.py \
	tests/trace/test_guide.py \
	tests/trace/test_html.py \
	tests/trace/test_import.py \
	tests/trace/test_import_formats.py \
	tests/trace/test_install.py \
	tests/trace/test_limits.py \
	tests/trace/test_long_runs.py \
	tests/trace/test_mmap.py \
	tests/trace/test_probe_files.py \
	tests/trace/test_qt_creator.py \
	tests/trace/test_random_programs.py \
	tests/trace/test_real_programs.py \
	tests/trace/test_record.py \
	tests/trace/test_recording_size.py \
	tests/trace/test_report.py \
	tests/trace/test_rootless.py \
	tests/trace/test_stacks.py \
	tests/trace/test_top.py \
	tests/unit/run

tests_unit_run_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) -Wno-error
tests_unit_run_LDADD = $(LDADD) $(CHECK_LIBS)
tests_unit_run_SOURCES = \
	tests/unit/address_space.c \
	tests/unit/arch.c \
	tests/unit/containers.c \
	tests/unit/debug_file.c \
	tests/unit/definitions.c \
	tests/unit/drainer.c \
	tests/unit/elf_limits.c \
	tests/unit/feed.c \
	tests/unit/flow_entry.c \
	tests/unit/flow_returns.c \
	tests/unit/flow_sample.c tests/unit/flow_sample.h \
	tests/unit/flow_stores.c \
	tests/unit/folding.c \
	tests/unit/forgery.h \
	tests/unit/function_name.c \
	tests/unit/histories.c tests/unit/histories.h \
	tests/unit/long_runs.c \
	tests/unit/recording.c \
	tests/unit/recording_fixture.c \
	tests/unit/recording_forged.c \
	tests/unit/replay.c \
	tests/unit/replay_model.c \
	tests/unit/ring.c \
	tests/unit/run.c \
	tests/unit/scene.c tests/unit/scene.h \
	tests/unit/slices.c \
	tests/unit/stack_fixture.c tests/unit/stack_fixture.h \
	tests/unit/suppressions.c \
	tests/unit/trends.c \
	tests/unit/unit.h \
	tests/unit/unwind.c \
	tests/unit/unwind_aarch64.c

if !HAVE_CHECK
$(tests_unit_run_OBJECTS): missing-check
missing-check:
	@echo 'The tests need Check: install the package check and configure again.' >&2; exit 1
endif

# The benchmark

EXTRA_PROGRAMS = tests/bench/floor
CLEANFILES += $(EXTRA_PROGRAMS)

bench: memprobe$(EXEEXT) tests/bench/floor$(EXEEXT)
	$(AM_TESTS_ENVIRONMENT) python3 -B $(srcdir)/tests/bench/bench.py $(BENCH_FLAGS)
.PHONY: bench

# Other kernels and CPUs, in guests

# GUEST_TESTS names classes or tests of tests/vm/test_guest.py; the default is all of them.
guest_checks = check-vm-amd64 check-vm-arm64
.PHONY: check-vm check-vm-short $(guest_checks) clean-vm

check-vm check-vm-short: $(guest_checks)
check-vm-short: GUEST_TESTS = \
	Cpus.test_briefly_online_is_reported \
	Family.test_forked_children_with_threads_on_one_cpu \
	Installed.test_listed_and_used_by_an_ordinary_user \
	Stacks.test_protected_branches

$(guest_checks): check-vm-%: all
	@$(AM_TESTS_ENVIRONMENT) GUEST=$* LINUX_SOURCE='$(LINUX_SOURCE)' \
		PYTHONPATH='$(abs_srcdir)/tests/trace' $(PY_LOG_COMPILER) \
		$(srcdir)/tests/vm/test_guest.py $(GUEST_TESTS)

clean-vm:
	rm -rf vm

# Instrumented builds, each in a folder beneath this one. They share its libperf.

CLANG = clang
clang_cflags = -O1 -gline-tables-only -fno-omit-frame-pointer -Wno-unknown-warning-option
sanitized_cflags = $(clang_cflags) \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
threads_cflags = $(clang_cflags) -fsanitize=thread

sanitized/Makefile threads/Makefile: | $(BUILT_SOURCES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { test ! -d libperf || cp -R libperf $(@D); } && cd $(@D) && \
		'$(abs_srcdir)/configure' --quiet --with-linux-source='$(LINUX_SOURCE)' \
		CC='$(CLANG)' CFLAGS='$($(@D)_cflags)'

# Folder, then arguments. Reports go to files, so that none hides in a test that expects a failure.
instrumented_check = rm -f $(1)/report.*; \
	options='exitcode=99 print_stacktrace=1 log_path="$(abs_builddir)/$(1)/report"'; \
	ASAN_OPTIONS=$$options UBSAN_OPTIONS=$$options TSAN_OPTIONS=$$options \
	$(MAKE) -C $(1) check $(2); status=$$?; ! cat $(1)/report.* 2>/dev/null && exit $$status

check-sanitized: sanitized/Makefile
	+@$(call instrumented_check,sanitized)

check-sanitized-short: check-fuzz check-sanitized-unit

# Waits for the fuzzers' build, which is in the same folder, and then runs beside them.
check-sanitized-unit: fuzzers
	+@$(call instrumented_check,sanitized,TESTS=tests/unit/run VERBOSE=1)

# The tests that keep the recorder's threads busiest.
thread_tests = attach faults long_runs random_programs record rootless
check-threads: threads/Makefile
	+@$(call instrumented_check,threads,TESTS='$(thread_tests:%=tests/trace/test_%.py)')

# Fuzzers

FUZZERS = elf_plan ftrace perf_data probe_file recording suppressions unwind
FUZZ_SECONDS = 600
run_fuzzers = $(AM_TESTS_ENVIRONMENT) PYTHONPATH='$(abs_srcdir)/tests/trace' \
	$(PY_LOG_COMPILER) $(srcdir)/tests/fuzz/run.py

fuzzer-%: tests/fuzz/%.c libmemprobe.a
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer $(AM_LDFLAGS) $(LDFLAGS) -o $@ $< $(LDADD)

fuzzers: all sanitized/Makefile
	$(MAKE) -C sanitized $(FUZZERS:%=fuzzer-%)

fuzz: fuzzers
	@$(run_fuzzers) --seconds $(FUZZ_SECONDS) $(FUZZERS)

check-fuzz: fuzzers
	@$(run_fuzzers) $(FUZZERS)

# Installations, each in a fresh Debian tree

PACKAGE_STAGES = clone tarball deb-build deb-install suite
check-package: dist
	$(srcdir)/tests/package/check '$(abs_srcdir)' $(distdir).tar.xz $(PACKAGE_STAGES)

.PHONY: check-fuzz check-package check-sanitized check-sanitized-short check-sanitized-unit \
	check-threads fuzz fuzzers
