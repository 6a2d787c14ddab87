//! What the Linux backends share: supervision, shell state, proxy, seccomp and secrets.
