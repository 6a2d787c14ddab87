package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.vbash.BashToolException.Kind;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BashToolTest {
    @Test
    void theTextsFollowTheSandbox(@TempDir Path folder) {
        try (Bash bash = Bash.builder().allowMountsUnder(folder).timeoutMs(2000).command("lookup", call -> 0).build()) {
            BashTool tool = BashTool.of(bash);
            assertContains(tool.inputSchema(), "\"command\"");
            assertContains(tool.outputSchema(), "\"exit_code\"");
            assertContains(tool.description(), "time 2s");
            assertContains(tool.systemPrompt(), " lookup ls ");
            assertFalse(tool.systemPrompt().contains("/data"));
            bash.mount("/data", folder);
            assertContains(tool.systemPrompt(), "/data is read-only");
        }
    }

    @Test
    void aLimitIsAResultAndOtherFailuresAreTyped() {
        Bash bash = Bash.builder().maxCommands(1).build();
        BashTool tool = BashTool.of(bash);
        String arguments = "{\"command\": \"echo a; echo b\"}";
        assertContains(tool.call(arguments), "\"termination\":\"limit\"");
        BashToolException invalid = assertThrows(BashToolException.class, () -> tool.call("{\"cmd\": \"ls\"}"));
        assertEquals(Kind.INVALID_INPUT, invalid.kind());
        assertContains(invalid.getMessage(), "expected `command`");
        bash.cancel();
        assertEquals(Kind.CANCELLED, assertThrows(BashToolException.class, () -> tool.call(arguments)).kind());
        bash.close();
        assertEquals(Kind.UNAVAILABLE, assertThrows(BashToolException.class, () -> tool.call(arguments)).kind());
    }
}
