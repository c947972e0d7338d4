/* Stands in for NVIDIA's driver, so that numba-cuda can go all the way to a launch. No kernel runs.
 *
 * STUB_ARCHITECTURE names the card, such as 86, and STUB_VERSION the driver's CUDA, such as 13000.
 * Only machine code for that card is accepted, and `stub_launches` counts the launches.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define API __declspec(dllexport) int
#else
#define API int
#endif

enum { SUCCESS = 0, INVALID_VALUE = 1, INVALID_IMAGE = 200 };
enum { MAJOR = 75, MINOR = 76, MEMORY_POOLS = 115 };

typedef struct {
    unsigned grid[3], block[3];
} LaunchConfig;

static char only_context;
static _Thread_local void *current;
static int launches;

static int setting(const char *name) { return atoi(getenv(name)); }
static int answer(int *out, int value) { *out = value; return SUCCESS; }
static int give(void **out, void *value) { *out = value; return SUCCESS; }

static int accept(void) { return SUCCESS; }
static int zero(int *out) { return answer(out, 0); }
static int one(int *out) { return answer(out, 1); }
static int version(int *out) { return answer(out, setting("STUB_VERSION")); }
static int name(char *out) { strcpy(out, "Stub"); return SUCCESS; }
static int uuid(char *out) { memset(out, 7, 16); return SUCCESS; }
static int handle(void **out) { return give(out, malloc(1)); }
static int retain(void **out) { return give(out, &only_context); }
static int of_stream(void *stream, void **out) { return retain(out); }
static int get_current(void **out) { return give(out, current); }
static int set_current(void *context) { return give(&current, context); }
static int pop_current(void **out) { if (out) *out = current; return set_current(NULL); }
static int allocate(void **out, size_t size) { return give(out, malloc(size)); }
static int upload(void *to, const void *from, size_t size) { memcpy(to, from, size); return SUCCESS; }
static int memory(size_t *unused, size_t *total) { *unused = *total = (size_t)1 << 32; return SUCCESS; }

static int attribute(int *out, int which)
{
    int card = setting("STUB_ARCHITECTURE");
    return answer(out, which == MAJOR ? card / 10 : which == MINOR ? card % 10 : which != MEMORY_POOLS);
}

/* A cubin is an ELF file. Its flags hold the architecture: in the second byte from ABI version 8, else the first. */
static int load(void **out, const unsigned char *image)
{
    int fits = memcmp(image, "\177ELF", 4) == 0 && image[image[8] >= 8 ? 49 : 48] == setting("STUB_ARCHITECTURE");
    return fits ? handle(out) : INVALID_IMAGE;
}

static int launch(const LaunchConfig *config)
{
    launches++;
    return config->grid[0] > 0 && config->block[0] > 0 && config->block[0] <= 1024 ? SUCCESS : INVALID_VALUE;
}

API stub_launches(void) { return launches; }
API cuInit(void) { return SUCCESS; }
API cuDriverGetVersion(int *out) { return version(out); }

API cuGetProcAddress_v2(const char *wanted, void **out, int since, uint64_t flags, int *status)
{
    const struct { const char *name; void *function; } table[] = {
        {"cuGetProcAddress", cuGetProcAddress_v2}, {"cuDriverGetVersion", version},
        {"cuDeviceGetCount", one}, {"cuDeviceGet", zero}, {"cuDeviceGetName", name}, {"cuDeviceGetUuid", uuid},
        {"cuDeviceGetAttribute", attribute}, {"cuDevicePrimaryCtxRetain", retain},
        {"cuCtxGetDevice", zero}, {"cuCtxGetCurrent", get_current}, {"cuCtxSetCurrent", set_current},
        {"cuCtxPushCurrent", set_current}, {"cuCtxPopCurrent", pop_current}, {"cuStreamGetCtx", of_stream},
        {"cuMemGetInfo", memory}, {"cuMemAlloc", allocate}, {"cuMemcpyHtoD", upload}, {"cuEventCreate", handle},
        {"cuLibraryLoadData", load}, {"cuModuleLoadDataEx", load}, {"cuLibraryGetModule", handle},
        {"cuLibraryGetKernel", handle}, {"cuModuleGetFunction", handle}, {"cuKernelGetFunction", handle},
        {"cuKernelGetAttribute", zero}, {"cuFuncGetAttribute", zero}, {"cuLaunchKernelEx", launch},
    };
    *out = accept;
    for (size_t row = 0; row < sizeof table / sizeof *table; row++)
        if (strcmp(table[row].name, wanted) == 0)
            *out = table[row].function;
    return status ? answer(status, 0) : SUCCESS;
}
