// A summary for a pull request, in GitHub's and GitLab's Markdown.
#pragma once

#include "query/analysis/coverage/coverage.h"
#include "query/output/text/output.h"

// `summary` is a sentence of our own. With `of_lines` it counts lines, and else functions.
void markdown_write(struct output *output, const struct counted *counted,
                    const struct coverage *coverage, bool of_lines, const char *summary);
