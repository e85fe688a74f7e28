/* A model of three kernels, for the commands that run programs. Step s uploads x = s, s + 1, ...
 * and reads back 2x + 3x.
 *
 *   replay      the kernels run in a graph
 *   branches    the two products run on two streams; with `unjoined`, the sum waits for one only
 *   factor=N    in place of 3; ulps=N moves it by so many floats
 *   extra       a fourth kernel adds 1; with `outside`, it stays out of the graph
 *   steps=N     how many steps
 *   port=N      warm up, listen on loopback, and take a step for each connection that sends a byte
 *   abort       end that way */
#include <arpa/inet.h>
#include <math.h>
#include <unistd.h>

#include "support.h"

static char **words;
static CUdeviceptr x, left, right, sum;
static CUstream side;
static CUgraphExec exec;

static void order(CUstream first, CUstream then)
{
    CUevent event;

    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(event, first));
    CHECK(cuStreamWaitEvent(then, event, 0));
}

static void compute(void)
{
    bool forks = has_word(words, "branches") && has_word(words, "replay");
    float factor = (float)option(words, "factor", 3);

    for (unsigned i = 0; i < option(words, "ulps", 0); i++)
        factor = nextafterf(factor, INFINITY);
    if (forks)
        order(stream, side);
    scale(stream, left, x, 2, COUNT);
    scale(forks ? side : stream, right, x, factor, COUNT);
    if (forks && !has_word(words, "unjoined"))
        order(side, stream);
    add(stream, sum, left, right, COUNT);
    if (forks)
        order(side, stream);
    if (has_word(words, "extra") && !has_word(words, "outside"))
        increment(stream, sum, COUNT, 0);
}

static void take_step(void)
{
    static unsigned step;
    float input[COUNT];

    step++;
    for (unsigned i = 0; i < COUNT; i++)
        input[i] = (float)(step + i);
    CHECK(cuMemcpyHtoDAsync(x, input, BYTES, stream));
    if (exec)
        CHECK(cuGraphLaunch(exec, stream));
    else
        compute();
    if (has_word(words, "outside"))
        increment(stream, sum, COUNT, 0);
    print_device(sum, BYTES);
}

static void serve(uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    take_step();
    REQUIRE(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(listen(listener, 8) == 0);
    puts("now listening");
    fflush(stdout);
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        char request;

        if (read(client, &request, 1) == 1) {
            REQUIRE(request != '!');
            take_step();
        }
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    words = argv;
    start_cuda();
    side = new_stream();
    x = new_floats(COUNT, 0);
    left = new_floats(COUNT, 0);
    right = new_floats(COUNT, 0);
    sum = new_floats(COUNT, 0);
    if (has_word(words, "replay")) {
        begin_capture();
        compute();
        exec = instantiate(end_capture());
    }
    if (option(words, "port", 0))
        serve((uint16_t)option(words, "port", 0));
    for (unsigned step = 0; step < option(words, "steps", 4); step++)
        take_step();
    if (has_word(words, "abort"))
        abort();
    return 0;
}
