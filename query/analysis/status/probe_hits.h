// What a hit on one of clang's pseudo-probes proves.
#pragma once

#include "query/analysis/status/views.h"

// The probe's own place was hit. False if it stands above a call that never returned.
bool hits_prove_pseudo_probe(const struct index *index, const struct view *view,
                             const struct pseudo_probe *probe);
