/* Correct: eager tokens go through the host at each step; a graph keeps four steps on the device.
 */
#include "common.cuh"

namespace device_feedback
{

constexpr int VOCABULARY = 64, STEPS_PER_GRAPH = 4, ROUNDS = 3;

__global__ void score_tokens(float *logits, const float *table, const int *token)
{
    logits[threadIdx.x] = table[*token * VOCABULARY + threadIdx.x];
}

__global__ void pick_token(int *picked, int *transcript, const float *logits)
{
    int best = 0;
    for (int token = 1; token < VOCABULARY; token++)
        best = logits[token] > logits[best] ? token : best;
    *picked = *transcript = best;
}

void run()
{
    float *table = to_device(random_values(VOCABULARY * VOCABULARY, -4, 4));
    float *logits = device_zeros<float>(VOCABULARY);
    int *token = to_device<int>({5}), *picked = replay ? token : device_zeros<int>(1);
    int *transcript = device_zeros<int>(STEPS_PER_GRAPH);
    Work decode = graphed([&] {
        for (int step = 0; step < STEPS_PER_GRAPH; step++) {
            score_tokens<<<1, VOCABULARY, 0, stream>>>(logits, table, token);
            pick_token<<<1, 1, 0, stream>>>(picked, transcript + step, logits);
            if (!replay)
                upload(token, download(picked, 1));
        }
    });
    for (int round = 0; round < ROUNDS; round++) {
        decode();
        show(transcript, STEPS_PER_GRAPH);
    }
}

} // namespace device_feedback
