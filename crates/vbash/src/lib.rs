//! Bash and its tools, in-process, over a virtual filesystem.
