/* Built twice: linked to `watched`, and as a plug-in that it loads. */
volatile int COUNTER;

__attribute__((constructor)) static void construct(void)
{
    COUNTER = 1;
}

void BUMP(void)
{
    COUNTER = COUNTER + 1;
}
