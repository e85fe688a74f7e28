#include "shim/pageable.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>
#include <unwind.h>

/* glibc puts this much before what malloc gives, and aligns both to it. */
enum { CHUNK_HEADER = 16, PAGE_BITS = 12, DEEPEST = 256 };

#define FARTHEST_IN_HEAP (UINT64_C(64) << 20)

static _Thread_local char this_thread;

/* 0, or an errno. The kernel does the reading, so a bad address is no fault. */
static int peek(uint64_t address, void *bytes, size_t size)
{
    ssize_t got = process_vm_readv(getpid(), &(struct iovec){bytes, size}, 1,
                                   &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0);

    return got < 0 ? errno : (size_t)got < size ? EIO : 0;
}

struct frame_search {
    struct pageable *buffer;
    unsigned depth;
};

static _Unwind_Reason_Code find_frame(struct _Unwind_Context *frame, void *closure)
{
    struct frame_search *search = closure;
    uintptr_t top = _Unwind_GetCFA(frame);

    if (top <= search->buffer->address)
        return ++search->depth < DEEPEST ? _URC_NO_REASON : _URC_END_OF_STACK;
    /* Across a signal handler's frame, the stack may be another one. */
    if (search->depth && !peek(top - sizeof top, &search->buffer->return_address, sizeof top) &&
        search->buffer->return_address == _Unwind_GetIP(frame))
        search->buffer->frame_top = top;
    return _URC_END_OF_STACK;
}

struct pageable pageable_look(uint64_t address)
{
    struct pageable buffer = {.address = address, .thread = &this_thread};

    peek(address, buffer.first_words, sizeof buffer.first_words);
    if (address > (uintptr_t)__builtin_frame_address(0))
        _Unwind_Backtrace(find_frame, &(struct frame_search){&buffer, 0});
    return buffer;
}

/* A dead frame may lie untouched below the live ones. So may a waiting coroutine's, on another
 * stack, but hardly so near. */
static bool frame_has_returned(const struct pageable *buffer)
{
    enum { SAME_STACK = 16 << 10 };
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uintptr_t word;

    if (peek(buffer->frame_top - sizeof word, &word, sizeof word))
        return false;
    return word != buffer->return_address ||
           (buffer->thread == &this_thread && here - buffer->frame_top < SAME_STACK);
}

/* A small free chunk starts with the next one's address or 0, mixed with its own page number. */
static bool is_on_small_list(uint64_t address, const uint64_t words[2])
{
    uint64_t next = words[0] ^ address >> PAGE_BITS;

    return words[1] && next % CHUNK_HEADER == 0 &&
           (!next || next - address + FARTHEST_IN_HEAP < 2 * FARTHEST_IN_HEAP);
}

/* A larger one is on a list whose neighbours both point back at it. */
static bool is_on_large_list(uint64_t address, const uint64_t words[2])
{
    uint64_t next[2];
    uint64_t previous[2];

    return words[0] && words[1] && (words[0] | words[1]) % CHUNK_HEADER == 0 &&
           !peek(words[0] + CHUNK_HEADER, next, sizeof next) &&
           !peek(words[1] + CHUNK_HEADER, previous, sizeof previous) &&
           next[1] == address - CHUNK_HEADER && previous[0] == address - CHUNK_HEADER;
}

bool pageable_is_dead(const struct pageable *buffer, enum release_kind *how)
{
    uint64_t words[2];
    int error = peek(buffer->address, words, sizeof words);

    if (error == EFAULT) {
        *how = RELEASE_PAGES;
        return peek(buffer->address, words, 1) == EFAULT;
    }
    if (buffer->frame_top) {
        *how = RELEASE_STACK;
        return frame_has_returned(buffer);
    }
    /* A buffer that the program has not filled yet may keep the link from an earlier life. */
    *how = RELEASE_HEAP;
    return !error && buffer->address % CHUNK_HEADER == 0 &&
           ((words[0] != buffer->first_words[0] && is_on_small_list(buffer->address, words)) ||
            is_on_large_list(buffer->address, words));
}
