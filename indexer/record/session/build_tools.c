#include "indexer/record/session/build_tools.h"

#include "db/io/path.h"

// They start the programs that they have had built.
static const char *const runners[] = {
	"cargo", "cargo-nextest", "rustup", "rustdoc", "go",    "gotestsum", "ctest",
	"cmake", "make",          "gmake",  "ninja",   "meson", "bazel",
};

// All that they load or start is part of the build: plug-ins, procedural macros, linkers.
static const char *const builders[] = {
	"rustc",   "clippy-driver", "rust-lld", "rust-objcopy", "cc",   "c++",
	"gcc",     "g++",           "clang",    "clang++",      "cc1",  "cc1plus",
	"lto1",    "collect2",      "as",       "ar",           "ld",   "ld.lld",
	"ld.gold", "ld.bfd",        "ld.mold",  "lld",          "mold", "ccache",
	"sccache",
};

// Compilers also go by names like x86_64-linux-gnu-gcc-12.
static bool is_named(const char *name, const char *tool)
{
	size_t length = strlen(name);
	const char *dash = strrchr(name, '-');
	if (dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789.")])
		length = (size_t)(dash - name);
	size_t tool_length = strlen(tool);
	if (length < tool_length || memcmp(name + length - tool_length, tool, tool_length) != 0)
		return false;
	return length == tool_length ||
	       (name[length - tool_length - 1] == '-' && strstr(name, "-linux-"));
}

static bool is_any(const char *name, const char *const *tools, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (is_named(name, tools[i]))
			return true;
	return false;
}

enum tool build_tool_role(const char *path)
{
	const char *name = path_name(path);
	// `go test -json` runs the tests through test2json.
	if (is_any(name, runners, COUNT_OF(runners)) ||
	    glob_matches_path("pkg/tool/*/test2json", path))
		return TOOL_RUNNER;
	bool is_build_script =
	        starts_with(name, "build-script-") || starts_with(name, "build_script_");
	if (is_build_script || glob_matches_path("pkg/tool/linux_*/*", path) ||
	    is_any(name, builders, COUNT_OF(builders)))
		return TOOL_BUILDER;
	return TOOL_NONE;
}
