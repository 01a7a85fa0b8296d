#include "query/analysis/selection/spelling.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 128 };

static bool same_letter(char one, char other)
{
	return tolower((unsigned char)one) == tolower((unsigned char)other);
}

size_t spelling_distance(const char *given, const char *candidate)
{
	size_t length = strlen(given), other_length = strnlen(candidate, LONGEST_WORD + 1);
	size_t allowed = LESSER(1 + length / 5, 3);
	if (length > LONGEST_WORD || other_length > LONGEST_WORD ||
	    length > other_length + allowed || other_length > length + allowed)
		return SIZE_MAX;
	size_t rows[3][LONGEST_WORD + 1];
	for (size_t i = 0; i <= length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
		for (size_t j = 0; j <= other_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			size_t replaced =
			        above[j - 1] + !same_letter(given[i - 1], candidate[j - 1]);
			size_t gapped = 1 + LESSER(above[j], row[j - 1]);
			row[j] = LESSER(replaced, gapped);
			if (i > 1 && j > 1 && same_letter(given[i - 1], candidate[j - 2]) &&
			    same_letter(given[i - 2], candidate[j - 1]))
				row[j] = LESSER(row[j], two_above[j - 2] + 1);
		}
	}
	size_t distance = rows[length % 3][other_length];
	return distance <= allowed && distance < length ? distance : SIZE_MAX;
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
	size_t distance = spelling_distance(nearest->given, candidate);
	if (distance != SIZE_MAX && (!nearest->best || distance < nearest->distance)) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
}
