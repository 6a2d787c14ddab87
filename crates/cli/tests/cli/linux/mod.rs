//! The Linux backends and their subcommands.
