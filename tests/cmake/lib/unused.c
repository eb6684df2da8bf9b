/* A link that takes this member fails. */
void missing(void);
__attribute__((constructor)) void unused(void) { missing(); }
