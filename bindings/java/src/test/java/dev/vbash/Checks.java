package dev.vbash;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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

    /** What {@code main} prints in a new JVM, which must succeed. */
    static String inOwnJvm(Class<?> main, Map<String, String> variables, String... options)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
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
