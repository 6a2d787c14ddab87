package dev.vbash;

/** A command written in Java: see {@link Bash.Builder#command}. */
@FunctionalInterface
public interface Command {
    /**
     * Runs once, on a daemon thread of its own. If the call is stopped meanwhile, that thread is interrupted.
     *
     * @param call the arguments, the streams and the sandbox's files
     * @return the exit status, of which the low 8 bits count
     * @throws Exception to fail with status 1, and its message on standard error
     */
    int run(Invocation call) throws Exception;
}
