#define DELAY 3

#ifdef __cplusplus
extern "C" {
#endif
void echo(int length, int *sound);
int setting(void);
extern const int answer;
#ifdef __cplusplus
}
#endif
