package dev.vbash;

/** Decides whether a command may reach a host that is not allowed. See {@link Bash.Builder#approveHosts}. */
@FunctionalInterface
public interface HostApprover {
    /**
     * Runs on a daemon thread of its own, and may block, for example to ask a person. The wait counts towards the
     * call's time limit, and a late answer still holds.
     *
     * @param host a name or an address, which a command chose
     * @param port the port
     * @return true to allow both for as long as the sandbox and its forks last. After false, the next attempt asks again
     * @throws Exception which is logged, and counts as false
     */
    boolean approve(String host, int port) throws Exception;
}
