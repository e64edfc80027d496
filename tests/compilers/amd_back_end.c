// back-end ARCHITECTURE LEVEL INPUT.ll OUTPUT.o: optimises and compiles IR with AMD's LLVM.
#include <stdio.h>
#include <stdlib.h>

// LLVM's C interface. The library comes without its headers.
typedef void *Handle;
void LLVMInitializeAMDGPUTargetInfo(void), LLVMInitializeAMDGPUTarget(void), LLVMInitializeAMDGPUTargetMC(void);
void LLVMInitializeAMDGPUAsmPrinter(void), LLVMInitializeAMDGPUAsmParser(void);
void LLVMParseCommandLineOptions(int count, const char *const *options, const char *overview);
int LLVMGetTargetFromTriple(const char *triple, Handle *target, char **error);
Handle LLVMCreateTargetMachine(Handle target, const char *triple, const char *processor, const char *features,
                               int level, int relocation, int code_model);
int LLVMCreateMemoryBufferWithContentsOfFile(const char *path, Handle *buffer, char **error);
Handle LLVMContextCreate(void);
int LLVMParseIRInContext(Handle context, Handle buffer, Handle *module, char **error);
Handle LLVMCreateTargetDataLayout(Handle machine);
void LLVMSetModuleDataLayout(Handle module, Handle layout);
Handle LLVMCreatePassBuilderOptions(void);
Handle LLVMRunPasses(Handle module, const char *passes, Handle machine, Handle options);
char *LLVMGetErrorMessage(Handle failure);
int LLVMTargetMachineEmitToFile(Handle machine, Handle module, const char *path, int kind, char **error);

enum { POSITION_INDEPENDENT = 2, DEFAULT_CODE_MODEL = 0, OBJECT_FILE = 1 };
static const char TRIPLE[] = "amdgcn-amd-amdhsa";
static char *error = "usage: back-end ARCHITECTURE LEVEL INPUT.ll OUTPUT.o";

static void check(int failed) {
    if (!failed) return;
    fprintf(stderr, "%s\n", error);
    exit(1);
}

int main(int count, char **arguments) {
    check(count != 5);
    const char *architecture = arguments[1], *input = arguments[3], *output = arguments[4];
    int level = atoi(arguments[2]);

    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    // AMD's driver passes this whenever it is given -g.
    LLVMParseCommandLineOptions(2, (const char *[]){arguments[0], "-amdgpu-spill-cfi-saved-regs"}, "");

    Handle target, text, module;
    check(LLVMGetTargetFromTriple(TRIPLE, &target, &error));
    Handle machine =
        LLVMCreateTargetMachine(target, TRIPLE, architecture, "", level, POSITION_INDEPENDENT, DEFAULT_CODE_MODEL);
    check(LLVMCreateMemoryBufferWithContentsOfFile(input, &text, &error));
    check(LLVMParseIRInContext(LLVMContextCreate(), text, &module, &error));
    LLVMSetModuleDataLayout(module, LLVMCreateTargetDataLayout(machine));

    char passes[32];
    snprintf(passes, sizeof passes, "default<O%d>", level);
    Handle failure = LLVMRunPasses(module, passes, machine, LLVMCreatePassBuilderOptions());
    if (failure) error = LLVMGetErrorMessage(failure);
    check(failure != NULL);
    check(LLVMTargetMachineEmitToFile(machine, module, output, OBJECT_FILE, &error));
}
