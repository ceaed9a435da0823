#include <vector>

#include "command.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  return qrush::run_command(words, {.terminal_columns = qrush::stderr_columns});
}
