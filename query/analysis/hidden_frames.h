// The chains of frames that can lie, unseen, between two functions of one binary.
#pragma once

#include "db/index.h"

// Why a frame is not in a trace.
enum frame_kind {
	FRAME_SEEN,      // it is
	FRAME_INLINED,   // it has no frame of its own
	FRAME_TAIL_CALL, // it left by a jump before its callee ran
	FRAME_NO_SLED,   // XRay cannot log it
	FRAME_SKIPPED,   // its callee had linked no frame, so a frame-pointer walk passed over it
	FRAME_GAP,       // stands for frames that are missing and cannot be named
};

// "seen", "inlined", "tail-call", "no-sled", "skipped" or "gap".
const char *frame_kind_name(enum frame_kind kind);
