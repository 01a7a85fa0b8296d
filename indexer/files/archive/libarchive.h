// libarchive, loaded when an archive is first read. As distributions build it, it brings in libxml2
// and ICU, which would take longer to load than most queries take to answer.
#pragma once

#include "db/base/error.h"

#include <archive.h>
#include <archive_entry.h>

// clang-format off
#define LIBARCHIVE_FUNCTIONS(X) \
	X(entry_filetype) X(entry_hardlink) X(entry_pathname) X(entry_size) X(entry_size_is_set) \
	X(entry_mtime) X(entry_mtime_nsec) X(entry_sparse_next) X(entry_sparse_reset) X(entry_symlink) \
	X(error_string) X(filter_bytes) X(format) X(set_error) \
	X(read_data) X(read_data_skip) X(read_free) X(read_new) X(read_next_header) X(read_open) \
	X(read_open_fd) \
	X(read_support_filter_bzip2) X(read_support_filter_gzip) X(read_support_filter_lzma) \
	X(read_support_filter_rpm) X(read_support_filter_xz) X(read_support_filter_zstd) \
	X(read_support_format_ar) X(read_support_format_cpio) X(read_support_format_tar) \
	X(read_support_format_zip)
// clang-format on

#define LIBARCHIVE_POINTER(name) __typeof__(archive_##name) *name;

// Each function without its prefix "archive_".
extern struct libarchive {
	LIBARCHIVE_FUNCTIONS(LIBARCHIVE_POINTER)
	__typeof__(archive_errno) *error_number;
} libarchive;

// Fills `libarchive`. Safe to call again, and from several threads.
MUST_USE struct error *libarchive_load(void);
