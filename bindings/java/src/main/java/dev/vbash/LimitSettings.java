package dev.vbash;

import static dev.vbash.Fields.present;

import dev.vbash.Bash.Builder;
import java.time.Duration;

/** The builder's limits. */
abstract class LimitSettings extends Settings {
    /**
     * Limits the time of one call.
     *
     * @param millis 30,000 by default
     * @return this builder
     */
    public Builder timeoutMs(long millis) {
        return timeout(Duration.ofMillis(millis));
    }

    /**
     * Limits the time of one call.
     *
     * @param time 30 seconds by default
     * @return this builder
     */
    public Builder timeout(Duration time) {
        return set("timeout", present(time).getSeconds() + "s " + time.getNano() + "ns");
    }

    /**
     * Lets a call run for any time.
     *
     * @return this builder
     */
    public Builder noTimeout() {
        return set("timeout", "none");
    }

    /**
     * Limits the commands that one call runs.
     *
     * @param count unlimited by default
     * @return this builder
     */
    public Builder maxCommands(long count) {
        return set("max-commands", count);
    }

    /**
     * Limits the memory of files, variables, pipes and tools, which lies outside the Java heap.
     *
     * @param bytes 1 GiB by default
     * @return this builder
     */
    public Builder maxMemoryBytes(long bytes) {
        return set("max-memory", bytes);
    }

    /**
     * Limits by how much one call grows the host's files and the overlays.
     *
     * @param bytes 8 GiB by default on the virtual backend, and unlimited on the others
     * @return this builder
     */
    public Builder maxDiskBytes(long bytes) {
        return set("max-disk", bytes);
    }

    /**
     * Limits the virtual processes that are alive at once.
     *
     * @param count 256 by default
     * @return this builder
     */
    public Builder maxProcesses(long count) {
        return set("max-processes", count);
    }

    /**
     * Limits what a result keeps of each stream. The script runs on, and the result is flagged as truncated.
     *
     * @param bytes 16 MiB by default
     * @return this builder
     */
    public Builder maxOutputBytes(long bytes) {
        return set("max-captured-output", bytes);
    }

    /**
     * Ends a call that writes more than this to either stream.
     *
     * @param bytes unlimited by default
     * @return this builder
     */
    public Builder maxStreamedBytes(long bytes) {
        return set("max-output", bytes);
    }
}
