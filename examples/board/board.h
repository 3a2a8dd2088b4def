#include <stdint.h>

/* Instructions executed so far, to within two. It wraps, so use differences. */
uint32_t board_instructions(void);

/* The doubles that the host passed. Returns 0 when fewer than `count` are left. */
int board_read(double *values, int count);

/* Passes a double back to the host. */
void board_write(double value);
