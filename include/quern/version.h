/* The version of these headers, for C and C++. quern_version() gives that of the library. */
#ifndef QUERN_VERSION_H_
#define QUERN_VERSION_H_

#define QUERN_VERSION_MAJOR 0
#define QUERN_VERSION_MINOR 1
#define QUERN_VERSION_PATCH 0
#define QUERN_VERSION_STRING "0.1.0"

/* Orders as versions do: #if QUERN_VERSION_NUMBER >= QUERN_MAKE_VERSION(0, 2, 0) */
#define QUERN_MAKE_VERSION(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))
#define QUERN_VERSION_NUMBER \
  QUERN_MAKE_VERSION(QUERN_VERSION_MAJOR, QUERN_VERSION_MINOR, QUERN_VERSION_PATCH)

#endif /* QUERN_VERSION_H_ */
