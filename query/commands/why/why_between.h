// `why --between CALLER CALLEE [BINARY...]`: the frames that a trace hides between two functions.
#pragma once

#include "query/cli/command.h"

MUST_USE struct error *why_between(struct context *context);
