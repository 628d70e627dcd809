// The app's only executable. Its other programs, and its Python, are links to this, told apart by their names.
// Python runs inside this process, because macOS gives a menu-bar icon and notifications only to the bundle's own
// executable, and the keychain asks before it shows an item to any executable but the one that stored it.
// The build defines PYTHON, the version, and PROGRAMS, each name with its script.

#include <dlfcn.h>
#include <limits.h>
#include <mach-o/dyld.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static const struct { char *name, *script; } programs[] = {PROGRAMS};

static int fail(const char *reason) {
    fprintf(stderr, "mcptray cannot start: %s\nInstall mcptray again.\n", reason);
    return 1;
}

// None for Python itself. A user's own link, of whatever name, gets the first.
static char *script_for(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t index = 0; index < sizeof programs / sizeof *programs; index++)
        if (strcmp(name, programs[index].name) == 0) return programs[index].script;
    return strncmp(name, "python", 6) == 0 ? NULL : programs[0].script;
}

int main(int argc, char **argv) {
    char started[PATH_MAX], contents[PATH_MAX], home[PATH_MAX + 32], library[PATH_MAX + 64], python[PATH_MAX + 64];
    uint32_t size = sizeof started;
    if (argc < 1 || _NSGetExecutablePath(started, &size) != 0 || !realpath(started, contents))
        return fail("its path is unknown");
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(contents, '/');
        if (!slash) return fail("it is outside its bundle");
        *slash = '\0';
    }
    snprintf(home, sizeof home, "%s/Resources/runtime", contents);
    snprintf(library, sizeof library, "%s/lib/libpython" PYTHON ".dylib", home);
    snprintf(python, sizeof python, "%s/bin/python" PYTHON, home);

    // Global, for Python's extension modules to find it.
    void *loaded = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    if (!loaded) return fail(dlerror());
    wchar_t *(*decode)(const char *, size_t *) = dlsym(loaded, "Py_DecodeLocale");
    void (*set_home)(const wchar_t *) = dlsym(loaded, "Py_SetPythonHome");
    int (*python_main)(int, char **) = dlsym(loaded, "Py_BytesMain");
    char **arguments = calloc(argc + 4, sizeof *arguments);
    if (!decode || !set_home || !python_main || !arguments) return fail("its Python is damaged");

    int count = 0;
    arguments[count++] = python;  // Which becomes sys.executable.
    char *script = script_for(argv[0]);
    if (script) {
        arguments[count++] = "-I";
        arguments[count++] = "-c";
        arguments[count++] = script;
    }
    for (int index = 1; index < argc; index++) arguments[count++] = argv[index];
    set_home(decode(home, NULL));  // As UTF-8 on macOS, whatever the locale.
    return python_main(count, arguments);
}
