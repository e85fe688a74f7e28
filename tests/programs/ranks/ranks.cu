/* Two workers, as processes or threads, on as many GPUs as there are.
 *
 *   ranks fork|exec|spawn|threads eager|replay [BUG=WORKER]
 *
 * Processes sum their outputs with a spin-waiting all-reduce over IPC memory. Threads are
 * independent, and take turns in another order in each mode. */
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "../../corpus/common.cuh"

constexpr int WIDTH = 32, STEPS = 4, WORKERS = 2;

struct Exchange {
    float *staging[WORKERS];
    volatile int *flags[WORKERS];
};

__global__ void scale(float *hidden, const float *in, float gain)
{
    hidden[threadIdx.x] = in[threadIdx.x] * gain;
}

__global__ void shift(float *out, const float *hidden, float offset)
{
    out[threadIdx.x] = hidden[threadIdx.x] + offset;
}

/* Each worker counts its arrivals in its peer's flag. */
__device__ void meet(const Exchange *exchange, volatile int *own_flag, int rank)
{
    __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0) {
        int arrivals = ++exchange->flags[!rank][0];
        __threadfence_system();
        while (*own_flag < arrivals) {
        }
    }
    __syncthreads();
}

__global__ void all_reduce(float *sum, const Exchange *exchange, volatile int *own_flag, int rank)
{
    meet(exchange, own_flag, rank);
    sum[threadIdx.x] = ((volatile float *)exchange->staging[0])[threadIdx.x] +
                       ((volatile float *)exchange->staging[1])[threadIdx.x];
    meet(exchange, own_flag, rank);
}

static std::string bug;

static bool has_bug(const char *name, int worker)
{
    return replay && bug == name + ("=" + std::to_string(worker));
}

/* The gain changes in the third step. The bug "gain" freezes it, "offset" freezes the offset, and
 * "input" stops uploading to where the graph reads. */
class Worker
{
  public:
    Worker(int number) : number(number)
    {
        int devices;
        CHECK(cudaGetDeviceCount(&devices));
        CHECK(cudaSetDevice(number % devices));
        CHECK(cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking));
        for (float **buffer : {&in, &spare, &hidden, &staging, &sum})
            CHECK(cudaMalloc(buffer, WIDTH * sizeof(float)));
    }

    void connect(int peer)
    {
        Exchange table;
        CHECK(cudaMalloc(&flag, sizeof *flag));
        CHECK(cudaMalloc(&exchange, sizeof table));
        CHECK(cudaMemset(flag, 0, sizeof *flag));
        CHECK(cudaDeviceSynchronize());
        table.staging[number] = staging;
        table.staging[!number] = static_cast<float *>(swap(peer, staging));
        table.flags[number] = flag;
        table.flags[!number] = static_cast<int *>(swap(peer, flag));
        CHECK(cudaMemcpy(exchange, &table, sizeof table, cudaMemcpyHostToDevice));
        CHECK(cudaDeviceSynchronize());
    }

    void load(int step)
    {
        std::vector<float> values(WIDTH);
        for (int i = 0; i < WIDTH; i++)
            values[i] = std::sin(1.0f + i + 40 * step + 1000 * number);
        CHECK(cudaMemcpyAsync(step >= 2 && has_bug("input", number) ? spare : in, values.data(),
                              WIDTH * sizeof(float), cudaMemcpyHostToDevice, queue));
        CHECK(cudaStreamSynchronize(queue));
    }

    void compute(int step)
    {
        float gain = step < 2 || has_bug("gain", number) ? 1.5f : 0.75f;
        float offset = step < 2 || has_bug("offset", number) ? 0.25f : 2.0f;
        if (!replay)
            return forward(gain, offset);
        if (step == 0)
            forward(gain, offset);
        if (step % 2 == 0) {
            cudaGraph_t graph;
            CHECK(cudaStreamBeginCapture(queue, cudaStreamCaptureModeThreadLocal));
            forward(gain, offset);
            CHECK(cudaStreamEndCapture(queue, &graph));
            exec = instantiate(graph);
        }
        CHECK(cudaGraphLaunch(exec, queue));
    }

    void print()
    {
        float values[WIDTH];
        CHECK(cudaMemcpyAsync(values, exchange ? sum : staging, sizeof values,
                              cudaMemcpyDeviceToHost, queue));
        CHECK(cudaStreamSynchronize(queue));
        printf("%d: %.9g %.9g\n", number, values[0], values[WIDTH - 1]);
        fflush(stdout);
    }

  private:
    static void *swap(int peer, void *own)
    {
        CUipcMemHandle handle;
        CUdeviceptr theirs;
        CALL_DRIVER(cuIpcGetMemHandle, &handle, reinterpret_cast<CUdeviceptr>(own));
        if (write(peer, &handle, sizeof handle) != sizeof handle ||
            recv(peer, &handle, sizeof handle, MSG_WAITALL) != sizeof handle)
            exit(1);
        CALL_DRIVER(cuIpcOpenMemHandle, &theirs, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
        return reinterpret_cast<void *>(theirs);
    }

    void forward(float gain, float offset)
    {
        scale<<<1, WIDTH, 0, queue>>>(hidden, in, gain);
        shift<<<1, WIDTH, 0, queue>>>(staging, hidden, offset);
        if (exchange)
            all_reduce<<<1, WIDTH, 0, queue>>>(sum, exchange, flag, number);
    }

    int number;
    cudaStream_t queue;
    cudaGraphExec_t exec = nullptr;
    float *in, *spare, *hidden, *staging, *sum;
    int *flag = nullptr;
    Exchange *exchange = nullptr;
};

