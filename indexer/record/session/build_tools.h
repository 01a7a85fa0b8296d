// Knows build tools by their names, wherever they are installed.
#pragma once

#include "indexer/record/session/session.h"

enum tool build_tool_role(const char *path);
