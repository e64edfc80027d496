// Smooths a signal: each sample becomes a weighted mean of itself and its two neighbours.
// The first samples come out right and the rest do not. Can you find out why?
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

__device__ float blend(float before, float middle, float after) {
    float sides = before + after;
    return 0.25f * sides + 0.5f * middle;
}

// One work-item for each sample: 4 work-groups of 64.
__global__ void smooth(const float *signal, float *result, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    // At the two ends, a sample stands in for its missing neighbour.
    int last = blockDim.x - 1;
    int left = i > 0 ? i - 1 : 0;
    int right = i < last ? i + 1 : last;

    float mean = blend(signal[left], signal[i], signal[right]); // You are here. Try:
    // info locals     Are `left` and `right` the neighbours of `i`?
    // work-item 133   Every work-item has stopped here. Pick another, and look again.
    // print count     So what should `last` be?
    // step            Go into blend(); `finish` comes back.
    // continue        The program then checks its results.
    result[i] = mean;
}

static void check(hipError_t status) {
    if (status == hipSuccess) return;
    fprintf(stderr, "%s\n", hipGetErrorString(status));
    exit(2);
}

int main() {
    const int count = 256, group_size = 64;

    // A straight line, which smoothing must leave as it is, but for its ends.
    float signal[count], result[count];
    for (int i = 0; i < count; i++) signal[i] = 10 * i;

    float *device_signal, *device_result;
    check(hipMalloc(&device_signal, sizeof signal));
    check(hipMalloc(&device_result, sizeof result));
    check(hipMemcpy(device_signal, signal, sizeof signal, hipMemcpyHostToDevice));
    smooth<<<count / group_size, group_size>>>(device_signal, device_result, count);
    check(hipGetLastError());
    check(hipMemcpy(result, device_result, sizeof result, hipMemcpyDeviceToHost));

    int wrong = 0;
    for (int i = 1; i < count - 1; i++) {
        if (result[i] == signal[i]) continue;
        if (++wrong <= 3) printf("result[%d] is %g, but should be %g\n", i, result[i], signal[i]);
    }
    printf("%d of %d samples are wrong\n", wrong, count - 2);
    return wrong != 0;
}
