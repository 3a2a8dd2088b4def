/* Starts an emulated Cortex-M, counts its instructions, and trades numbers with the host. */
#include "board.h"

#include <stdio.h>
#include <stdlib.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)

extern char stack_top;
void initialise_monitor_handles(void);
int main(void);

static FILE *from_host, *to_host;

uint32_t board_instructions(void)
{
    /* The timer counts down every 40 ns, and the emulator is told to take 32 ns an instruction. */
    static uint32_t before;
    static uint64_t ticks;
    const uint32_t now = TIMER_VALUE;
    ticks += before - now;
    before = now;
    return (uint32_t)(ticks * 5 / 4);
}

int board_read(double *values, int count)
{
    return fread(values, sizeof *values, count, from_host) == (size_t)count;
}

void board_write(double value) { fwrite(&value, sizeof value, 1, to_host); }

static void reset(void)
{
    int status;
    COPROCESSOR_ACCESS |= 0xF << 20; /* turns the floating-point unit on */
    TIMER_VALUE = TIMER_RELOAD = UINT32_MAX;
    TIMER_CONTROL = 1;
    initialise_monitor_handles();
    from_host = fopen("input", "rb");
    to_host = fopen("output", "wb");
    status = main();
    fclose(to_host);
    _Exit(status);
}

static void fault(void) { _Exit(99); }

__attribute__((section(".vectors"), used)) static void *const vectors[] = {
    &stack_top, reset, fault, fault, fault, fault, fault,
};
