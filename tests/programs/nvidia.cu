// A CUDA program that needs none of NVIDIA's headers or libraries: it stands in for their runtime itself.
#define __global__ __attribute__((global))

struct dim3 {
    unsigned x, y, z;
};

extern "C" {
int cudaConfigureCall(dim3, dim3, unsigned long = 0, void * = nullptr) { return 0; }
int cudaSetupArgument(const void *, unsigned long, unsigned long) { return 0; }
int cudaLaunch(const void *) { return 0; }
void **__cudaRegisterFatBinary(void *) { return nullptr; }
void __cudaUnregisterFatBinary(void **) {}
int __cudaRegisterFunction(void **, char *, char *, char *, int, void *, void *, void *, void *, int *) { return 0; }
}

__global__ void fill(int *out) { *out = 1; }

int main() {
    int answer = 42;
    fill<<<dim3{1, 1, 1}, dim3{1, 1, 1}>>>(&answer); // @launch
}
