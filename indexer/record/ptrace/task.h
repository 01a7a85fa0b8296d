// The threads that the supervisor traces. All but tasks_find() are for a thread that is stopped.
#pragma once

#include "indexer/record/machine/cpu.h"
#include "indexer/record/machine/syscall_kinds.h"
#include "indexer/record/ptrace/space.h"

// The kernel's struct sigaction.
struct signal_action {
	uint64_t handler, flags, restorer, mask;
};

// What the program has asked to happen on SIGTRAP. The threads of a process share one.
struct trap_action {
	struct signal_action asked;
	unsigned users;
	bool stale; // the kernel may have the default instead
};

enum fate {
	FATE_WATCHED,
	FATE_UNCLAIMED, // it is new, and its parent has yet to say so
	FATE_LEAVING,   // it is detached at its next clean stop
	FATE_LENDING,   // there it is put to sleep instead, for another tracer to look at
	FATE_LENT,
	FATE_RETURNING, // it is traced again, and wakes at its next stop
};

// A thread's state while the supervisor has it do something else.
struct saved_state {
	struct cpu cpu;
	uint64_t mask;
};

// A system call with a timeout, on the steady clock. Zeroed outside one.
struct timed_wait {
	int64_t ends_ns; // INT64_MAX for one without, whose end must be seen all the same
	bool restarted;  // the kernel would now wait for longer
};

// What is left of a read or write that a signal has cut short.
struct transfer_rest {
	bool under_way;
	bool is_timed;        // its last try ended as one with a timeout does
	bool has_deadline;    // a timeout is for the whole call, and not for each wait in it
	struct cpu short_end; // the registers with which the program's own call had ended
};

// What the next send or receive on a socket is to fail with. Zeroed if nothing is owed.
struct owed_error {
	int error, descriptor;
	uint64_t socket; // its inode, as the descriptor may come to mean another file
	bool being_paid;
};

struct task {
	struct tasks *tasks;
	pid_t id, process;
	enum fate fate;
	struct space *space;

	struct trap_action *action;
	bool traps_blocked; // as the program has it
	bool sandboxed;     // by seccomp, which may kill for a call that the supervisor makes
	bool stopped;       // by job control
	unsigned handlers;  // entered and not yet returned from
	bool delivering;    // a signal, at these:
	uint64_t signal_pc, signal_sp;

	uint64_t hook;          // the breakpoint whose system call it is about to make, or 0
	enum syscall_kind kind; // of the call whose end must be seen
	struct syscall call;
	uint64_t call_pc;
	bool replaces_code;
	struct signal_action new_action;
	bool asks_default; // in its call, though `new_action` ignores
	struct timed_wait wait;
	struct transfer_rest rest;
	struct owed_error owed;
	int status_file; // its descriptor of one, as in status_file.h; or -1

	bool leaves_last; // of the threads of its process
	pid_t awaited;    // it is held until the supervisor has let go of that thread; or 0
	pid_t borrower;   // of a lent thread
	struct saved_state before_loan;
	int first_stop; // the signal that an unclaimed thread stopped with, at this time:
	int64_t appeared_ns;
};

struct tasks {
	struct session *session;
	VEC(struct task *) all;
	struct map rows;                   // by id; a row may since hold another
	VEC(struct syscall_sites *) sites; // by the row of a code file
	size_t turn;                       // counts the times that a thread was asked for news
	int64_t wake_at_ns;                // when a restarted wait is to end; or 0
	bool may_serve_files;              // some process has shown signs of FUSE
	// A stop that was met while waiting for one thread, for the main loop to take.
	pid_t deferred_id;
	int deferred_status;
};

// Starts to trace a thread, with errno set on failure. Those that it starts are traced too.
bool tasks_seize(pid_t id);

struct task *tasks_find(const struct tasks *tasks, pid_t id);
struct task *tasks_add(struct tasks *tasks, pid_t id);
void tasks_free(struct tasks *tasks);

// For a thread that has taken its leader's id by calling exec.
void task_rename(struct task *task, pid_t id);

// Forgets it, and resumes any thread that was held for it.
void task_remove(struct task *task);
void task_resume_waiters(const struct task *task);

// Gives it an action of its own, which starts as the one it has.
void task_unshare_action(struct task *task);

void task_interrupt(const struct task *task); // it need not be stopped
void task_resume(struct task *task, int signal);

// From now on, each thread that shares its memory stops at every system call.
void task_stop_always(const struct task *task);

// Gives a running thread a moment to stop. The stop is left for the main loop.
void task_await_stop(const struct task *task);

// Lets it go on until it takes that signal, which is pending. False if something else comes first.
bool task_run_to_signal(struct task *task, int signal);

uint64_t task_mask(const struct task *task);
void task_set_mask(const struct task *task, uint64_t mask);

// Saves the registers and the signal mask, and blocks every signal.
bool task_save(const struct task *task, struct saved_state *saved);
void task_restore(const struct task *task, const struct saved_state *saved);

// Where the supervisor may put up to 64 bytes on its stack.
uint64_t task_scratch(const struct task *task);

// Has it make a system call, and gives the result. It must not be entering one of its own. If it is
// stopped for `signal`, that will be delivered again.
int64_t task_inject(struct task *task, int signal, const struct syscall *call);

// The same, for a call that reads or writes `data` at task_scratch(). What was there is put back.
int64_t task_inject_with(struct task *task, int signal, const struct syscall *call, void *data,
                         size_t size);

// For a thread that is entering a system call. It asks for the action of SIGTRAP instead, and makes
// its own call when it goes on. False if it has been killed.
bool task_put_off_call(struct task *task);
