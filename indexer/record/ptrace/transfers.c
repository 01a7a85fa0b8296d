#include "indexer/record/ptrace/transfers.h"

#include "indexer/record/ptrace/descriptors.h"
#include "indexer/record/ptrace/waits.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

// The kernel's own result for a call that a signal ended before its first byte. With a timeout it
// is EINTR.
enum { INTERRUPTED = -512 };

// No call transfers more.
enum { MOST_BYTES = 0x7ffff000 };

enum layout { IN_BUFFER, IN_VECTOR, IN_MESSAGE, IN_FILE };

struct transfer_call {
	unsigned number;
	bool sends;
	enum layout layout;
	unsigned flags; // which argument, or 0
};

static const struct transfer_call *transfer_call_of(uint64_t number)
{
	static const struct transfer_call all[] = {
		{ SYS_write, true, IN_BUFFER },       { SYS_read, false, IN_BUFFER },
		{ SYS_writev, true, IN_VECTOR },      { SYS_readv, false, IN_VECTOR },
		{ SYS_sendto, true, IN_BUFFER, 3 },   { SYS_recvfrom, false, IN_BUFFER, 3 },
		{ SYS_sendmsg, true, IN_MESSAGE, 2 }, { SYS_recvmsg, false, IN_MESSAGE, 2 },
		{ SYS_sendfile, true, IN_FILE },
	};
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i].number == number)
			return &all[i];
	return NULL;
}

// As struct iovec. It is empty if nothing is left.
struct piece {
	uint64_t address, size;
};

static struct piece piece_after(struct piece whole, uint64_t done)
{
	uint64_t size = LESSER(whole.size, MOST_BYTES);
	return (struct piece){ whole.address + done, size - LESSER(done, size) };
}

static struct piece piece_of_vector(const struct space *space, uint64_t vector, uint64_t count,
                                    uint64_t done)
{
	struct piece piece;
	for (uint64_t i = 0;
	     i < count && space_read(space, vector + i * sizeof piece, &piece, sizeof piece); i++) {
		if (done < piece.size)
			return piece_after(piece, done);
		done -= piece.size;
	}
	return (struct piece){ 0 };
}

// A vector is finished piece by piece, as the program's memory has no room for another.
static struct piece next_piece(const struct space *space, const struct syscall *call,
                               const struct transfer_call *kind, uint64_t done)
{
	const uint64_t *arguments = call->arguments;
	if (kind->layout == IN_BUFFER)
		return piece_after((struct piece){ arguments[1], arguments[2] }, done);
	if (kind->layout == IN_VECTOR)
		return piece_of_vector(space, arguments[1], arguments[2], done);
	struct msghdr message;
	// Descriptors that come with the rest would be lost.
	if (!space_read(space, arguments[1], &message, sizeof message) ||
	    (message.msg_control && !kind->sends))
		return (struct piece){ 0 };
	return piece_of_vector(space, (uintptr_t)message.msg_iov, message.msg_iovlen, done);
}

static bool is_stream(enum descriptor_kind file)
{
	return file == DESCRIPTOR_TCP || file == DESCRIPTOR_LOCAL_STREAM;
}

// Takes what is done from the count in an argument, and gives whether any is left.
static bool count_down(uint64_t *count, uint64_t done)
{
	*count = piece_after((struct piece){ 0, *count }, done).size;
	return *count;
}

// Changes a call that can simply be made again into its rest. False as for find_rest().
static bool shorten_call(const struct task *task, struct syscall *call, uint64_t done)
{
	uint64_t *arguments = call->arguments;
	int first = (int)arguments[0];
	switch (call->number) {
	case SYS_getrandom:
		arguments[0] += done;
		return count_down(&arguments[1], done);
	// The kernel has moved the offsets of these three. Into a pipe they copy only what fits.
	case SYS_sendfile:
		return count_down(&arguments[3], done) &&
		       descriptor_kind_of(task, first) != DESCRIPTOR_PIPE;
	case SYS_copy_file_range:
		return count_down(&arguments[4], done);
	case SYS_splice:
		arguments[5] |= SPLICE_F_NONBLOCK; // after its first byte it does not wait for more
		return count_down(&arguments[4], done) &&
		       descriptor_kind_of(task, (int)arguments[2]) != DESCRIPTOR_PIPE;
	// On a stream, the last message that these count may not be whole.
	case SYS_recvmmsg:
	case SYS_sendmmsg:
		if (call->number == SYS_recvmmsg && (arguments[3] & MSG_WAITFORONE || arguments[4]))
			return false;
		arguments[1] += done * sizeof(struct mmsghdr);
		arguments[2] = (uint32_t)arguments[2];
		return count_down(&arguments[2], done) &&
		       !is_stream(descriptor_kind_of(task, first));
	default:
		return false;
	}
}

