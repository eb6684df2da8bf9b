/* What the kernels and the harness share. It includes nothing, to compile quickly. */
typedef __SIZE_TYPE__ size_t;
typedef unsigned Unsigned;
typedef unsigned char Byte;
typedef unsigned long Wide;
typedef double Double;
typedef float Float;

#define SIDE 52
#define ELEMENTS(X) X(Unsigned) X(Byte) X(Wide) X(Double) X(Float)
#define DECLARE(T) extern T A_##T[SIDE][SIDE], B_##T[SIDE][SIDE], C_##T[SIDE][SIDE];
#define ENUMERATE(T) Of##T,
ELEMENTS(DECLARE)
enum element { ELEMENTS(ENUMERATE) };
extern int table[SIDE];

struct call {
  long n, m, stride;
  void *p, *q, *r, *result;
};

struct kernel {
  void (*run)(const struct call *);
  enum element element;
  int takes_negative_sizes, takes_short_strides;
};

/* Ends with a null `run`. */
extern const struct kernel kernels[];

