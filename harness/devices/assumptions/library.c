/* A library of the smallest kind, for loader.c to open. */
int answer(void) { return 42; }
