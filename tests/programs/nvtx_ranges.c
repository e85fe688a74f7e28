/* Launches a kernel inside each kind of NVTX range, and prints what NVTX and the environment show.
 */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>

#include "support.h"

static CUdeviceptr values;

static void work(void)
{
    increment(stream, values, 1, 0);
}

static nvtxEventAttributes_t event(nvtxMessageType_t type, nvtxMessageValue_t message)
{
    return (nvtxEventAttributes_t){
        .version = NVTX_VERSION,
        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
        .messageType = type,
        .message = message,
    };
}

static void *end_range(void *id)
{
    nvtxRangePushA("left open");
    CHECK(cuCtxSetCurrent(context));
    work();
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void use_domains(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxStringHandle_t name = nvtxDomainRegisterStringA(domain, "registered");
    nvtxEventAttributes_t registered =
        event(NVTX_MESSAGE_TYPE_REGISTERED, (nvtxMessageValue_t){.registered = name});

    nvtxDomainRangePushEx(domain, &registered);
    nvtxRangePushW(L"wide \u00e9\U0001F600");
    work();
    nvtxDomainRangePop(domain);
    work();
    nvtxRangePop();
}

static void go_too_deep(void)
{
    for (int i = 0; i < 1000; i++)
        nvtxRangePushA(NULL);
    for (int i = 0; i < 1000; i++)
        nvtxRangePop();
    work();
}

static void start_many(void)
{
    nvtxRangeId_t ids[1000];

    for (int i = 0; i < 1000; i++)
        ids[i] = nvtxRangeStartA("request");
    nvtxRangePushA("pushed");
    for (int i = 0; i < 1000; i++)
        nvtxRangeEnd(ids[i]);
    work();
    nvtxRangePop();
}

int main(void)
{
    nvtxEventAttributes_t counted = event(
        NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = "aten::mm, seq = 17, op_id = 4, x"});
    pthread_t thread;

    printf("%d\n", nvtxRangePushA("before CUDA"));
    start_cuda();
    values = new_floats(1, 0);
    nvtxRangePushEx(&counted);
    work();
    nvtxRangePop();
    use_domains();
    nvtxRangeId_t id = nvtxRangeStartA("started");

    work();
    REQUIRE(pthread_create(&thread, NULL, end_range, &id) == 0 && pthread_join(thread, NULL) == 0);
    go_too_deep();
    start_many();
    printf("%d\n", nvtxRangePop());
    nvtxRangePop();
    nvtxRangeEnd(12345);
    work();
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "NVTX", 4) == 0)
            puts(*variable);
    print_device(values, sizeof(float));
    return 0;
}
