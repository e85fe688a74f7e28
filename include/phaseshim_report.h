/* phaseshim_report.h: reads operations and tensors out of a recording. It needs no GPU.
 *
 * Build with `pkg-config --cflags --libs phaseshim-report`. A report is for one thread at a time.
 * Functions that return an int give 0, or one of the errors below with the cause in
 * phaseshim_report_error(). None exits, whatever the file holds. Descriptions are JSON, with the
 * fields of `phasediff list --json` and `phasediff map --json`. */
#ifndef PHASESHIM_REPORT_H
#define PHASESHIM_REPORT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct phaseshim_report phaseshim_report;

#define PHASESHIM_FAILED (-1)
/* The report has no such operation, step, kernel or range. The error lists the nearest. */
#define PHASESHIM_NOT_FOUND (-2)
/* The error says why, and with which variables a second run keeps it. */
#define PHASESHIM_NOT_KEPT (-3)

#define PHASESHIM_MAX_RANK 8

/* Each is written as on phasediff's command line, and NULL accepts all. */
typedef struct {
    const char *id; /* "7", "7-9" or "7-", as are the next three */
    const char *step;
    const char *replay;
    const char *graph;
    const char *name; /* globs, as is the next */
    const char *range;
    const char *kind;
} phaseshim_filter;

typedef enum {
    PHASESHIM_INPUT,
    PHASESHIM_OUTPUT,
    PHASESHIM_OUTPUT_BEFORE /* an output's memory, as the operation found it */
} phaseshim_role;

typedef struct {
    void *data; /* little-endian, with no gaps, the last axis innermost */
    uint64_t bytes;
    const char *dtype; /* as NumPy and ml_dtypes name it; the library's own */
    uint64_t shape[PHASESHIM_MAX_RANK];
    uint32_t rank;
} phaseshim_tensor;

/* The last failure on this thread, as a sentence. */
const char *phaseshim_report_error(void);

/* Reads the report. Values stay on disk until they are asked for. */
int phaseshim_report_open(const char *path, phaseshim_report **report);
void phaseshim_report_close(phaseshim_report *report);

/* For the `ids`, `json` and `data` that the functions below hand out. */
void phaseshim_report_free(void *memory);

/* The operations that pass the filter, in order. Ids count from 1. */
int phaseshim_report_select(phaseshim_report *report, const phaseshim_filter *filter,
                            uint32_t **ids, size_t *count);

int phaseshim_report_describe(phaseshim_report *report, uint32_t id, char **json);

/* How many inputs or outputs it has. Where no probe saw which they are, that is an error. */
int phaseshim_report_count(phaseshim_report *report, uint32_t id, phaseshim_role role,
                           uint32_t *count);

/* `number` counts from 0. With a `dtype`, the bytes are read as that type. */
int phaseshim_report_tensor(phaseshim_report *report, uint32_t id, phaseshim_role role,
                            uint32_t number, const char *dtype, phaseshim_tensor *tensor);

/* An array of the eager operations that pass the filter, each with its counterpart. */
int phaseshim_report_map(phaseshim_report *eager, phaseshim_report *replay,
                         const phaseshim_filter *filter, char **json);

#ifdef __cplusplus
}
#endif

#endif
