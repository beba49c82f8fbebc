# SPDX-License-Identifier: GPL-2.0-only

# MEMPROBE_REQUIRE(PKG-CONFIG-MODULE, DEBIAN-PACKAGE)
# Adds the module to DEPS_CFLAGS and DEPS_LIBS, or stops and names the package.
AC_DEFUN([MEMPROBE_REQUIRE], [
AC_MSG_CHECKING([for $1])
PKG_CHECK_EXISTS([$1], [AC_MSG_RESULT([yes])], [
	AC_MSG_RESULT([no])
	AC_MSG_ERROR([$1 is missing: install $2, or your distribution's equivalent])])
DEPS_CFLAGS="$DEPS_CFLAGS $($PKG_CONFIG --cflags-only-I "$1" | $SED 's/\(^\| \)-I/\1-isystem /g')"
DEPS_LIBS="$DEPS_LIBS $($PKG_CONFIG --libs "$1")"
AC_SUBST([DEPS_CFLAGS])
AC_SUBST([DEPS_LIBS])
])

# MEMPROBE_REQUIRE_LIBRARY(LIBRARY, FUNCTION, HEADER, DEBIAN-PACKAGE)
# The same for a library that has no pkg-config file.
AC_DEFUN([MEMPROBE_REQUIRE_LIBRARY], [
memprobe_found=no
AC_CHECK_HEADER([$3], [AC_CHECK_LIB([$1], [$2], [memprobe_found=yes])], [], [#include <stddef.h>])
AS_IF([test "$memprobe_found" = no],
	[AC_MSG_ERROR([lib$1 is missing: install $4, or your distribution's equivalent])])
DEPS_LIBS="$DEPS_LIBS -l$1"
])
