/* Does what a makeBinaryWrapper wrapper does: sets variables, then execs PROGRAM. */
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  (void)argc;
  setenv("PATH", "/usr/bin", 1);
  setenv("LC_ALL", "C", 1);
  return execv(PROGRAM, argv);
}
