static int value;
__attribute__((constructor)) static void start(void) { value += SETTING; }
int setting(void) { return value; }
