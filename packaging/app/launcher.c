// Starts one of mcptray's programs. Python runs inside this process, and is not started in its place, because macOS
// gives a menu-bar icon and notifications only to the bundle's own executable.
// The build defines PYTHON, the version, and SCRIPT, the program.

#include <dlfcn.h>
#include <limits.h>
#include <mach-o/dyld.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int fail(const char *reason) {
    fprintf(stderr, "mcptray cannot start: %s\nInstall mcptray again.\n", reason);
    return 1;
}

int main(int argc, char **argv) {
    char started[PATH_MAX], contents[PATH_MAX], library[PATH_MAX + 64], python[PATH_MAX + 64];
    uint32_t size = sizeof started;
    // Resolved, since a link on PATH may lead here.
    if (_NSGetExecutablePath(started, &size) != 0 || !realpath(started, contents)) return fail("its path is unknown");
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(contents, '/');
        if (!slash) return fail("it is outside its bundle");
        *slash = '\0';
    }
    snprintf(library, sizeof library, "%s/Resources/runtime/lib/libpython" PYTHON ".dylib", contents);
    snprintf(python, sizeof python, "%s/Resources/runtime/bin/python" PYTHON, contents);

    // Global, for Python's extension modules to find it.
    void *loaded = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    int (*python_main)(int, char **) = loaded ? (int (*)(int, char **))dlsym(loaded, "Py_BytesMain") : NULL;
    if (!python_main) return fail(dlerror());

    // Python takes the first for sys.executable, and finds its library from there.
    char *ours[] = {python, "-I", "-c", SCRIPT};
    int count = sizeof ours / sizeof *ours;
    char **arguments = calloc(count + argc + 1, sizeof *arguments);
    if (!arguments) return fail("there is no memory");
    memcpy(arguments, ours, sizeof ours);
    for (int index = 1; index < argc; index++) arguments[count++] = argv[index];
    return python_main(count, arguments);
}
