// What the code of the hosts shows, as far as it can put a function in doubt. One thread finds
// that, and another may follow it meanwhile. Its work comes in bursts, so the first must be free to
// run far ahead, which pipeline_run() does not allow.
#pragma once

#include "query/analysis/outline/step_flow.h"
#include "query/analysis/vanished/evidence/vanishing.h"

#include <pthread.h>

enum finding_kind {
	FINDING_FILE,        // code of the file `why.source` may have run
	FINDING_STEPS,       // the function may have run, and these are the states of its steps
	FINDING_UNREAD,      // the same for one that has no definition
	FINDING_WRAPPER,     // and the host is a body of such a one
	FINDING_SILENT_COPY, // nothing shows that a silent copy of it was not entered
	FINDING_FOLDED,      // a call of it may have vanished whole
	FINDING_TARGET,      // a call through a pointer may have been folded
	FINDING_STAND_IN,    // the code of another may have run in its place; with NONE, in any
	                     // instance's
	FINDING_TWIN,        // the same, where that is an identical function
};

struct finding {
	enum finding_kind kind;
	uint32_t host, function;
	struct vanishing why;
	uint32_t definition; // of FINDING_STEPS, as are the states; and of the last two
	union {
		const step_state *states;
		struct target target;
	};
};

typedef VEC(struct finding) finding_list;

struct finding_queue {
	pthread_mutex_t lock;
	pthread_cond_t has_grown;
	finding_list waiting;
	bool is_closed;
};

#define FINDING_QUEUE_EMPTY { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

// Moves the findings to the queue.
void finding_queue_add(struct finding_queue *queue, finding_list *findings, bool is_last);

// Waits for findings, and replaces those of the list with them. False after the last.
bool finding_queue_take(struct finding_queue *queue, finding_list *findings);
