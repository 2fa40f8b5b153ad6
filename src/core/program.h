/* How a program reports to its driver: see primitives/program.h. */
#pragma once

#include "core/kernel.h"

/* What a word's `bits` are to rank_words. */
typedef enum word_unit { WORD_OF_MARKS, WORD_IS_SIZE } word_unit;

/* Enough to rank a bitmap of 2^31 items, on any back end. */
enum { RANK_WORKSPACE_BYTES = 8192 };

/* A fault is an item's index above a shoal_fault, so the least one is that of the first item. */
enum { FAULT_BITS = 8 };
#define NO_FAULT UINT64_MAX

SHOAL_HOST_FN uint64_t fault_at(int64_t index, shoal_fault kind) {
    return (uint64_t)index << FAULT_BITS | (uint64_t)kind;
}

SHOAL_HOST_FN shoal_fault fault_kind(uint64_t fault) {
    return fault == NO_FAULT ? SHOAL_FAULT_NONE : (shoal_fault)(fault % (1U << FAULT_BITS));
}

SHOAL_HOST_FN int64_t fault_index(uint64_t fault) {
    return fault == NO_FAULT ? -1 : (int64_t)(fault >> FAULT_BITS);
}

/* What a program tells a host that waits. No field is ever REPORT_PENDING. */
typedef struct program_report {
    uint64_t count, second_count, fault;
    uint64_t left_undone; /* what the driver must still do, as its operation numbers that; or 0 */
} program_report;

#define REPORT_PENDING (UINT64_MAX - 1)

/* The first member of every program's state. */
typedef struct program_frame {
    program_report *mailbox; /* in host memory; NULL in an asynchronous call, */
    shoal_outcome *outcome;  /* which has this instead */
    uint64_t *fault;
    void *workspace;       /* of RANK_WORKSPACE_BYTES */
    bool leaves_last_step; /* to the driver, so that results can go to the host beside it */
} program_frame;

SHOAL_FN void note_fault(const program_frame *frame, int64_t index, shoal_fault kind) {
    atomic_min64(frame->fault, fault_at(index, kind));
}

/* For one thread, after all others have finished. */
SHOAL_FN void report_in_part(const program_frame *frame, int64_t count, int64_t second_count,
                             uint64_t fault, int left_undone) {
    const bool fine = fault == NO_FAULT;
    if (frame->outcome) {
        const shoal_outcome outcome = {fine ? count : 0, fault_index(fault),
                                       fine ? SHOAL_OK : SHOAL_ERROR_VALUE, fault_kind(fault)};
        *frame->outcome = outcome;
    } else {
        const program_report report = {(uint64_t)count, (uint64_t)second_count, fault,
                                       (uint64_t)left_undone};
        *frame->mailbox = report;
    }
}

SHOAL_FN void send_report(const program_frame *frame, int64_t count, uint64_t fault) {
    report_in_part(frame, count, 0, fault, 0);
}

/* A length that may come from the device: -1 if it is not from 0 to `capacity`. */
SHOAL_FN int64_t length_within(const int64_t *length, int64_t capacity) {
    if (!length)
        return capacity;
    return *length >= 0 && *length <= capacity ? *length : -1;
}
