// HIP 6's headers need this macro, which clang 22 no longer defines.
#if defined(__GFX9__) || !defined(__HIP_DEVICE_COMPILE__)
#define __AMDGCN_WAVEFRONT_SIZE 64
#else
#define __AMDGCN_WAVEFRONT_SIZE 32
#endif