// False if the call is whole, or may well end short without a signal.
static bool find_rest(const struct task *task, const struct syscall *call, uint64_t done,
                      struct syscall *rest, bool *has_deadline)
{
	const uint64_t *arguments = call->arguments;
	const struct transfer_call *kind = transfer_call_of(call->number);
	*rest = *call;
	if (!kind || kind->layout == IN_FILE)
		return shorten_call(task, rest, done);
	struct piece piece = next_piece(task->space, call, kind, done);
	if (!piece.size)
		return false;
	enum descriptor_kind file = descriptor_kind_of(task, (int)arguments[0]);
	if (!is_stream(file)) {
		*rest = (struct syscall){ kind->sends ? SYS_write : SYS_read,
			                  { arguments[0], piece.address, piece.size } };
		return file == (kind->sends ? DESCRIPTOR_PIPE : DESCRIPTOR_ENDLESS);
	}
	*has_deadline = file == DESCRIPTOR_TCP || !kind->sends;
	// A send that has made progress raises no SIGPIPE, and has opened its connection.
	uint64_t flags = kind->flags ? (uint32_t)arguments[kind->flags] : 0;
	if (kind->sends)
		flags = (flags | MSG_NOSIGNAL) & ~(uint64_t)(MSG_FASTOPEN | MSG_ZEROCOPY);
	*rest = (struct syscall){ kind->sends ? SYS_sendto : SYS_recvfrom,
		                  { arguments[0], piece.address, piece.size, flags } };
	// The filter may allow no other call. If this raises SIGPIPE, so would the program's next.
	if (task->sandboxed && call->number == SYS_write)
		rest->number = SYS_write;
	return kind->sends || (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
}

// A stop cuts a call short without a tracer too, so SIGCONT must not resume it.
static bool may_make_rest(const struct task *task, bool is_same_call)
{
	return task->fate == FATE_WATCHED && task->space->spare_syscall && !task->stopped &&
	       (!task->sandboxed || is_same_call);
}

void transfer_resume(struct task *task, const struct cpu *cpu)
{
	struct syscall call, rest;
	int64_t done;
	if (!cpu_syscall(cpu, &call, &done) || done <= 0)
		return;
	task->rest.has_deadline = false;
	if (done >= MOST_BYTES ||
	    !find_rest(task, &call, (uint64_t)done, &rest, &task->rest.has_deadline)) {
		task->wait = (struct timed_wait){ 0 };
		return;
	}
	bool may_time_out = task->rest.is_timed || task->rest.has_deadline;
	task->rest.under_way = may_make_rest(task, rest.number == call.number) &&
	                       !(may_time_out && waits_run_out(task, &call));
	task->rest.is_timed = false;
	struct cpu next = *cpu;
	if (task->rest.under_way) {
		// Asking for the timeout brings the thread back here, so it is asked only once.
		if (task->rest.has_deadline && !task->wait.ends_ns)
			task->wait.ends_ns = INT64_MAX;
		task->rest.short_end = *cpu;
		cpu_prepare_syscall(&next, task->space->spare_syscall, &rest);
	} else {
		task->wait = (struct timed_wait){ 0 };
		cpu_forget_syscall(&next);
	}
	cpu_write(task->id, &next);
}

static void owe_error(struct task *task, const struct syscall *call, int64_t error)
{
	int descriptor = (int)call->arguments[0];
	const struct transfer_call *kind = transfer_call_of(call->number);
	bool comes_again = error == -EAGAIN || error == -EPIPE || error == -EFAULT;
	if (kind && !comes_again && descriptor_kind_of(task, descriptor) == DESCRIPTOR_TCP)
		task->owed = (struct owed_error){ (int)error, descriptor,
			                          descriptor_inode(task, descriptor) };
}

void transfer_return(struct task *task, int64_t result)
{
	if (!task->rest.under_way)
		return;
	task->rest.under_way = false;
	struct cpu *cpu = &task->rest.short_end;
	struct syscall call;
	int64_t done;
	cpu_syscall(cpu, &call, &done);
	task->rest.is_timed = result == -EINTR;
	if (result < 0 && result != INTERRUPTED && result != -EINTR) {
		owe_error(task, &call, result);
		cpu_forget_syscall(cpu); // or SIGPIPE would resume it again
	} else if (result) {
		task_interrupt(task); // to transfer what may still be left
	}
	cpu_set_result(cpu, done + GREATER(result, 0));
	cpu_write(task->id, cpu);
}

void transfer_owed_error_starts(struct task *task)
{
	struct owed_error *owed = &task->owed;
	if (owed->error && descriptor_inode(task, owed->descriptor) != owed->socket)
		*owed = (struct owed_error){ 0 };
	const struct transfer_call *kind = transfer_call_of(task->call.number);
	owed->being_paid = owed->error && kind && (int)task->call.arguments[0] == owed->descriptor;
	if (owed->being_paid && kind->sends)
		cpu_put_first_argument(task->id, UINT64_MAX); // or it would raise SIGPIPE
}

void transfer_owed_error_ends(struct task *task, int64_t result)
{
	struct cpu cpu;
	bool is_due = task->owed.being_paid && result <= 0; // what had arrived is received first
	task->owed.being_paid = false;
	if (!is_due || !cpu_read(task->id, &cpu))
		return;
	cpu_set_first_argument(&cpu, task->call.arguments[0]);
	cpu_set_result(&cpu, task->owed.error);
	cpu_write(task->id, &cpu);
	task->owed = (struct owed_error){ 0 };
}
