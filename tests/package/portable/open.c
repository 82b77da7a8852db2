/* Prints the microseconds that it takes to load the library argv[1] and open a database in memory.
 * Fails if that loads libcurl. */
#include <assert.h>
#include <dlfcn.h>
#include <quern/quern.h>
#include <stdio.h>
#include <time.h>

static long micros(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(int argc, char** argv) {
  assert(argc == 2);
  const long start = micros();
  void* library = dlopen(argv[1], RTLD_NOW);
  assert(library != NULL);
  __typeof__(quern_open)* open = dlsym(library, "quern_open");
  quern_database* database = NULL;
  assert(open(":memory:", NULL, &database) == NULL);
  printf("%ld\n", micros() - start);
  assert(dlopen("libcurl.so.4", RTLD_LAZY | RTLD_NOLOAD) == NULL);
  return 0;
}
