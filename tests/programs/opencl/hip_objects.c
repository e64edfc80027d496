// HIP's objects, and a kernel that hiprtc compiles. The argument chooses what else happens.
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 64 };

static const char *header = "__device__ inline float cube(float value) {\n"
                            "    return value * value * value;\n"
                            "}\n";
static const char *source = "#include \"cube.h\"\n"
                            "extern \"C\" __global__ void cubes(float *out, long shift) {\n"
                            "    int item = threadIdx.x;\n"
                            "    float result = cube(item);\n"
                            "    out[item + shift] = result;\n"
                            "}\n";

static hipModule_t compile(void) {
    hiprtcProgram program;
    const char *header_name = "cube.h";
    size_t size;
    hiprtcCreateProgram(&program, source, "cubes.hip", 1, &header, &header_name);
    if (hiprtcCompileProgram(program, 0, NULL) || hiprtcGetCodeSize(program, &size)) exit(puts("cannot compile"));
    char *code = malloc(size);
    hiprtcGetCode(program, code);
    hipModule_t module;
    hipModuleLoadData(&module, code);
    return module;
}

static void churn(int rounds) {
    for (int round = 0; round < rounds; round++) {
        void *scratch;
        hipMalloc(&scratch, 256);
        hipFree(scratch);
    }
}

static int use_second_device(void) {
    void *rows, *managed;
    size_t pitch;
    hipPitchedPtr volume;
    hipStream_t urgent;
    hipSetDevice(1);
    hipMallocPitch(&rows, &pitch, 100, 3);
    hipMalloc3D(&volume, (hipExtent){100, 3, 5});
    hipMallocManaged(&managed, 4096, hipMemAttachGlobal);
    hipStreamCreateWithPriority(&urgent, hipStreamDefault, -1);
    hipMalloc(&rows, (size_t)1 << 60);
    hipDeviceReset(); // @reset
    return 0; // @was_reset
}

int main(int count, char **arguments) {
    float *results, *pinned;
    hipStream_t stream;
    hipMalloc((void **)&results, COUNT * sizeof(float)); // @results
    hipHostMalloc((void **)&pinned, COUNT * sizeof(float), 0);
    hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
    if (!strcmp(arguments[1], "churn")) {
        churn(atoi(arguments[2]));
        hipMalloc((void **)&results, 1);
        return raise(SIGWINCH); // A stop without a breakpoint, for a debugger that asks for it.
    }

    if (!strcmp(arguments[1], "devices")) return use_second_device();

    hipModule_t module = compile();
    hipFunction_t kernel;
    hipModuleGetFunction(&kernel, module, "cubes");
    long shift = strcmp(arguments[1], "overrun") ? 0 : 1 << 19;
    if (!strcmp(arguments[1], "freed")) {
        hipMalloc((void **)&results, 8 << 20);
        hipFree(results); // @free
    }
    void *parameters[] = {&results, &shift};
    hipModuleLaunchKernel(kernel, 1, 1, 1, COUNT, 1, 1, 0, stream, parameters, NULL); // @launch
    hipMemcpyWithStream(pinned, results, COUNT * sizeof(float), hipMemcpyDeviceToHost, stream);
    printf("%g\n", pinned[COUNT - 1]); // @print

    hipModuleUnload(module);
    hipStreamDestroy(stream);
    hipHostFree(pinned);
    return hipFree(results); // @last
}
