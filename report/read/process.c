#include "report/read/process.h"

#include <stdlib.h>

#include "report/read/alloc.h"

static char *text_or_empty(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(member(object, key));

    return must_format("%s", text ? text : "");
}

void process_decode(struct process *process, struct fields *fields, const cJSON *run)
{
    char *command = cJSON_PrintUnformatted(member(run, "command"));

    process->rank = (uint32_t)field_count_or_zero(fields, run, "rank", UINT32_MAX);
    process->pid = (uint32_t)field_count_or_zero(fields, run, "pid", UINT32_MAX);
    process->family = text_or_empty(run, "family");
    process->started = text_or_empty(run, "started");
    process->command = must_format("%s", command ? command : "");
    free(command);
}

void process_add_gpu(struct process *process, struct fields *fields, const cJSON *record)
{
    struct gpu *gpu = APPEND(process->gpus, process->gpu_count);

    gpu->context = (uint32_t)larger(1, field_count_or_zero(fields, record, "context", UINT32_MAX));
    gpu->ordinal = (uint32_t)field_count(fields, record, "ordinal", UINT32_MAX);
    gpu->uuid = text_or_empty(record, "uuid");
}

void process_add_share(struct process *process, struct fields *fields, const cJSON *record,
                       struct span span)
{
    const cJSON *id = member(record, "share");

    *APPEND(process->shares, process->share_count) =
        (struct share){span, id ? as_hex(fields, id, "share") : 0};
}

void process_free(struct process *process)
{
    for (uint32_t i = 0; i < process->gpu_count; i++)
        free(process->gpus[i].uuid);
    free(process->gpus);
    free(process->shares);
    free(process->family);
    free(process->started);
    free(process->command);
}

bool process_shares_address(const struct process *process, uint64_t address)
{
    for (uint32_t i = 0; i < process->share_count; i++)
        if (address >= process->shares[i].span.begin && address < process->shares[i].span.end)
            return true;
    return false;
}

bool processes_may_share(const struct process *a, const struct process *b)
{
    for (uint32_t i = 0; i < a->share_count; i++)
        for (uint32_t j = 0; j < b->share_count; j++)
            if (!a->shares[i].id || !b->shares[j].id || a->shares[i].id == b->shares[j].id)
                return true;
    return false;
}