/* The peer is at the other end of the standard input. */
static int run_rank()
{
    Worker worker(atoi(getenv("RANK")));
    char done = 0;
    worker.connect(STDIN_FILENO);
    for (int step = 0; step < STEPS; step++) {
        worker.load(step);
        worker.compute(step);
        worker.print();
    }
    /* Memory must outlive its peer's use of it. */
    return write(STDIN_FILENO, &done, 1) != 1 || read(STDIN_FILENO, &done, 1) != 1;
}

static int run_processes(const std::string &how, char **argv)
{
    int sockets[WORKERS], status = 0;
    char role[] = "rank";
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return 1;
    argv[1] = role;
    for (int rank = 0; rank < WORKERS; rank++) {
        pid_t child;
        setenv("RANK", std::to_string(rank).c_str(), 1);
        dup2(sockets[rank], STDIN_FILENO);
        close(sockets[rank]);
        if (how == "spawn")
            status |= posix_spawn(&child, argv[0], nullptr, nullptr, argv, environ);
        else if (fork() == 0)
            exit(how == "exec" ? execv(argv[0], argv) : run_rank());
    }
    close(STDIN_FILENO);
    for (int each; wait(&each) > 0;)
        status |= each;
    return status != 0;
}

/* Each digit lets that worker do its next action: set up, and then load, compute or print. */
static int run_threads()
{
    const std::string turns = replay ? "11111110000101010100110000" : "01010101010101010101010101";
    std::mutex lock;
    std::condition_variable turned;
    size_t turn = 0;

    auto work = [&](int number) {
        std::unique_lock held(lock);
        auto wait_for_turn = [&] {
            turned.wait(held, [&] { return turns[turn] == '0' + number; });
        };
        auto end_turn = [&] {
            turn++;
            turned.notify_all();
        };
        wait_for_turn();
        Worker worker(number);
        for (int action = 0; action < 3 * STEPS; action++) {
            end_turn();
            wait_for_turn();
            if (action % 3 == 0)
                worker.load(action / 3);
            else if (action % 3 == 1)
                worker.compute(action / 3);
            else
                worker.print();
        }
        end_turn();
    };
    std::thread first(work, 0), second(work, 1);
    first.join();
    second.join();
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    std::string how = argv[1];
    replay = argv[2] == std::string("replay");
    bug = argc > 3 ? argv[3] : "";
    if (how == "threads")
        return run_threads();
    return how == "rank" ? run_rank() : run_processes(how, argv);
}
