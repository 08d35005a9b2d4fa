#include "model/provenance.h"

#include "base/slice.h"

/* "python3.11", "python3.13t", "Python311" or "pypy3.9". */
static bool names_an_interpreter(pa_slice folder) {
    bool named = pa_slice_skip(&folder, "python") || pa_slice_skip(&folder, "Python") ||
                 pa_slice_skip(&folder, "pypy");
    return named && folder.length && pa_is_digit(*folder.at);
}

/* Unix keeps the standard library in lib/python3.X, and Windows in Python3X\Lib or in the Lib of
 * an environment. */
static bool holds_standard_library(pa_slice parent, pa_slice folder, char separator) {
    if (pa_slice_is(parent, "lib") || pa_slice_is(parent, "lib64"))
        return names_an_interpreter(folder);
    if (pa_slice_is(folder, "Lib") && separator == '\\')
        return true;
    return (pa_slice_is(folder, "Lib") || pa_slice_is(folder, "lib")) &&
           names_an_interpreter(parent);
}

/* The last is where profkit installs its own package. */
static bool holds_packages(pa_slice parent, pa_slice folder) {
    return pa_slice_is(folder, "site-packages") || pa_slice_is(folder, "dist-packages") ||
           (pa_slice_is(parent, "profkit") && pa_slice_is(folder, "python"));
}

/* The innermost installation folder decides. */
static pa_provenance find_library(const char *path, const char **within) {
    pa_provenance found = PA_CODE_OTHER;
    pa_slice parent = {path, 0};
    *within = path;
    for (const char *start = path, *end; (end = strpbrk(start, "/\\")); start = end + 1) {
        pa_slice folder = pa_slice_between(start, end);
        if (holds_packages(parent, folder)) {
            found = PA_CODE_PACKAGE;
            *within = end + 1;
        } else if (found != PA_CODE_PACKAGE && holds_standard_library(parent, folder, *end)) {
            found = PA_CODE_STANDARD;
            *within = end + 1;
        }
        parent = folder;
    }
    return found;
}

static bool is_listed(pa_slice name, const char *words) {
    for (pa_slice rest = pa_slice_of(words); rest.length;)
        if (pa_slice_equal(pa_slice_word(&rest), name))
            return true;
    return false;
}

/* torch and py-spy strip the installation folder, so a library shows only by its name. These are
 * the ones that commonly stand between a script and its work. */
static pa_provenance provenance_by_name(const char *path) {
    static const char packages[] =
        "accelerate apex deepspeed diffusers einops lightning numpy pandas peft pytorch_lightning "
        "scipy timm torch torchaudio torchmetrics torchvision tqdm transformers triton";
    static const char standard[] =
        "asyncio collections concurrent contextlib.py copy.py functools.py importlib json "
        "multiprocessing pickle.py runpy.py threading.py typing.py";
    pa_slice top = {path, strcspn(path, "/\\")};
    if (top.length == 0)
        return PA_CODE_OTHER;
    return is_listed(top, packages)   ? PA_CODE_PACKAGE
           : is_listed(top, standard) ? PA_CODE_STANDARD
                                      : PA_CODE_OTHER;
}

pa_provenance pa_provenance_of_path(const char *path) {
    pa_slice whole = pa_slice_of(path);
    if (pa_slice_is(whole, "~") || pa_slice_is(whole, "") || pa_slice_is(whole, "<built-in>"))
        return PA_CODE_BUILT_IN;
    if (pa_slice_starts(whole, "<frozen "))
        return PA_CODE_STANDARD;
    const char *within;
    pa_provenance installed = find_library(path, &within);
    return installed == PA_CODE_OTHER ? provenance_by_name(path) : installed;
}

const char *pa_path_within_library(const char *path) {
    const char *within;
    find_library(path, &within);
    return within;
}

const char pa_waiting_calls[] =
    "^(<built-in (method|function) |<method '|<)?((time|select|posix|_thread|builtins)\\.)?"
    "(sleep|select|wait|waitpid|wait4|pause|input|system)\\b"
    "|(acquire|acquire_lock|__enter__)\\b.*(_thread\\.(lock|RLock)|SemLock)|'acquire' of 'thread"
    "|^((_thread\\.)?(R?[lL]ock)\\.)?acquire$|^((select\\.)?e?poll\\.)?poll$|(poll|control)\\b.* "
    "of '?select\\."
    "|join\\b.*_ThreadHandle|get\\b.*_queue\\.SimpleQueue|GetQueuedCompletionStatus|WaitFor\\w+"
    "Objects?"
    "|\\b(recv|recv_into|recvfrom|_?accept|connect|getaddrinfo)\\b(.*_socket|$)|_socket\\."
    "getaddrinfo"
    "|\\b(read|do_handshake)\\b.*_SSLSocket|^(cuda|hip)(Device|Stream|Event)Synchronize|^\\(idle\\)"
    "$";
