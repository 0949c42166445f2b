/* Prints a line for each OpenCL device: name, vendor, type, driver, version and image support,
 * separated by tabs. The arguments are the libraries to try. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

enum { TYPE = 0x1000, IMAGES = 0x1016, NAME = 0x102B, VENDOR, DRIVER, VERSION = 0x102F };
enum { CPU = 2, GPU = 4, MOST = 16 };

static int32_t (*get_platforms)(uint32_t, void **, uint32_t *);
static int32_t (*get_devices)(void *, uint64_t, uint32_t, void **, uint32_t *);
static int32_t (*get_info)(void *, uint32_t, size_t, void *, size_t *);

static void print_text(void *device, uint32_t name) {
    char text[1024] = "";
    get_info(device, name, sizeof text - 1, text, NULL);
    printf("\t%s", text);
}

static void print_device(void *device) {
    uint64_t type = 0;
    uint32_t images = 0;
    get_info(device, TYPE, sizeof type, &type, NULL);
    get_info(device, IMAGES, sizeof images, &images, NULL);
    printf("device");
    print_text(device, NAME);
    print_text(device, VENDOR);
    printf("\t%s", type & GPU ? "gpu" : type & CPU ? "cpu" : "accelerator");
    print_text(device, DRIVER);
    print_text(device, VERSION);
    printf("\t%d\n", images != 0);
}

int main(int count, char **libraries) {
    void *library = NULL, *platforms[MOST], *devices[MOST];
    for (int i = 1; i < count && !library; i++) library = dlopen(libraries[i], RTLD_NOW);
    if (!library) return 0;
    get_platforms = dlsym(library, "clGetPlatformIDs");
    get_devices = dlsym(library, "clGetDeviceIDs");
    get_info = dlsym(library, "clGetDeviceInfo");
    uint32_t platform_count, device_count;
    if (!get_platforms || !get_devices || !get_info) return 1;
    if (get_platforms(MOST, platforms, &platform_count)) return 0;
    for (uint32_t i = 0; i < platform_count && i < MOST; i++) {
        if (get_devices(platforms[i], UINT32_MAX, MOST, devices, &device_count)) continue;
        for (uint32_t j = 0; j < device_count && j < MOST; j++) print_device(devices[j]);
    }
    return 0;
}
