package bench;

import dev.vbash.Bash;
import java.io.IOException;
import java.io.InputStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Warmup;

/** A new shell that runs one small command, in this process and as a child. */
@Fork(1)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 10, time = 1)
public class EchoBenchmark {
    @Benchmark
    public byte[] vbash() {
        try (Bash bash = Bash.builder().build()) {
            return bash.execOrThrow("echo hi").stdoutBytes();
        }
    }

    @Benchmark
    public byte[] processBuilder() throws IOException, InterruptedException {
        Process process = new ProcessBuilder("bash", "-c", "echo hi").start();
        try (InputStream stdout = process.getInputStream()) {
            return stdout.readAllBytes();
        } finally {
            process.waitFor();
        }
    }
}
