package dev.vbash;

/** What runs a sandbox's commands. */
public enum Backend {
    /** Bash and its tools inside this JVM, over a virtual filesystem. It works on every system. */
    VIRTUAL,
    /** The host's programs, in a bubblewrap profile. It needs Linux and bubblewrap. */
    BWRAP,
    /** The host's programs and the user's toolchains, under Landlock. It needs Linux. */
    LANDLOCK
}
