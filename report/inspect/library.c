/* report/inspect/library.c: the functions of phaseshim_report.h. */
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>

#include "include/phaseshim_report.h"
#include "report/inspect/describe.h"
#include "report/inspect/selection.h"
#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/read/scratch.h"

#define PUBLIC __attribute__((visibility("default")))

_Static_assert(PHASESHIM_MAX_RANK == MAX_RANK, "a tensor's shape must fit");

struct phaseshim_report {
    struct subject subject;
    char *path;
};

/* The arguments of any of the functions, and its results. */
struct call {
    phaseshim_report *report;
    phaseshim_report *eager;
    const phaseshim_filter *filter;
    uint32_t id;
    struct tensor_request request;
    const char *text;
    void *result;
    size_t count;
    phaseshim_tensor tensor;
};

static _Thread_local char last_error[8192];

/* Takes over `problem`, and gives 0 if there is none. */
static int answer(char *problem, int status)
{
    if (!problem)
        return 0;
    char *shown = printable(problem);

    snprintf(last_error, sizeof last_error, "%s", shown);
    free(shown);
    free(problem);
    return status;
}

static int catch_out_of_memory(int (*work)(struct call *), struct call *call)
{
    jmp_buf handler;

    if (setjmp(handler) != 0) {
        out_of_memory_handler = NULL;
        cJSON_free(json_print(NULL));
        snprintf(last_error, sizeof last_error, "out of memory; record a shorter run");
        return PHASESHIM_FAILED;
    }
    out_of_memory_handler = &handler;
    int status =
        call->report ? work(call) : answer(must_format("the report is NULL"), PHASESHIM_FAILED);

    out_of_memory_handler = NULL;
    return status;
}

/* The program's locale may write numbers with a comma. */
static int guarded(int (*work)(struct call *), struct call *call)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t own = uselocale(plain);

    scratch_forbid();
    int status = catch_out_of_memory(work, call);

    uselocale(own);
    if (plain)
        freelocale(plain);
    return status;
}

static struct filter filter_of(const phaseshim_filter *filter)
{
    if (!filter)
        return (struct filter){0};
    return (struct filter){{filter->id, filter->step, filter->replay, filter->graph, filter->name,
                            filter->range, filter->kind}};
}

static int find_operation(const struct call *call, const struct op **op)
{
    const struct subject *subject = &call->report->subject;
    char id[16];

    if (call->id >= 1 && call->id <= subject->run.op_count) {
        *op = &subject->run.ops[call->id - 1];
        return 0;
    }
    snprintf(id, sizeof id, "%" PRIu32, call->id);
    answer(select_one(subject, &(struct filter){.texts[BY_ID] = id}, op), PHASESHIM_NOT_FOUND);
    return PHASESHIM_NOT_FOUND;
}

static struct tensor_request request_for(phaseshim_role role, uint32_t number)
{
    return (struct tensor_request){
        .role = role == PHASESHIM_INPUT ? ROLE_INPUT : ROLE_OUTPUT,
        .number = number,
        .before = role == PHASESHIM_OUTPUT_BEFORE,
    };
}

PUBLIC const char *phaseshim_report_error(void)
{
    return last_error;
}

static int open_report(struct call *call)
{
    call->report->path = must_format("%s", call->text ? call->text : "");
    return answer(subject_open(call->report->path, &call->report->subject), PHASESHIM_FAILED);
}

PUBLIC int phaseshim_report_open(const char *path, phaseshim_report **report)
{
    struct call call = {.report = calloc(1, sizeof *call.report), .text = path};
    int status = guarded(open_report, &call);

    if (status != 0)
        phaseshim_report_close(call.report);
    *report = status == 0 ? call.report : NULL;
    return status;
}

PUBLIC void phaseshim_report_close(phaseshim_report *report)
{
    if (!report)
        return;
    subject_close(&report->subject);
    free(report->path);
    free(report);
}

PUBLIC void phaseshim_report_free(void *memory)
{
    free(memory);
}

static int select_ids(struct call *call)
{
    const struct subject *subject = &call->report->subject;
    struct filter filter = filter_of(call->filter);
    struct selection selection;
    int status = answer(select_operations(subject, &filter, &selection), PHASESHIM_NOT_FOUND);

    if (status == 0) {
        uint32_t *ids = must_alloc(selection.count, sizeof *ids);

        for (uint32_t i = 0; i < selection.count; i++)
            ids[i] = op_id(&subject->run, selection.ops[i]);
        call->result = ids;
        call->count = selection.count;
    }
    free(selection.ops);
    return status;
}

