// Values of every kind in a kernel, in each address space. The first argument picks the kernel.

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_fp8.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <string>

#define CALLED __device__ __attribute__((noinline))

// ROCm 7's microscaling types, which these headers are too old for.
struct __hip_fp6_e2m3 { unsigned char __x; };
struct __hip_fp6_e3m2 { unsigned char __x; };
struct __hip_fp4_e2m1 { unsigned char __x; };
struct __hip_fp8_e8m0 { unsigned char __x; };

__device__ int visible = 11;
static __device__ int hidden[3] = {21, 22, 23};
__constant__ float factors[2] = {0.5f, 1.5f};
__device__ char buffer[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__device__ int *roaming;

// Zero, NaN or infinity where there is one, the largest, the smallest normal and the smallest subnormal.
#define ENCODINGS(prefix, where)                                                  \
    where unsigned char prefix##e4m3[] = {0, 0x7f, 0x7e, 0x08, 0x01};             \
    where unsigned char prefix##e5m2[] = {0, 0x7f, 0xfc, 0x7b, 0x04, 0x01};       \
    where __hip_fp6_e2m3 prefix##e2m3[] = {{0}, {0x3f}, {0x08}, {0x01}};          \
    where __hip_fp6_e3m2 prefix##e3m2[] = {{0}, {0x1f}, {0x04}, {0x01}};          \
    where __hip_fp4_e2m1 prefix##e2m1[] = {{0}, {0xf}, {0x2}, {0x1}};             \
    where __hip_fp8_e8m0 prefix##e8m0[] = {{0}, {0xff}, {0xfe}, {0x7f}, {0x81}};
ENCODINGS(device_, __device__)
ENCODINGS(host_, )

CALLED int shadowing(int warpSize) {
    return warpSize; // @shadowing
}

__global__ void coordinates(int *out) {
    int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    int group = blockIdx.x + 10 * blockIdx.y + 100 * blockIdx.z;
    if (group == 312) out[0] = shadowing(x + y + z - 1000); // @coordinates
}

typedef __attribute__((address_space(3))) int *local_pointer;
typedef __attribute__((address_space(5))) int *private_pointer;

__global__ void spaces(int *out) {
    __shared__ int tile[64];
    int own = 100 + threadIdx.x;
    alignas(8) char bytes[8] = {'a', 'b', 'c', 'd', 'e', 'f', 'g', 0};
    tile[threadIdx.x] = 200 + threadIdx.x;
    int *to_private = &own, *to_local = &tile[threadIdx.x], *to_global = &visible, *spare = nullptr;
    local_pointer narrow_local = (local_pointer)to_local, null_local = (local_pointer)spare;
    private_pointer narrow_private = (private_pointer)to_private;
    char *to_bytes = bytes;
    roaming = &own;
    __syncthreads();
    int mark = hidden[threadIdx.x % 3]++ + factors[0]; // @spaces
    if (threadIdx.x == 11) {
        out[0] = own, out[1] = tile[11], out[2] = visible, out[3] = spare ? *spare : -1;
        memcpy(&out[4], bytes, 8);
        out[6] = buffer[0] + device_e4m3[0] + device_e5m2[0] + device_e2m3[0].__x + device_e3m2[0].__x +
                 device_e2m1[0].__x + device_e8m0[0].__x;
    }
}

__global__ void all_of_lds(int *out) {
    __shared__ int words[16384];
    int *block = words;
    for (int index : {0, 8192, 16383})
        if (threadIdx.x == 0) words[index] = 1000 * blockIdx.x + index % 1000;
    __syncthreads();
    if (blockIdx.x == 23 && threadIdx.x == 0) {
        out[0] = words[0] + words[8192] + words[16383]; // @lds
    }
}

struct Particle { float3 position; int id; };

__global__ void kinds(int *out) {
    int lane = threadIdx.x;
    float4 colour = make_float4(lane, 0.5f, 2, 3);
    Particle particle = {make_float3(1, 2, lane), 7};
    uchar2 pixel = make_uchar2(65, 66);
    __half half = 1.5f;
    __half2 halves = __floats2half2_rn(1, 2);
    __hip_bfloat16 brain = 2.5f;
    _Float16 native = 0.25f;
    __hip_fp8_e4m3_fnuz eighth(1.75f);
    __hip_fp8x2_e5m2_fnuz eighths(make_float2(2, -4));
    int total = 0;
    auto add = [lane, &total](int more) {
        total += lane + more; // @lambda
    };
    add(5); // @kinds
    if (lane == 3) {
        out[0] = colour.y + colour.w, out[1] = __half2float(half) * 4, out[2] = float(brain) * 4;
        out[3] = float(eighth) * 4, out[4] = total, out[5] = particle.position.z;
    }
}

struct Nothing {};
struct Small { char tag; short number; };
struct __attribute__((packed)) Packed { char tag; int number; };
struct Fields { int low : 5; int high : 20; };
union Either { int number; float real; };
struct Members { char tag; short number; double real; int list[2]; };
struct WideFields { long low : 40; long high : 40; };
struct Large { int words[40]; };

CALLED Nothing give_nothing(int) { return {}; }
CALLED short give_short(int lane) { return -lane; }
CALLED double give_double(int lane) { return lane + 0.5; }
CALLED Small give_small(int lane) { return {'s', short(lane)}; }
CALLED Packed give_packed(int lane) { return {'p', lane << 24}; }
CALLED Fields give_fields(int lane) { return {-lane, 1000}; }
CALLED Either give_either(int lane) { return {lane}; }
CALLED Members give_members(int lane) { return {'m', short(lane), 2.5, {8, 9}}; }
CALLED float4 give_vector(int lane) { return make_float4(1, 2, 3, lane); }
CALLED int *give_pointer(int lane) { return &hidden[lane % 3]; }
CALLED int &give_reference(int &own) { return own; }
CALLED WideFields give_wide_fields(int lane) { return {lane, 2}; }
CALLED Large give_large(int lane) { return {{lane}}; }

__global__ void results(int *out) {
    int lane = threadIdx.x;
    give_nothing(lane), give_short(lane), give_double(lane), give_small(lane), give_packed(lane); // @results
    give_fields(lane), give_either(lane), give_members(lane), give_vector(lane), give_pointer(lane);
    give_reference(lane), give_wide_fields(lane), give_large(lane);
}

int main(int, char **arguments) {
    std::string kernel = arguments[1];
    int *out, result[7] = {};
    if (hipMalloc(&out, sizeof result) || hipMemcpy(out, result, sizeof result, hipMemcpyHostToDevice)) return 1;
    if (kernel == "coordinates") coordinates<<<dim3(3, 2, 4), dim3(8, 4, 2)>>>(out); // @host
    if (kernel == "spaces") spaces<<<1, 32>>>(out);
    if (kernel == "lds") all_of_lds<<<24, 64>>>(out);
    if (kernel == "kinds") kinds<<<1, 8>>>(out);
    if (kernel == "results") results<<<1, 8>>>(out);
    if (hipMemcpy(result, out, sizeof result, hipMemcpyDeviceToHost)) return 1;
    printf("out: %d %d %d %d %#x %#x\n", result[0], result[1], result[2], result[3], result[4], result[5]);
}
