#include "cluster.hpp"

int main(int count, char** words) { return weir::cli::run_command(count, words, {}); }
