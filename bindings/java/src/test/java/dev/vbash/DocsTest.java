package dev.vbash;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manual's Java snippets compile. */
class DocsTest {
    private static final Path ROOT = Path.of("../..");
    private static final Pattern SNIPPET = Pattern.compile("(?ms)^```java\\R(.*?)^```");
    /** The parameters are what a snippet may take as given. */
    private static final String CLASS = """
            import static java.nio.charset.StandardCharsets.UTF_8;

            import dev.vbash.*;
            import java.nio.file.*;
            import java.time.Duration;

            class Snippet {
                void run(String untrusted, String tenantJson) throws Exception {
                    %s
                }
            }
            """;

    @Test
    void everySnippetCompiles(@TempDir Path folder) throws IOException {
        List<String> snippets = snippets();
        assertFalse(snippets.isEmpty());
        for (String snippet : snippets) {
            Path source = Files.writeString(folder.resolve("Snippet.java"), CLASS.formatted(snippet));
            String[] arguments = {"-encoding", "UTF-8", "-cp", System.getProperty("java.class.path"), source.toString()};
            ByteArrayOutputStream messages = new ByteArrayOutputStream();
            int status = ToolProvider.getSystemJavaCompiler().run(null, messages, messages, arguments);
            assertEquals(0, status, messages.toString());
        }
    }

    private static List<String> snippets() throws IOException {
        List<String> snippets = new ArrayList<>();
        for (Path folder : List.of(ROOT, ROOT.resolve("docs"))) {
            try (Stream<Path> files = Files.list(folder)) {
                for (Path page : files.filter(file -> file.toString().endsWith(".md")).toList()) {
                    Matcher found = SNIPPET.matcher(Files.readString(page));
                    while (found.find()) {
                        snippets.add(found.group(1));
                    }
                }
            }
        }
        return snippets;
    }
}