PUBLIC int phaseshim_report_select(phaseshim_report *report, const phaseshim_filter *filter,
                                   uint32_t **ids, size_t *count)
{
    struct call call = {.report = report, .filter = filter};
    int status = guarded(select_ids, &call);

    *ids = call.result;
    *count = call.count;
    return status;
}

static int describe(struct call *call)
{
    const struct op *op;
    int status = find_operation(call, &op);

    if (status == 0)
        call->result = json_line(describe_operation(&call->report->subject, op));
    return status;
}

PUBLIC int phaseshim_report_describe(phaseshim_report *report, uint32_t id, char **json)
{
    struct call call = {.report = report, .id = id};
    int status = guarded(describe, &call);

    *json = call.result;
    return status;
}

static int count_tensors(struct call *call)
{
    const struct subject *subject = &call->report->subject;
    const struct op *op;
    int status = find_operation(call, &op);

    if (status != 0)
        return status;
    call->count = subject_roles(subject, op).counts[call->request.role];
    return answer(why_roles_are_unknown(subject, op, call->request.role), PHASESHIM_NOT_KEPT);
}

PUBLIC int phaseshim_report_count(phaseshim_report *report, uint32_t id, phaseshim_role role,
                                  uint32_t *count)
{
    struct call call = {.report = report, .id = id, .request = request_for(role, 0)};
    int status = guarded(count_tensors, &call);

    *count = status == 0 ? (uint32_t)call.count : 0;
    return status;
}

static int fetch_tensor(struct call *call)
{
    struct tensor tensor;
    const struct op *op;
    int status = count_tensors(call);

    if (status == 0 && call->text)
        status = answer(parse_dtype(call->text, &call->request.dtype), PHASESHIM_FAILED);
    if (status != 0)
        return status;
    op = &call->report->subject.run.ops[call->id - 1];
    char *problem = tensor_fetch(&call->report->subject, op, call->request, &tensor);

    if (problem) {
        bool fits = tensor.region.size % dtype_size(call->request.dtype) == 0;

        tensor_free(&tensor);
        return answer(problem, call->request.number >= call->count ? PHASESHIM_NOT_FOUND
                               : fits                              ? PHASESHIM_NOT_KEPT
                                                                   : PHASESHIM_FAILED);
    }
    enum dtype dtype = tensor.region.dtype;
    struct axes shape = region_shape(&tensor.region);

    call->tensor = (phaseshim_tensor){
        .data = (void *)tensor.snapshot.data,
        .bytes = tensor.region.size / dtype_size(dtype) * dtype_size(dtype),
        .dtype = dtype_names[dtype],
        .rank = shape.rank,
    };
    memcpy(call->tensor.shape, shape.along, sizeof shape.along);
    return 0;
}

PUBLIC int phaseshim_report_tensor(phaseshim_report *report, uint32_t id, phaseshim_role role,
                                   uint32_t number, const char *dtype, phaseshim_tensor *tensor)
{
    struct call call = {
        .report = report, .id = id, .request = request_for(role, number), .text = dtype};
    int status = guarded(fetch_tensor, &call);

    *tensor = call.tensor;
    return status;
}

static int map_runs(struct call *call)
{
    if (!call->eager || call->eager == call->report)
        return answer(must_format("a mapping needs two reports: an eager run's and a replay run's"),
                      PHASESHIM_FAILED);
    struct subjects both = {&call->eager->subject, &call->report->subject};
    struct filter filter = filter_of(call->filter);
    struct selection selection;

    mapping_align(both);
    int status = answer(select_pairs(both, &filter, &selection), PHASESHIM_NOT_FOUND);

    if (status == 0) {
        cJSON *pairs = cJSON_CreateArray();

        for (uint32_t i = 0; i < selection.count; i++) {
            char *line = json_line(describe_pairing(both, selection.ops[i]));

            /* As text, a pair takes a tenth of the memory. */
            json_put(pairs, NULL, cJSON_CreateRaw(line));
            free(line);
        }
        call->result = json_line(pairs);
    }
    free(selection.ops);
    return status;
}

PUBLIC int phaseshim_report_map(phaseshim_report *eager, phaseshim_report *replay,
                                const phaseshim_filter *filter, char **json)
{
    struct call call = {.report = replay, .eager = eager, .filter = filter};
    int status = guarded(map_runs, &call);

    *json = call.result;
    return status;
}
