/* The compiler has its own file of this name, and goes on to this one. */
#include <linux/limits.h>
