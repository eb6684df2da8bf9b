/* What the kernels and the harness share. It includes nothing, to compile quickly and anywhere. */
typedef __SIZE_TYPE__ size_t;
typedef unsigned Unsigned;
typedef unsigned char Byte;
typedef unsigned long long Wide;
typedef double Double;
typedef float Float;

/* Where no object can be this large, the arrays have no known size. */
#if __SIZEOF_POINTER__ > 2
#define ROWS 1100
#else
#define ROWS
#endif
#define COLUMNS 140
#define ELEMENTS(X) X(Unsigned) X(Byte) X(Wide) X(Double) X(Float)
#define DECLARE(T) extern T A_##T[ROWS][COLUMNS], B_##T[ROWS][COLUMNS], C_##T[ROWS][COLUMNS];
ELEMENTS(DECLARE)
/* Each entry is in 0..=10. */
extern int table[];

/* What these are given becomes a part of the result. */
void note(long value);
void note_bytes(const char *bytes, int count);
void note_caller(void *return_address);
extern void *volatile label;
