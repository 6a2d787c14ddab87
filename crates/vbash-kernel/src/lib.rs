//! Processes, pipes, files and the budget of the virtual sandbox.
