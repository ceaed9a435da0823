#include "command.h"
#include "os/process.h"

int main(int argc, char** argv) {
  return qrush::run_command(qrush::os::command_words(argc, argv),
                            {.terminal_columns = qrush::os::stderr_columns});
}
