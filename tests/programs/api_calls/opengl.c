// Calls OpenGL in known numbers, without a display. The first argument chooses what it does.
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static EGLDisplay display;
static EGLConfig config;

static EGLSurface enter_new_context(void) {
    EGLint size[] = {EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE};
    eglBindAPI(EGL_OPENGL_API);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    if (!eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, EGL_NO_CONTEXT, NULL))) {
        puts("no OpenGL context");
        exit(1);
    }
    return surface;
}

static void draw_scene(int frame) {
    static const GLfloat corners[200];
    static const GLubyte indices[] = {0, 1, 2, 2, 1, 3};
    static const GLint firsts[] = {0, 3, 6};
    static const GLsizei counts[] = {3, 3, 9};
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glVertexPointer(2, GL_FLOAT, 0, corners);
    glBegin(GL_TRIANGLES);
    for (int corner = 0; corner < 3; corner++) {
        glColor3f(1, 0.5f, corner);
        glVertex2i(corner, corner);
    }
    glEnd();
    for (int draw = 0; draw <= frame; draw++)
        glDrawArrays(GL_TRIANGLES, 0, 36 + 3 * draw); // @arrays
    glDrawElements(GL_TRIANGLES, 6, GL_UNSIGNED_BYTE, indices);
    glDrawArraysInstanced(GL_TRIANGLE_STRIP, 0, 4, 25);
    glMultiDrawArrays(GL_TRIANGLES, firsts, counts, 3);
}

static void frames(void) {
    EGLSurface surface = enter_new_context();
    for (int frame = 0; frame < 3; frame++) {
        draw_scene(frame);
        eglSwapBuffers(display, surface);
    }
    glFinish(); // @finish
}

static void pointers(void) {
    void (*by_symbol)(GLfloat) = dlsym(RTLD_DEFAULT, "glLineWidth");
    void (*by_name)(GLfloat) = (void (*)(GLfloat))eglGetProcAddress("glLineWidth");
    PFNEGLQUERYDEVICESEXTPROC extension = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    enter_new_context();
    EGLint devices;
    by_symbol(2); // @looked_up
    by_name(3);
    extension(0, NULL, &devices);
}

static void errors(void) {
    enter_new_context();
    glLineWidth(-1);
    printf("early %#x\n", glIsEnabled(GL_BLEND) + glGetError()); // @after_early
    glEnable(GL_TRIANGLES);
    glDrawArrays(GL_POINTS, 0, -1);
    printf("list %u\n", glGenLists(1));
    GLenum first = glGetError();
    printf("first %#x, then %#x\n", first, glGetError());
    draw_scene(0);
    printf("after drawing %#x\n", glGetError());
    glMultiDrawArrays(GL_BLEND, NULL, (GLsizei *)8, -2);
    printf("last %#x\n", glGetError());
}

// Fails the program if a signal ever finds it in code that no unwinder knows.
static void check_stack(int signal) {
    void *callers[3];
    Dl_info place;
    if (backtrace(callers, 3) == 3 && !dladdr(callers[2], &place))
        _exit(signal);
}

static void *work(void *share) {
    static const GLsizei nothing[5];
    void (*by_name)(GLfloat) = (void (*)(GLfloat))eglGetProcAddress("glLineWidth");
    enter_new_context();
    for (long round = 0; round < 20000 * (long)share; round++) {
        glLineWidth(1);
        by_name(2);
        eglGetError();
        if (round % 100 == 0)
            glMultiDrawArrays(GL_POINTS, nothing, nothing, 5);
    }
    return NULL;
}

static void threads(void) {
    void *caller;
    backtrace(&caller, 1); // Loads the unwinder, which a handler cannot.
    signal(SIGALRM, check_stack);
    pthread_t workers[4];
    for (long worker = 0; worker < 4; worker++)
        pthread_create(&workers[worker], NULL, work, (void *)(worker + 1));
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL); // Leaves the signals to the workers.
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    for (int worker = 0; worker < 4; worker++)
        pthread_join(workers[worker], NULL);
}

// A filter of its own, which would kill it for the system call that counters begin with.
static void confined(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
    for (int round = 0; round < 20; round++)
        glFlush();
    exit(0);
}

static void ask_often(int times) {
    while (times--)
        eglGetError();
}

static void offspring(const char *self) {
    ask_often(10);
    if (fork() == 0) {
        ask_often(100000);
        _exit(7);
    }
    int status;
    wait(&status);
    printf("child %d, shell %d\n", WEXITSTATUS(status), WEXITSTATUS(system("exit 3")));
    for (int load = 0; load < 3; load++) {
        void *library = dlopen("libGLESv2.so.2", RTLD_NOW);
        void (*flush)(void) = dlsym(library, "glFlush");
        flush();
        flush();
        dlclose(library);
    }
    ask_often(10);
    fflush(stdout);
    execl(self, self, "crash", NULL);
}

static volatile int is_told;

static void until_told(void) {
    enter_new_context();
    puts("ready");
    fflush(stdout);
    while (!is_told)
        glLineWidth(1);
    ask_often(100);
    ask_often(100000); // @last_calls
    puts("unharmed");
}

int main(int count, char **words) {
    EGLint wishes[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE}, found;
    const char *mode = count > 1 ? words[1] : "frames";
    if (!strcmp(mode, "offspring"))
        offspring(words[0]);
    if (!strcmp(mode, "confined"))
        confined();
    if (!strcmp(mode, "crash")) {
        ask_often(5);
        raise(SIGKILL);
    }
    setenv("LIBGL_ALWAYS_SOFTWARE", "1", 1);
    setenv("GALLIUM_DRIVER", "softpipe", 1);
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    eglInitialize(display, NULL, NULL);
    eglChooseConfig(display, wishes, &config, 1, &found);
    const struct { const char *name; void (*run)(void); } modes[] = {
        {"frames", frames}, {"pointers", pointers}, {"errors", errors}, {"threads", threads}, {"until-told", until_told},
    };
    for (size_t index = 0; index < sizeof modes / sizeof *modes; index++)
        if (!strcmp(mode, modes[index].name))
            modes[index].run();
    return 0;
}
