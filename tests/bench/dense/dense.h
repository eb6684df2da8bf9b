#include "bench.h"
#ifdef LIBRARY
#include <cblas.h>
#endif

#define SIZES 100, 500, 1024, 2000
