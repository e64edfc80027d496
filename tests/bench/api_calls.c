// Prints the nanoseconds that one cheap OpenGL call takes, with some threads that each have a context.
// Usage: api_calls THREADS CALLS
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static EGLDisplay display;
static pthread_barrier_t together;
static long calls_each;
static _Atomic double first_start, last_end;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void *call(void *unused) {
    eglBindAPI(EGL_OPENGL_API);
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    if (!eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context))
        exit(1);
    pthread_barrier_wait(&together);
    atomic_compare_exchange_strong(&first_start, &(double){0}, now());
    for (long done = 0; done < calls_each; done++)
        glLineWidth(1);
    last_end = now();
    pthread_barrier_wait(&together);
    return unused;
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    long threads = atol(words[1]), calls = atol(words[2]);
    calls_each = calls / threads;
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    eglInitialize(display, NULL, NULL);
    pthread_barrier_init(&together, NULL, threads + 1);
    for (pthread_t thread; threads--;)
        pthread_create(&thread, NULL, call, NULL);
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    printf("nanoseconds %.1f\n", (last_end - first_start) / calls);
    return 0;
}
