// Runs a trained policy and nothing else. It reads state vectors from standard input, and answers
// each with an action and then the Q-values.
//
//     echo 0 0 0.1 0 | run_policy runs/cartpole-1

#include <qrush/policy.h>

#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 2) throw qrush::UsageError("usage: run_policy MODEL < states");
  qrush::Policy policy(argv[1]);
  const size_t state_size = policy.spec().history * policy.spec().frame_elements();

  std::vector<float> state;
  for (float number = 0; std::cin >> number;) {
    state.push_back(number);
    if (state.size() < state_size) continue;
    std::cout << policy.act(state);
    for (const float q : policy.q_values(state)) std::cout << ' ' << q;
    std::cout << '\n' << std::flush;
    state.clear();
  }
  if (!std::cin.eof() || !state.empty()) {
    throw qrush::UsageError("a state is " + std::to_string(state_size) + " numbers");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
