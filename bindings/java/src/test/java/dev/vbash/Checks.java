package dev.vbash;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import org.junit.jupiter.api.function.Executable;

final class Checks {
    private Checks() {}

    static BashException assertFails(int status, String part, Executable action) {
        BashException failure = assertThrows(BashException.class, action);
        assertEquals(status, failure.status(), failure.getMessage());
        assertContains(failure.getMessage(), part);
        return failure;
    }

    static void assertContains(String text, String part) {
        assertTrue(text.contains(part), text);
    }

    /** Skips the test if this machine lacks something, or fails it where nothing may be skipped. */
    static void need(boolean isMet, String what) {
        if (System.getenv("SANDBOX_TESTS_NO_SKIP") != null) {
            assertTrue(isMet, "needs " + what);
        }
        assumeTrue(isMet, "needs " + what);
    }

    static void needLinuxBackends() {
        boolean starts = succeeds(
                "bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "dash", "-c", ":");
        need(starts, "bubblewrap, user namespaces and dash");
    }

    /** What the logger {@code dev.vbash} gets while {@code action} runs, with each exception's message. */
    static List<String> warningsOf(Runnable action) {
        List<String> warnings = new CopyOnWriteArrayList<>();
        Logger logger = Logger.getLogger("dev.vbash");
        logger.setFilter(record -> {
            Throwable cause = record.getThrown();
            warnings.add(record.getMessage() + (cause == null ? "" : ": " + cause.getMessage()));
            return false;
        });
        try {
            action.run();
        } finally {
            logger.setFilter(null);
        }
        return warnings;
    }

    /** Python's archive. It skips the test if that is missing. */
    static Path pythonArchive() {
        Path archive = Path.of(System.getProperty("sandbox.target"), "python-archive.crate");
        need(Files.exists(archive), "Python's archive, which `scripts/setup --tests` fetches");
        return archive;
    }

    /** The runtime that all suites share, which is installed on first use. */
    static PythonRuntime python() {
        Path archive = pythonArchive();
        Path folder = archive.resolveSibling("python-data/sandbox/python");
        return PythonRuntime.installer().archiveFile(archive).folder(folder).install();
    }

    /** Whether a program of the host exists and gives status 0. */
    static boolean succeeds(String... command) {
        try {
            return new ProcessBuilder(command).start().onExit().join().exitValue() == 0;
        } catch (IOException missing) {
            return false;
        }
    }

    /** What {@code main} prints in a new JVM, which must succeed. */
    static String inOwnJvm(Class<?> main, Map<String, String> variables, String... options)
            throws IOException, InterruptedException {
        return inOwnJvm(List.of(), main, variables, options);
    }

    /** The same, where the command {@code launcher} starts the JVM. */
    static String inOwnJvm(List<String> launcher, Class<?> main, Map<String, String> variables, String... options)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(launcher);
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-cp", System.getProperty("java.class.path")));
        command.addAll(List.of(options));
        command.add(main.getName());
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().remove("JAVA_TOOL_OPTIONS");
        builder.environment().putAll(variables);
        Process process = builder.start();
        String output = new String(process.getInputStream().readAllBytes()).strip();
        assertEquals(0, process.waitFor(), output);
        return output;
    }
}
